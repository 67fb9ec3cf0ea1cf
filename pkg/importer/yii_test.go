package importer

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/testkit"
	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestMain(m *testing.M) { os.Exit(databases.Main(m)) }

const usualTable = `CREATE TABLE tb_crontab (
	id int PRIMARY KEY, name varchar(200) CHARACTER SET utf8mb4, route varchar(100) CHARACTER SET utf8,
	crontab_str varchar(50), switch tinyint(1), status tinyint(1), last_rundate datetime, exectime decimal(9,2)
) DEFAULT CHARSET=latin1`

const insertRows = "INSERT INTO tb_crontab (id, name, route, crontab_str, switch) VALUES "

// yiiDatabase returns the options that import a new database.
func yiiDatabase(t *testing.T, statements ...string) YiiOptions {
	t.Helper()
	url := databases.MySQL(t)
	db, err := databases.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	return YiiOptions{From: url, Dir: "/srv/app", Timezone: "Asia/Shanghai"}
}

func importTable(t *testing.T, options YiiOptions) Result {
	t.Helper()
	result, err := Yii(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantYiiError(t *testing.T, options YiiOptions, want string) string {
	t.Helper()
	_, err := Yii(t.Context(), options)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q in it", err, want)
	}
	return err.Error()
}

func TestYiiTable(t *testing.T) {
	t.Parallel()
	options := yiiDatabase(t, usualTable, insertRows+`
		(10, '同步订单', 'order/sync --days=2', '5-55/10  * * * *', 0),
		(2, '同步订单', ' order/sync ', '0 3 * * 0', 1),
		(11, NULL, 'log/trim 30', '0 3 * * 7', NULL),
		(12, 'in/out\n📦', 'stock/count > /dev/null', '0 0 30 2 *', 1),
		(13, 'draft', 'a/b', 'soon', 0),
		(14, 'empty', NULL, '* * * * *', 0)`)
	options.User = "www-data"
	result := importTable(t, options)

	spec := func(name, description, route, expr string, enabled bool) task.Spec {
		s := task.Spec{
			Name: name, Description: description, Enabled: &enabled, Schedule: expr,
			Command: "php yii " + route, Dir: "/srv/app", User: "www-data", Timeout: Timeout,
		}
		if expr != "" {
			s.Timezone = "Asia/Shanghai"
		}
		return s
	}
	if diff := cmp.Diff([]task.Spec{
		spec("同步订单", "", "order/sync", "0 3 * * 0", true),
		spec("同步订单 (10)", "同步订单", "order/sync --days=2", "10-55/10 * * * *", false),
		spec("log-trim", "", "log/trim 30", "0 3 * * 7", false),
		spec("in-out 📦", "in/out 📦", "stock/count > /dev/null", "", true),
		spec("draft", "", "a/b", "", false),
	}, result.Tasks); diff != "" {
		t.Error(diff)
	}
	for _, want := range []string{
		`10: "5-55/10 * * * *" is rewritten`, "10: the name is", "11: the name is", "11: switch is neither",
		"11: the usual Yii parser refuses",
		"12: the route holds shell syntax", `12: "0 0 30 2 *" never fired`,
		"13: crontab_str", "14: route is empty",
	} {
		wantNotice(t, result, "tb_crontab row "+want)
	}
}

func TestYiiRowsThatNeedALook(t *testing.T) {
	t.Parallel()
	result := importTable(t, yiiDatabase(t, usualTable, insertRows+`
		(1, 'both days', 'a/b', '0 3 1 * 1', 1),
		(2, 'quartz', 'a/b', '0 0 9 ? * 2-6', 1),
		(3, 'daemon', 'queue/listen &', '0 3 * * *', 1)`))
	wantNotice(t, result, `tb_crontab row 1: "0 3 1 * 1" has both day fields`)
	if got := result.Tasks[1].Schedule; got != "0 0 9 ? * TUE-SAT" {
		t.Errorf("got %q, want cron's days in names", got)
	}
	if got := result.Tasks[2].Background; got != task.BackgroundLeave {
		t.Errorf("the daemon's background is %q", got)
	}
}

func TestYiiForkWithLatin1Columns(t *testing.T) {
	t.Parallel()
	options := yiiDatabase(t,
		"CREATE TABLE `cron ``list` (Name varchar(50), route varchar(50), "+
			"crontab_str varchar(50), switch bit(1), host text) DEFAULT CHARSET=latin1",
		"INSERT INTO `cron ``list` VALUES ('café', 'a/b', '* * * * *', 1, ''), "+
			"(CAST('备份' AS BINARY), 'a/c', '* * * * *', 0, '')")
	wantYiiError(t, options, "pass --table cron `list")

	options.Table = "cron `list"
	result := importTable(t, options)
	if !cmp.Equal(names(result), []string{"café", "备份"}) || !result.Tasks[0].IsEnabled() || result.Tasks[1].IsEnabled() {
		t.Errorf("got %+v", result.Tasks)
	}
	wantNotice(t, result, "cron `list: the columns [\"host\"] are not imported")
}

func TestYiiRefusals(t *testing.T) {
	t.Parallel()
	good := yiiDatabase(t, usualTable, insertRows+"(7, 'a', 'a/b', '61 * * * *', 1)",
		"CREATE TABLE fork (route text, cron text)")
	for want, change := range map[string]func(*YiiOptions){
		`tb_crontab row 7: crontab_str: minute "61"`: func(*YiiOptions) {},
		"has no column crontab_str":                  func(o *YiiOptions) { o.Table = "fork" },
		"pass --from":                                func(o *YiiOptions) { o.From = "" },
		"pass --dir":                                 func(o *YiiOptions) { o.Dir = "app" },
		"pass --timezone":                            func(o *YiiOptions) { o.Timezone = "" },
	} {
		options := good
		change(&options)
		wantYiiError(t, options, want)
	}
}

func TestYiiErrorsHoldNoPassword(t *testing.T) {
	t.Parallel()
	options := yiiDatabase(t)
	server := options.From[strings.LastIndex(options.From, "@"):]
	for url, want := range map[string]string{
		"mysql://stranger:hunter2" + server:    "Access denied",
		"mysql://stranger:hunter2%zz" + server: "database URL",
		"postgres://stranger:hunter2" + server: "want mysql://",
	} {
		options.From = url
		if message := wantYiiError(t, options, want); strings.Contains(message, "hunter2") {
			t.Errorf("the password is in %q", message)
		}
	}
}

func TestImportedRouteRunsInPHP(t *testing.T) {
	t.Parallel()
	php := testkit.Need(t, "php")
	options := yiiDatabase(t, usualTable, insertRows+`(1, 'greet', 'mail/send --to="张 三" 7', '* * * * *', 1)`)
	options.Dir = t.TempDir()
	options.PHP = filepath.Join(options.Dir, "the app's php")
	if err := os.Symlink(php, options.PHP); err != nil {
		t.Fatal(err)
	}
	program := []byte(`<?php echo implode("|", $argv);`)
	if err := os.WriteFile(filepath.Join(options.Dir, "yii"), program, 0o600); err != nil {
		t.Fatal(err)
	}
	spec := importTable(t, options).Tasks[0]

	command := exec.Command("/bin/sh", "-c", spec.Command)
	command.Dir = spec.Dir
	if output, err := command.Output(); err != nil || string(output) != "yii|mail/send|--to=张 三|7" {
		t.Errorf("%s printed %q, %v", spec.Command, output, err)
	}
}
