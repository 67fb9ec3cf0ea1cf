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

	hangTime = 5 * time.Minute // longer than the suite waits for anything
)

// work is what each run of a task does, as a command or behind the sink.
type work struct {
	Dir                      string
	Seed                     uint64
	Time                     time.Duration `json:",omitempty"`
	FailPercent, HangPercent int           `json:",omitempty"`
	Group                    string        `json:",omitempty"`
	Limit                    int           `json:",omitempty"`
}

// mark is a run's own word that it started or ended. All runs append to one
// file, so the order of lines is the order of events.
type mark struct {
	Task   string
	Number int64
	Slot   time.Time
	At     time.Time
	End    bool `json:",omitempty"`
	Failed bool `json:",omitempty"`
	// A command found its task's lock held, or all of its group's.
	Overlapped, Crowded bool `json:",omitempty"`

	line int
}

func newMark(task, number, slot string) (m mark, err error) {
	m.Task = task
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
	if hangs {
		until = time.Now().Add(hangTime)
	}
	for time.Now().Before(until) && (hangs || !exists(w.Dir, calmFile)) {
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
	m.Overlapped = !w.takeSeat("task-"+m.Task, 1)
	m.Crowded = w.Group != "" && !w.takeSeat("group-"+w.Group, w.Limit)
	if m.Overlapped || m.Crowded {
		w.write(m)
		touch(w.Dir, alarmFile)
		os.Exit(1)
	}
	if !w.do(context.Background(), m) {
		os.Exit(1)
	}
	os.Exit(0)
}

// takeSeat locks one of so many files until the process is gone. The kernel
// thus knows that a run is alive even if it will never write an end mark.
func (w *work) takeSeat(name string, seats int) bool {
	lock := func(suffix string, how int) (fd int, locked bool) {
		fd = must(syscall.Open(filepath.Join(w.Dir, name+suffix), syscall.O_CREAT|syscall.O_RDWR, 0o600))
		err := syscall.Flock(fd, how)
		if err != nil && err != syscall.EWOULDBLOCK {
			log.Fatal(err)
		}
		return fd, err == nil
	}
	// Nobody sits down while one looks, so seats seen taken were all taken at once.
	door, _ := lock(".door", syscall.LOCK_EX)
	defer syscall.Close(door)
	for seat := range seats {
		if _, locked := lock(fmt.Sprint(".", seat), syscall.LOCK_EX|syscall.LOCK_NB); locked {
			return true
		}
	}
	return false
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
