package task

import "time"

// Outcome is how a run ended, or that it has not.
type Outcome string

// The outcomes. All but Running are final.
const (
	Running     Outcome = "running"
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	TimedOut    Outcome = "timed_out"
	Canceled    Outcome = "canceled"
	Interrupted Outcome = "interrupted"
	Lost        Outcome = "lost"
)

// FinalOutcomes lists every outcome that a recorded run can have.
var FinalOutcomes = []Outcome{Succeeded, Failed, TimedOut, Canceled, Interrupted, Lost}

// IsFailure reports whether the outcome counts against the task. A cancel
// was somebody's wish, so it does not.
func (o Outcome) IsFailure() bool {
	return o == Failed || o == TimedOut || o == Interrupted || o == Lost
}

// Cause is what started a run. A retry keeps the cause of its first attempt.
type Cause string

// The causes.
const (
	BySchedule Cause = "schedule"
	ByHand     Cause = "manual"
	ByBackfill Cause = "backfill"
	ByChain    Cause = "chain"
)

// Run is one execution of a task.
type Run struct {
	Task       string     `json:"task"`
	Number     int64      `json:"number"`
	Part       string     `json:"part,omitempty"` // the node or shard, of a task that has such
	Slot       time.Time  `json:"slot"`
	Attempt    int        `json:"attempt"`
	Cause      Cause      `json:"cause"`
	Outcome    Outcome    `json:"outcome"`
	Node       string     `json:"node"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at,omitempty"`
	Exectime   float64    `json:"exectime"` // seconds; so far, while it runs
	ExitCode   *int       `json:"exit_code,omitempty"`
	HTTPStatus int        `json:"http_status,omitempty"`
	Error      string     `json:"error,omitempty"`
	Skipped    int64      `json:"skipped"` // slots that this run outlasted
	Missed     int64      `json:"missed"`  // slots that went by since the run before

	// Silent marks a run in progress whose node has stopped renewing its lease.
	// Unless the node is back by GraceUntil, the run is then lost.
	Silent     bool       `json:"silent,omitempty"`
	GraceUntil *time.Time `json:"grace_until,omitempty"`
	// LateOutcome is how a lost run really ended, if its node told afterwards.
	LateOutcome Outcome `json:"late_outcome,omitempty"`
}

// Result is what an executor reports of a run.
type Result struct {
	Outcome    Outcome
	ExitCode   *int
	HTTPStatus int
	Error      string
	Output     Output
}
