package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	// workVariable turns the test binary into a task's command.
	workVariable = "FAULTS_WORK"

	// Files in work.Dir.
	marksFile = "marks"
	alarmFile = "alarm" // a command found its lock taken
	calmFile  = "calm"  // the faults are over, and slow work may hurry
	// A file with a run's name, such as backup#1, ends that run.

	hangTime = 5 * time.Minute // longer than the suite waits for anything
)

// The wrappers. The last two put the work in a process group of its own.
const plain, underTimeout, ownGroup = "", "timeout", "group"

// work is what each run of a task does, as a command or behind the sink.
type work struct {
	Dir                      string
	Seed                     uint64
	Time                     time.Duration `json:",omitempty"`
	FailPercent, HangPercent int           `json:",omitempty"`
	Group                    string        `json:",omitempty"`
	Limit                    int           `json:",omitempty"`
	// Gated work goes on until the test ends that run.
	Gated bool `json:",omitempty"`
	// Wrapper is how a command is started: plain, underTimeout or ownGroup.
	Wrapper string `json:",omitempty"`
	// PartVariable names the variable that tells a command which part it is.
	PartVariable string `json:",omitempty"`
	// Parallel is how many runs may be alive at once, if more than one.
	Parallel int `json:",omitempty"`
}

// mark is a run's own word that it started or ended. All runs append to one
// file, so the order of lines is the order of events.
type mark struct {
	Task   string
	Part   string `json:",omitempty"`
	Number int64
	Slot   time.Time
	// Start tells apart two starts under one number, as after a lost commit.
	Start  uint32
	At     time.Time
	End    bool `json:",omitempty"`
	Failed bool `json:",omitempty"`
	// The starts that a command found holding its task's lock, or all of its group's.
	Overlapped, Crowded []uint32 `json:",omitempty"`

	line int
}

func (m *mark) id() runID { return runID{m.Task, m.Number} }

// seat names the lock that the run's command holds.
func (m *mark) seat() string { return "task-" + m.Task + "@" + m.Part }

func newMark(task, number, slot string) (m mark, err error) {
	m.Task, m.Start = task, rand.Uint32()
	if m.Number, err = strconv.ParseInt(number, 10, 64); err == nil {
		m.Slot, err = time.Parse(time.RFC3339, slot)
	}
	return m, err
}

// do carries out one run, and reports whether it succeeded.
func (w *work) do(ctx context.Context, m mark) bool {
	w.write(m)
	name := fnv.New64a()
	fmt.Fprint(name, m.Task, "#", m.Number)
	dice := rand.New(rand.NewPCG(w.Seed, name.Sum64()))

	hangs, until := dice.IntN(100) < w.HangPercent, time.Now().Add(w.Time)
	if hangs || w.Gated {
		until = time.Now().Add(hangTime)
	}
	for time.Now().Before(until) && (hangs || !exists(w.Dir, calmFile) && !exists(w.Dir, m.id().String())) {
		if !exists(w.Dir, marksFile) { // it has escaped, and outlived its test
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(time.Until(until), 200*time.Millisecond)):
		}
	}
	m.End, m.Failed = true, dice.IntN(100) < w.FailPercent
	w.write(m)
	return !m.Failed
}

func (w *work) write(m mark) {
	m.At = time.Now()
	file := must(os.OpenFile(filepath.Join(w.Dir, marksFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	defer file.Close()
	// A kill can cut a line short. The leading newline spares the next.
	must(fmt.Fprintf(file, "\n%s", must(json.Marshal(m))))
}

// sink is the target of HTTP tasks. The request's body is its work.
func sink(reply http.ResponseWriter, r *http.Request) {
	var w work
	m, err := newMark(r.Header.Get("Tickrun-Task"), r.Header.Get("Tickrun-Run"), r.Header.Get("Tickrun-Slot"))
	if err != nil || json.NewDecoder(r.Body).Decode(&w) != nil {
		reply.WriteHeader(http.StatusBadRequest)
	} else if !w.do(r.Context(), m) {
		reply.WriteHeader(http.StatusInternalServerError)
	}
}

// workIfAsked never returns if this process is a task's command.
func workIfAsked() {
	text, asked := os.LookupEnv(workVariable)
	if !asked {
		return
	}
	var w work
	if err := json.Unmarshal([]byte(text), &w); err != nil {
		log.Fatal(err)
	}
	m := must(newMark(os.Getenv("TICKRUN_TASK"), os.Getenv("TICKRUN_RUN"), os.Getenv("TICKRUN_SLOT")))
	if w.Wrapper == ownGroup {
		if err := syscall.Setpgid(0, 0); err != nil {
			log.Fatal(err)
		}
	}
	m.Part = os.Getenv(w.PartVariable)
	m.Overlapped = takeSeat(w.Dir, m.seat(), max(w.Parallel, 1), m.Start)
	if w.Group != "" {
		m.Crowded = takeSeat(w.Dir, "group-"+w.Group, w.Limit, m.Start)
	}
	if m.Overlapped != nil || m.Crowded != nil {
		w.write(m)
		m.End, m.Failed = true, true
		w.write(m)
		touch(w.Dir, alarmFile)
		os.Exit(1)
	}
	if !w.do(context.Background(), m) {
		os.Exit(1)
	}
	os.Exit(0)
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func touch(dir, name string) { must(os.Create(filepath.Join(dir, name))).Close() }

// must is for the suite's own files and encodings, without which it proves nothing.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
