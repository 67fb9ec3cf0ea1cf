package host

import (
	"os/exec"
	"strconv"
	"testing"
)

func TestOnlyAProcessOfThisMachineCanBeKnownToHaveExited(t *testing.T) {
	child := exec.Command("true")
	if err := child.Run(); err != nil {
		t.Fatal(err)
	}
	gone := "/" + strconv.Itoa(child.Process.Pid)
	for process, want := range map[string]bool{
		scope() + gone:     true,
		Self():             false,
		"elsewhere" + gone: false,
		gone:               false,
		scope() + "/-99":   false,
		"":                 false,
	} {
		if got := Exited(process); got != want {
			t.Errorf("Exited(%q) is %t, want %t", process, got, want)
		}
	}
}
