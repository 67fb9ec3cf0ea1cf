package wide

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"time"

	"github.com/tickrun/tickrun/bench/internal/rig"
)

// session is a node on one database, and the ways of using it. Probes may be
// made from it before it is open.
type session struct {
	*bench
	ctx   context.Context
	tasks int

	database *rig.Database
	node     *rig.Node
	client   http.Client

	commandMemory float64 // the peak MiB of any taskctl so far
}

func (s *session) open(database *rig.Database) (err error) {
	s.database = database
	if s.client.Jar, err = cookiejar.New(nil); err != nil {
		return err
	}
	// Following one would time the sign-in page in place of the one asked for.
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.node, err = s.StartNode(s.ctx, s.trigger, database.URL)
	return err
}

func (s *session) close() {
	s.node.Stop()
	s.database.Drop()
}

const jsonType, formType = "application/json", "application/x-www-form-urlencoded"

// send makes a request such as "GET /health" and reads the whole reply, which
// must be a success or, after a form, a redirect.
func (s *session) send(line, contentType string, body []byte) ([]byte, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.ctx, method, s.node.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.node.Token)
	request.Header.Set("Content-Type", contentType)
	if method == http.MethodPut {
		request.Header.Set("If-Match", "*")
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if reply.StatusCode/100 != 2 && (contentType != formType || reply.StatusCode != http.StatusSeeOther) {
		return nil, fmt.Errorf("%s: %.300s", reply.Status, answer)
	}
	return answer, err
}

func (s *session) get(path string, into any) error {
	answer, err := s.send("GET "+path, jsonType, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// request is a probe of a route or a page.
func (s *session) request(goal limit, line, body string) probe {
	return probe{line, goal, func() error {
		_, err := s.send(line, jsonType, []byte(body))
		return err
	}}
}

// command is a probe of taskctl, from its start to its exit. No argument holds a space.
func (s *session) command(goal limit, args string) probe {
	return probe{"taskctl " + args, goal, func() error {
		var stderr strings.Builder
		cmd := exec.CommandContext(s.ctx, s.taskctl, strings.Fields(args)...)
		cmd.Env, cmd.Dir, cmd.Stderr = s.Env("TICKRUN_URL="+s.node.URL, "TICKRUN_TOKEN="+s.node.Token), s.Dir, &stderr
		if err := cmd.Start(); err != nil {
			return err
		}
		if err := s.waitForExit(cmd); err != nil {
			return fmt.Errorf("%w: %.300s", err, &stderr)
		}
		return nil
	}}
}

// waitForExit waits for a command, and notes its peak memory meanwhile. The figure that
// the kernel gives at its exit would include the harness's own.
func (s *session) waitForExit(cmd *exec.Cmd) error {
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case err := <-exited:
			return err
		case <-time.After(300 * time.Millisecond):
			process := rig.Process{PID: cmd.Process.Pid}
			peak, _ := process.PeakMemory() // it may have just exited
			s.commandMemory = max(s.commandMemory, peak)
		}
	}
}
