package task

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyANewCommandIsToldOfMisreadings(t *testing.T) {
	env := func(name, value string) Spec { return Spec{Command: "x", Env: map[string]string{name: value}} }
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{env("PATH", "/opt/bin:$PATH"), "env.PATH: holds $PATH, but nothing in env expands"},
		{env("PATH", "${PATH}:/opt/bin"), "holds $PATH"},
		{env("PATH", "$HOME/bin:/bin"), "holds $HOME"},
		{env("PYTHONPATH", "lib${PYTHONPATH:+:}"), "holds $PYTHONPATH"},
		{env("PATH", "${secret:TOOLS}:/bin"), "[]"},
		{env("LD_LIBRARY_PATH", "$ORIGIN/lib"), "[]"},
		{env("PROMPT", "$PATH"), "[]"},
		{Spec{Command: "#!/bin/bash\nls"}, "[]"},
		{Spec{Command: "#!/bin/bash ls\n"}, "command: has nothing after its #! line"},
		{Spec{Command: "#!/bin/bash\nls", Shell: "zsh"}, "shell: cannot be used with a command that starts with #!"},
	} {
		if got := fmt.Sprint(c.spec.Misreadings(nil)); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
		edited := c.spec
		edited.Retries = 3
		if got := edited.Misreadings(&c.spec); got != nil {
			t.Errorf("a stored definition got %s", got)
		}
	}
}
