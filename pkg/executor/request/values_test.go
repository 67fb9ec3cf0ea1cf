package request

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
)

func TestRequestCarriesItsValuesAsText(t *testing.T) {
	t.Parallel()
	const hostile = `"a/b" $(id) &admin=1#? ${secret:KEY} 上海`
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.URL.Path, r.URL.Query(), r.PostFormValue("who"), r.Header.Get("X-Who"))
		for _, name := range []string{"Parents", "Failed-Task", "Failed-Run", "Failed-Outcome", "Failed-Error"} {
			fmt.Fprint(w, r.Header.Get("Tickrun-"+name), "|")
		}
	})
	job := jobOf(task.Spec{Params: []task.Param{{Name: "WHO"}}, HTTP: &task.HTTP{
		Method: "POST", URL: url + "/市/${param:WHO}?q=${output:FILE}", Body: "who=${output:FILE}",
		Headers: map[string]string{"X-Who": "${param:WHO}"},
	}})
	start := job.Start()
	start.Values, start.Inputs = map[string]string{"WHO": hostile}, map[string]string{"FILE": hostile + "\r\n"}
	start.Parents = []task.ParentRun{{Task: "a, b", Number: 1}, {Task: "c", Number: 2, Outcome: task.Lost, Error: "a\nb"}}
	f := newFixture(t)
	wantOutput(t, f.RunJob(t.Context(), executortest.Permit(), job), fmt.Sprintf(
		"/市/%[1]s map[q:[%[1]s\r\n]] %[1]s\r\n %[1]s\n%s", hostile, "a%2C%20b#1, c#2|c|2|lost|a%0Ab|"))

	job.Spec().HTTP.Headers["X-Who"] = "${output:FILE}"
	want(t, f.RunJob(t.Context(), executortest.Permit(), job), task.Failed, "no header can carry")
	start.Inputs = nil
	want(t, f.RunJob(t.Context(), executortest.Permit(), job), task.Failed, "${output:FILE} has no value")
}

func TestBodyHasATypeUnlessTheTaskSaysOtherwise(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["Content-Type"], r.ContentLength, r.URL.RawQuery)
	})
	for sent, headers := range map[string]map[string]string{
		"[application/json]": nil, "[text/x]": {"content-type": "text/x"}, "[]": {"Content-Type": ""},
	} {
		spec := get(url + "?city=上&key=${secret:KEY}")
		spec.HTTP.Method, spec.HTTP.Body, spec.HTTP.Headers = "PUT", "{}", headers
		wantOutput(t, f.Run(spec), sent+" 2city=%E4%B8%8A&key=***")
	}
}

func TestOutputsComeFromAJSONReply(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	answering := func(reply string, outputs ...string) task.Result {
		spec := get(serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
		spec.Outputs, spec.HTTP.Headers = outputs, map[string]string{"X-Key": "${secret:KEY}"}
		return f.Run(spec)
	}
	key, _ := json.Marshal(executortest.Planted)
	const reply = `{"pad": "%0100000d", "a": "x\n\"", "n": 12345678901234567890, "o": {"k": [%s]}, "s": %[2]s}`
	got := answering(fmt.Sprintf(reply, 0, key), "a", "n", "o", "s")
	want(t, got, task.Succeeded, "")
	outputs := map[string]string{"a": "x\n\"", "n": "12345678901234567890", "o": `{"k":["***"]}`, "s": "***"}
	if !maps.Equal(got.Outputs, outputs) {
		t.Errorf("got %q", got.Outputs)
	}
	for reply, reason := range map[string]string{
		``: "output a is missing", `{"a": null}`: "output a is missing", `{"A": 1}`: "output a is missing",
		`[1]`: "not a JSON object", `{"a": "\u0000"}`: "NUL",
		`{"a": 1}` + strings.Repeat(" ", executor.MaxOutputsSource): "larger than 1 MiB",
	} {
		want(t, answering(reply, "a"), task.Failed, reason)
	}
}
