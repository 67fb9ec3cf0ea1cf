package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

const pageSize = 1000

// evidence is what a trial leaves behind.
type evidence struct {
	start, end boundary
	marks      []mark
	// glimpses are finished runs as nodes showed them during the faults.
	glimpses []task.Run
	history  map[string][]task.Run // by task, in the order of numbers
	lost     lostCommits
	shutOut  period // of the old node that was left running
	// uptimes has, by node, when the process started that lived to the end.
	uptimes map[string]time.Time
	metrics []map[string]float64 // of each node, by series
	// withdrawals are cancels and deletions.
	manualRuns, withdrawals calls
}

// findRun returns nil if a task's history has no such number.
func findRun(runs []task.Run, number int64) *task.Run {
	i, found := slices.BinarySearchFunc(runs, number, func(r task.Run, n int64) int { return cmp.Compare(r.Number, n) })
	if !found {
		return nil
	}
	return &runs[i]
}

// boundary is when the schedules started or ended. That is as planned, unless
// a busy machine applied it late; it then lies between the two times.
type boundary struct {
	planned, latest time.Time
	asked           time.Time // when the edit was sent
}

func (b boundary) late() bool { return b.latest.After(b.planned) }

func readMarks(dir string) (marks []mark) {
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(dir, marksFile)))) {
		// A line that a kill cut short counts as not written.
		if m := (mark{line: len(marks) + 1}); json.Unmarshal(line, &m) == nil {
			marks = append(marks, m)
		}
	}
	return marks
}

// watchOutcomes looks most closely at lost runs, whose nodes may yet come back.
func (s *storm) watchOutcomes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	node := s.members[rand.N(len(s.members))].api()
	for _, outcome := range []task.Outcome{task.Lost, ""} {
		if reply, err := node.ListRunsWithResponse(ctx, &api.ListRunsParams{Outcome: outcome, Limit: 200}); err == nil {
			finished := slices.DeleteFunc(reply.JSON200.Runs, func(r task.Run) bool { return r.Outcome == task.Running })
			s.evidence.glimpses = append(s.evidence.glimpses, finished...)
		}
	}
}

// readTasks takes one page, so that it sees all tasks at the same instant.
func (s *trial) readTasks() (tasks []api.Task) {
	s.insist("list the tasks", func(ctx context.Context) error {
		reply, err := s.members[0].api().ListTasksWithResponse(ctx, &api.ListTasksParams{Limit: pageSize})
		if err == nil {
			tasks = reply.JSON200.Tasks
		}
		return err
	})
	if len(tasks) != len(s.jobs) {
		s.t.Errorf("the list has %d tasks, want %d", len(tasks), len(s.jobs))
	}
	return tasks
}

func (s *trial) readHistory() {
	history, newest := map[string][]task.Run{}, s.members[len(s.members)-1]
	for cursor, more := "", true; more; {
		more = s.insist("read the history", func(ctx context.Context) error {
			reply, err := newest.api().ListRunsWithResponse(ctx, &api.ListRunsParams{Cursor: cursor, Limit: pageSize})
			if err != nil {
				return err
			}
			for _, run := range reply.JSON200.Runs {
				history[run.Task] = append(history[run.Task], run)
			}
			cursor = reply.JSON200.NextCursor
			return nil
		}) && cursor != ""
	}
	for _, runs := range history {
		slices.SortFunc(runs, func(a, b task.Run) int { return cmp.Compare(a.Number, b.Number) })
	}
	s.evidence.history = history
}

func (s *storm) readMetrics() {
	for _, m := range s.members {
		s.insist("read the metrics of "+m.name, func(ctx context.Context) error {
			reply, err := m.api().GetMetricsWithResponse(ctx)
			if err != nil {
				return err
			}
			series := parseMetrics(string(reply.Body))
			if series["tickrun_database_up"] != 1 {
				return api.NewProblem(reply.StatusCode(), "the node cannot reach the database")
			}
			s.evidence.metrics = append(s.evidence.metrics, series)
			return nil
		})
	}
}

func parseMetrics(text string) map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.HasPrefix(line, "tickrun_") {
			series[fields[0]] = must(strconv.ParseFloat(fields[1], 64))
		}
	}
	return series
}
