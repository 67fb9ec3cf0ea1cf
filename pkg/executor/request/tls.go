package request

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/task"
)

// maxTransports bounds what rotated certificates leave behind.
const maxTransports = 256

// transports has one transport for each http.tls, so that no connection made with
// one task's certificate serves another.
type transports struct {
	plain *http.Transport

	mu    sync.Mutex
	byTLS map[task.TLS]*http.Transport // with the references resolved
}

func (t *transports) get(settings *task.TLS, lookup secret.Lookup) (*http.Transport, error) {
	if settings == nil {
		return t.plain, nil
	}
	pem := *settings
	for name, text := range map[string]*string{"ca": &pem.CA, "cert": &pem.Cert, "key": &pem.Key} {
		resolved, err := lookup.Text(*text)
		if err == nil && resolved == "" && *text != "" {
			err = errors.New("its secret is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("http.tls.%s: %w", name, err)
		}
		*text = resolved
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if transport := t.byTLS[pem]; transport != nil {
		return transport, nil
	}
	config, err := tlsConfig(pem)
	if err != nil {
		return nil, err
	}
	if t.byTLS == nil || len(t.byTLS) >= maxTransports {
		t.byTLS = map[task.TLS]*http.Transport{} // their idle connections close by themselves
	}
	transport := t.plain.Clone()
	transport.TLSClientConfig = config
	t.byTLS[pem] = transport
	return transport, nil
}

func tlsConfig(pem task.TLS) (*tls.Config, error) {
	config := &tls.Config{}
	if pem.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(pem.CA)) {
			return nil, errors.New("http.tls.ca holds no PEM certificate")
		}
	}
	if pem.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(pem.Cert), []byte(pem.Key))
		if err != nil {
			return nil, fmt.Errorf("http.tls.cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (t *transports) close() {
	t.plain.CloseIdleConnections()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, transport := range t.byTLS {
		transport.CloseIdleConnections()
	}
}
