package request

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestExpectSeesTheWholeReply(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		padding, _ := strconv.Atoi(r.FormValue("padding"))
		status, _ := strconv.Atoi(r.FormValue("status"))
		w.WriteHeader(status)
		fmt.Fprint(w, strings.Repeat(" ", padding), r.FormValue("say"), strings.Repeat(" ", padding))
	})
	f := newFixture(t)
	for query, expected := range map[string]struct {
		outcome task.Outcome
		inError string
	}{
		"status=200&say=fine&padding=100000":  {task.Succeeded, ""},
		"status=200&say=broken":               {task.Failed, "does not hold what http.expect asks for"},
		"status=204":                          {task.Failed, "does not hold"},
		"status=500&say=fine":                 {task.Failed, "HTTP 500"},
		"status=200&say=fine&padding=9000000": {task.Failed, "larger than the 16MiB"},
	} {
		spec := get(url + "?" + query)
		spec.HTTP.Expect = `^\s*fine`
		if strings.Contains(query, "9000000") {
			spec.HTTP.Expect = "^ " // at once, which keeps the test quick
		}
		want(t, f.Run(spec), expected.outcome, expected.inError)
	}
}

func TestPrivateAuthorityAndClientCertificateServeOnlyTheirTask(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates), " certificates")
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certPEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))

	f := newFixture(t)
	run := func(settings *task.TLS) task.Result {
		spec := get(server.URL)
		spec.HTTP.TLS = settings
		return f.Run(spec)
	}
	wantOutput(t, run(&task.TLS{CA: certPEM, Cert: certPEM, Key: keyPEM}), "1 certificates")
	wantOutput(t, run(&task.TLS{CA: certPEM}), "0 certificates")
	want(t, run(nil), task.Failed, "unknown authority")
	want(t, run(&task.TLS{CA: "nonsense"}), task.Failed, "http.tls.ca holds no PEM certificate")
	want(t, run(&task.TLS{CA: "${secret:MISSING}"}), task.Failed, "http.tls.ca: ")
	want(t, run(&task.TLS{CA: certPEM, Cert: certPEM, Key: certPEM}), task.Failed, "http.tls.cert and key")
}
