package command

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestATaskSaysWhichCodesAreSuccess(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.RawQuery)
		w.WriteHeader(status)
	})
	exit := func(code int) task.Spec { return task.Spec{Command: fmt.Sprint("exit ", code)} }
	reply := func(status int) task.Spec { return get(fmt.Sprint(url, "?", status)) }
	for _, c := range []struct {
		spec                task.Spec
		succeedOn, noWorkOn []int
		want                string
	}{
		{exit(24), []int{0, 24}, nil, "succeeded|"},
		{exit(23), []int{0, 24}, nil, "failed|exit status 23"},
		{exit(0), []int{24}, nil, "failed|exit status 0, which succeed_on does not list"},
		{exit(75), nil, []int{75}, "no_work|"},
		{exit(0), nil, []int{75}, "succeeded|"},
		{reply(409), []int{409}, nil, "succeeded|"},
		{reply(200), []int{409}, nil, "failed|HTTP 200 OK, which succeed_on does not list"},
		{reply(204), nil, []int{204}, "no_work|"},
		{reply(500), nil, []int{204}, "failed|HTTP 500 Internal Server Error"},
	} {
		c.spec.SucceedOn, c.spec.NoWorkOn = c.succeedOn, c.noWorkOn
		result := f.Run(c.spec)
		if got := string(result.Outcome) + "|" + result.Error; got != c.want {
			t.Errorf("%s: got %q, want %q", c.spec.Summary(), got, c.want)
		}
	}
}
