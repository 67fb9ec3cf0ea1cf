package request

import (
	"bufio"
	"fmt"
	"io"
	"regexp"

	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/task"
)

// recordExpecting is Job.RecordReply, and also says why the reply is not the one that
// the task expects, or "". It matches as the reply passes, so that none is held whole.
func recordExpecting(job *executor.Job, reply io.Reader) (mismatch string, err error) {
	expect := job.Spec().HTTP.Expect
	pattern, err := regexp.Compile(expect)
	if err != nil {
		return "http.expect is not a regular expression", job.RecordReply(reply)
	}
	passing, copies := io.Pipe()
	matched := make(chan bool, 1)
	go func() {
		matched <- pattern.MatchReader(bufio.NewReader(io.LimitReader(passing, task.MaxExpectedReply)))
		_, _ = io.Copy(io.Discard, passing) // it ends when copies is closed
	}()
	counted := &io.LimitedReader{R: reply, N: task.MaxExpectedReply + 1}
	err = job.RecordReply(io.MultiReader(io.TeeReader(counted, copies), reply))
	copies.Close()
	switch {
	case counted.N == 0:
		return fmt.Sprintf("the reply is larger than the %s that http.expect reads", task.Size(task.MaxExpectedReply)), err
	case !<-matched:
		return "the reply does not hold what http.expect asks for: " + expect, err
	}
	return "", err
}
