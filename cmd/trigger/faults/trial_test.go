package faults

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

// trial is a cluster with tasks that leave marks: what storms and scenes share.
type trial struct {
	*cluster
	seed    uint64
	dir     string // of the marks
	sinkURL string
	jobs    []job

	requests atomic.Int64
	// lossy is set from the first lost commit on, after which an overlap may be excused.
	lossy    atomic.Bool
	evidence evidence
	found    findings
}

func startTrial(t *testing.T, kind string, size int, options nodes.Options) *trial {
	tr := &trial{seed: *seed, dir: t.TempDir()}
	touch(tr.dir, marksFile)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tr.requests.Add(1)
		sink(w, r)
	}))
	t.Cleanup(target.Close)
	tr.sinkURL = target.URL
	tr.cluster = startCluster(t, kind, size, options)
	return tr
}

// alarmed reports that the trial has failed already, and may as well end.
func (t *trial) alarmed() bool {
	return exists(t.dir, alarmFile) && !t.lossy.Load() || t.found.any() || t.t.Failed()
}

// finish ends the nodes and checks the marks.
func (t *trial) finish() {
	e := &t.evidence
	e.uptimes = map[string]time.Time{}
	for _, m := range t.members {
		m.process.Load().Kill()
		e.uptimes[m.name] = m.started
	}
	e.marks = e.lost.excuse(readMarks(t.dir), e.history)
	checkMarks(&t.found, t.jobs, e.marks)
}

func (t *trial) failIfBroken() {
	if t.found.any() {
		t.t.Errorf("with -seed %d:%s", t.seed, &t.found)
	}
}
