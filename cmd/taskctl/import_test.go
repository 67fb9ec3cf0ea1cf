//go:build !windows

package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
	"github.com/tickrun/tickrun/pkg/testkit/nodes"
)

func TestAYiiTableImportsAndApplies(t *testing.T) {
	t.Parallel()
	url := databases.MySQL(t)
	db, err := databases.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, statement := range []string{
		"CREATE TABLE tb_crontab (id int PRIMARY KEY, name text, route text, crontab_str text, `switch` tinyint) " +
			"CHARACTER SET utf8mb4",
		"INSERT INTO tb_crontab VALUES (1, '同步订单', 'order/sync', '30 2 * * *', 1)",
	} {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}

	n := nodes.Start(t, nodes.Options{})
	apply := n.Command("apply", "-f", "-")
	apply.Stdin = strings.NewReader(n.Taskctl("import", "yii", "--from", url, "--dir", "/srv/app",
		"--timezone", "Asia/Shanghai", "--php", "/opt/php", "--user", "www", "--starts-at", "2099-01-01"))
	if said, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	expect(t, n.Taskctl("show", "同步订单"),
		"/opt/php yii order/sync", "dir\t/srv/app", "user\twww", "next slots\t2099-01-01T02:30:00+08:00")
}

func TestAFeedsNamesStayComments(t *testing.T) {
	t.Parallel()
	command := exec.Command(nodes.Build(t, "taskctl"), "import", "ics", "-", "--name", "null")
	command.Stdin = strings.NewReader("BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20981225\n" +
		"SUMMARY:a\\ntasks: [{name: b}]\u2028c\u0085d\ufffe\nEND:VEVENT\nEND:VCALENDAR\n")
	printed, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	file, err := manifest.Parse("calendar.yaml", printed)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, printed)
	}
	want := []task.Calendar{{Name: "null", Holidays: []string{"2098-12-25"}, Until: "2098-12-31"}}
	if !cmp.Equal(file.Calendars, want) || len(file.Tasks) > 0 {
		t.Errorf("got %+v from:\n%s", file.Definitions, printed)
	}
}
