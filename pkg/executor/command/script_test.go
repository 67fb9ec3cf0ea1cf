package command

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
)

func TestAScriptIsRunByItsInterpreter(t *testing.T) {
	t.Parallel()
	bash := testkit.Need(t, "bash")
	testkit.Need(t, "perl")
	f := newFixture(t)
	const shout = "#!/usr/bin/env perl\nprint uc <STDIN>"
	for output, spec := range map[string]task.Spec{
		"b\n":       {Command: "#!" + bash + "\nletters=(a b); echo ${letters[1]}"},
		"LOUD":      {Command: shout, Stdin: "loud"},
		"option\n":  {Command: "#! perl\t-l \r\nprint 'option'"},
		"comment\n": {Command: "#!/usr/bin/env perl\necho comment", Shell: "/bin/sh"},
		"no name\n": {Command: "#!\necho no name"},
	} {
		wantOutput(t, f.Run(spec), output)
	}
	want(t, f.Run(task.Spec{Command: "#!/bin/sh -e\nfalse\ntrue"}), task.Failed, "exit status 1")
	want(t, f.Run(task.Spec{Command: "#!/no/such\ntrue"}), task.Failed, "start interpreter /no/such: no such file")
	if os.Geteuid() == 0 {
		wantOutput(t, f.Run(task.Spec{Command: shout, Stdin: "nobody", User: "nobody", Dir: "/"}), "NOBODY")
	}

	path := string(f.Run(task.Spec{Command: "#!/bin/sh\nprintf %s $0"}).Output.Kept)
	if _, err := os.Stat(filepath.Dir(path)); !os.IsNotExist(err) {
		t.Errorf("the folder of %q is left: %v", path, err)
	}
}
