package command

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

const mib = 1 << 20

// holding is a command that fills some MiB, and then does more in Perl.
func holding(size int, then string) string {
	return fmt.Sprintf(`perl -e '$held = "x"; $held x= %d; %s'`, size*mib, then)
}

func wantPeak(t *testing.T, got task.Result, least, most int64) {
	t.Helper()
	if got.PeakMemory <= least*mib || got.PeakMemory > most*mib {
		t.Errorf("got a peak of %s, want %d to %d MiB", task.Size(got.PeakMemory).Rounded(), least, most)
	}
}

// untilSampled repeats a run with more time each turn, as a busy machine samples late.
func untilSampled(t *testing.T, f *fixture, least int64, spec func(seconds int) task.Spec) (got task.Result) {
	t.Helper()
	patiently(t, func(life time.Duration) bool {
		got = f.Run(spec(int(life.Seconds())))
		return got.Outcome != task.Succeeded || got.PeakMemory > least*mib
	})
	want(t, got, task.Succeeded, "")
	return got
}

func TestPeakMemoryIsThatOfAllProcesses(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "perl")
	needSetsid(t)
	f := newFixture(t)
	for _, both := range []string{"%s & %[1]s; wait", "(%s &); setsid %[1]s; exit"} {
		got := untilSampled(t, f, 160, func(seconds int) task.Spec {
			return task.Spec{Command: fmt.Sprintf(both, holding(100, fmt.Sprint("sleep ", seconds)))}
		})
		wantPeak(t, got, 160, 240)
	}
	// These come after the large ones, whose size must not stick.
	for _, trivial := range []string{"true", "/bin/true", "sleep 0.2"} {
		wantPeak(t, f.Run(task.Spec{Command: trivial}), 0, 10)
	}
	wantPeak(t, f.Run(task.Spec{Command: holding(120, "")}), 120, 140) // however briefly
}

func TestForkedWorkersShareTheirPages(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "perl")
	workers := holding(60, `for (1 .. 8) { fork or do { select undef, undef, undef, 0.5 + $_ / 20; exit } }
		system "true" for 1 .. 50; 1 while wait > 0`)
	got := newFixture(t).Run(task.Spec{Command: workers, MaxMemory: 100 * mib})
	want(t, got, task.Succeeded, "")
	wantPeak(t, got, 55, 100)
}

func TestARunPastItsMemoryIsKilledAlone(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "perl")
	f := newFixture(t)
	left := f.Run(leaving(holding(60, "sleep 600")+" & echo $!", ""))
	daemon := printedPids(t, func() []byte { return left.Output.Kept })[0]
	defer kill(t, daemon, syscall.SIGKILL)
	dir := t.TempDir()
	modest := task.Spec{Command: "until [ -e over ]; do sleep 0.1; done", Dir: dir, MaxMemory: 50 * mib}
	other := f.Start(t.Context(), executortest.Permit(), jobOf(modest))

	for _, runaway := range []string{
		"trap '' TERM; " + holding(60, "sleep 600"),
		holding(30, "sleep 600") + " & " + holding(30, "sleep 600"),
		holding(30, `fork or do { sleep 1; $held =~ tr/x/y/ }; sleep 600`), // its resident size never changes
	} {
		got := f.RunWithin(t, time.Hour, task.Spec{Command: runaway, MaxMemory: 50 * mib, SucceedOn: []int{137}})
		want(t, got, task.Failed, "of memory, past its max_memory of 50MiB")
		wantPeak(t, got, 50, 100)
	}
	f.Run(task.Spec{Command: "touch over", Dir: dir})
	want(t, await(t, other), task.Succeeded, "")
	if !isAlive(daemon) {
		t.Error("an earlier run's daemon has died")
	}
}

func TestCPUTimeIsThatOfAllProcesses(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "perl")
	f := newFixture(t)
	const burn = `perl -e '1 while (times)[0] + (times)[1] < 0.2'`
	for _, twice := range []string{"%s; %[1]s; sleep 0.5", "%s; %[1]s &", "(%s &); %[1]s"} {
		got := f.Run(task.Spec{Command: fmt.Sprintf(twice, burn)})
		if got.CPUTime < 390*time.Millisecond || got.CPUTime > 590*time.Millisecond {
			t.Errorf("%s: got %s, want 400ms", twice, got.CPUTime)
		}
	}
}

func TestWorkersWhosePagesAreHiddenAreNotCountedManyTimes(t *testing.T) {
	t.Parallel()
	needRoot(t)
	testkit.Need(t, "perl")
	asInAContainer := []string{testkit.Need(t, "setpriv"), "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"}
	limited := func(then string) task.Spec {
		return task.Spec{Command: holding(30, then), User: "nobody", Dir: "/", MaxMemory: 55 * mib}
	}
	s := script{Life: time.Hour, Tasks: []task.Spec{
		limited("fork; fork; sleep 1"),
		limited("fork or $held =~ tr/x/y/; sleep 30"),
	}}
	out, err := nodeCommand(t, s, asInAContainer...).CombinedOutput()
	const results = "succeeded||\nfailed|killed at "
	if err != nil || string(out[:min(len(out), len(results))]) != results {
		t.Errorf("got %q, %v", out, err)
	}
}
