package command

import (
	"os/exec"
	"testing"

	"github.com/tickrun/tickrun/pkg/executor/executortest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func BenchmarkCommand(b *testing.B) {
	program := testkit.Need(b, "true")
	b.Run("executor", newFixture(b).Benchmark(task.Spec{Command: program}))
	b.Run("bare", func(b *testing.B) {
		executortest.Burst(b, func() bool { return exec.Command(defaultShell, "-c", program).Run() == nil })
	})
}
