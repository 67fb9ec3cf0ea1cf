package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// publicURL is never requested: a callback goes to any node, as through a load balancer.
const publicURL = "https://cron.example"

// remote is the server behind async tasks. It calls back three times for each run.
type remote struct {
	*httptest.Server
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	members []*member
	working int
	reports []report
}

// report is what the nodes said to the callbacks of one run.
type report struct {
	run runID
	// taken has the bodies of those that were said to have ended it.
	taken []string
}

func startRemote(t *trial) *remote {
	r := &remote{}
	r.ctx, r.cancel = context.WithCancel(t.t.Context())
	r.Server = httptest.NewServer(r)
	return r
}

func (r *remote) stop() {
	r.cancel()
	r.Close()
	r.await()
}

// await waits until no callback is left to send.
func (r *remote) await() {
	await(patience, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.working == 0
	})
}

func (r *remote) admit(m *member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = append(r.members, m)
}

func (r *remote) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	var w work
	header := request.Header
	m, err := newMark(header.Get("Tickrun-Task"), header.Get("Tickrun-Run"), header.Get("Tickrun-Slot"))
	if err != nil || json.NewDecoder(request.Body).Decode(&w) != nil {
		reply.WriteHeader(http.StatusBadRequest)
		return
	}
	m.Part = request.URL.Query().Get("part")
	key := strings.TrimPrefix(header.Get("Tickrun-Callback"), publicURL+task.PingPath)
	r.mu.Lock()
	r.working++
	r.mu.Unlock()
	if !w.Gated && m.Number%3 == 0 { // its callbacks come before the 202
		r.carryOut(&w, m, key)
	} else {
		go r.carryOut(&w, m, key)
	}
	reply.WriteHeader(http.StatusAccepted)
}

// carryOut reports success twice at once, and then a failure.
func (r *remote) carryOut(w *work, m mark, key string) {
	w.do(r.ctx, m)
	taken := make(chan string, 3)
	send := func(signal, body string) {
		if r.callBack(key, signal, body) {
			taken <- body
		}
	}
	var both sync.WaitGroup
	for i := range 2 {
		both.Go(func() { send("0", fmt.Sprint("callback ", i, " of ", m.id())) })
	}
	both.Wait()
	send("fail", "too late")
	close(taken)

	result := report{run: m.id()}
	for body := range taken {
		result.taken = append(result.taken, body)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reports = append(r.reports, result)
	r.working--
}

// callBack tries nodes until one answers, and reports whether that changed anything.
func (r *remote) callBack(key, signal, body string) bool {
	for ; r.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		r.mu.Lock()
		node := r.members[rand.N(len(r.members))].api()
		r.mu.Unlock()
		reply, err := node.PostPingSignalWithTextBodyWithResponse(r.ctx, key, signal, body)
		if err == nil {
			return !strings.Contains(string(reply.Body), "nothing changed")
		}
	}
	return false
}
