package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

// adapted imports a command, and names the fields that it got. Each must come with a notice.
func adapted(t *testing.T, command string) string {
	t.Helper()
	result := importText(t, "* * * * * "+command, userInUTC)
	spec := result.Tasks[0]
	if problems := spec.Validate(); len(problems) > 0 || spec.Command != command {
		t.Errorf("%s became %q, with the problems %v", command, spec.Command, problems)
	}
	var fields []string
	add := func(set bool, field, value string) {
		if !set {
			return
		}
		fields = append(fields, value)
		if !slices.ContainsFunc(result.Notices, func(n Notice) bool {
			return n.Place == "tab:1" && strings.Contains(n.Message, field)
		}) {
			t.Errorf("%s: no notice tells of %s", command, field)
		}
	}
	add(spec.Overlap != "", "overlap", string(spec.Overlap))
	add(spec.Background != "", "background", string(spec.Background))
	add(spec.SucceedOn != nil, "succeed_on", fmt.Sprint("succeed", spec.SucceedOn))
	add(spec.NoWorkOn != nil, "no_work_on", fmt.Sprint("no_work", spec.NoWorkOn))
	return strings.Join(fields, " ")
}

func wantAdapted(t *testing.T, want string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if got := adapted(t, command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestFrameworkSchedulersLoseNoMinute(t *testing.T) {
	t.Parallel()
	wantAdapted(t, "allow leave",
		"cd /srv/app && php artisan schedule:run >> /dev/null 2>&1",
		`/usr/bin/php8.2 /srv/artisan "schedule":run`,
		`sudo -u www-data sh -ec "cd $APP && php artisan schedule:run"`,
		"su www-data -s /bin/sh -c 'php bin/magento cron:run'",
		"docker compose exec -T app php artisan schedule:run",
		"docker exec app bash -lc 'php artisan schedule:run'",
		"ssh -p 2222 app 'php artisan schedule:run'",
		"php /srv/yii crontab/index",
		"curl -s 'https://blog.example/wp-cron.php?doing_wp_cron'",
	)
	wantAdapted(t, "allow leave succeed[0 1]", `php bin/magento cron:run 2>&1 | grep -v "Ran jobs" >> cron.log`)
	wantAdapted(t, "leave", "flock -n /run/app.lock php artisan schedule:run")
	wantAdapted(t, "", "echo schedule:run", "job # was schedule:run", "job > schedule:run", "php artisan queue:prune")
}

func TestCommandsThatExitWithOneOnANormalDay(t *testing.T) {
	t.Parallel()
	wantAdapted(t, "succeed[0 1]",
		"job | grep -v noise",
		"cd /srv && { job 2>&1 | LC_ALL=C /bin/egrep -v 'a|b'; } >> log",
		"nice -n 5 timeout -k 9 1h bash -o pipefail -c 'job | grep ERROR'",
		`flock /run/lock -c "sh -c \"job | grep -v noise\""`,
		"[ -x job ] && job | grep -v noise",
		"if test -d /srv; then job | grep -v noise; fi",
	)
	wantAdapted(t, "no_work[1]",
		"[ -x prog ] && prog",
		"test -x /usr/bin/certbot -a \\! -d /run/systemd/system && sleep 9 && certbot -q renew",
		`[[ $(date +\#u) = 7 ]] && job`,
		"cd /srv; (test -f todo && job)",
		"job | grep -q ERROR && mail ops",
		"! ping -c1 gateway && reconnect",
		"test -x prog || exit; prog",
		`for f in *.csv; do [ -f "$f" ] && load "$f"; done`,
		"env -u A B=c sh -c 'test -e flag' && job",
		"pkill -f stale",
	)
	wantAdapted(t, "no_work[1 127]", "command -v prog >/dev/null && prog")
	wantAdapted(t, "no_work[3]", "systemctl -q is-active db && dump")
	wantAdapted(t, "no_work[75]", "flock -nE75 /run/lock job", "flock --wait 5 --conflict-exit-code=75 /run/lock job")
}

func TestRealFailuresStayFailures(t *testing.T) {
	t.Parallel()
	wantAdapted(t, "",
		"cd /srv && job",
		"job | grep -v noise | mail ops",
		"job | grep -v noise || true",
		"job | grep -v noise; cleanup",
		"test -x prog || job",
		"test -x prog || exit 1; prog",
		"if [ -x prog ]; then prog; fi",
		"test -s /backup/today",
		"curl -s localhost/health | grep -qi ok",
		"chronic sh -c 'job | grep OK'",
		"flock -n /run/lock job",
		"flock -n -E 0 /run/lock job",
		"echo '[ -x a ] && b | grep c'",
		"job $(ls | grep csv)",
		"python3 -c 'a | grep(b)'",
	)
}

func TestDaemonsLiveOn(t *testing.T) {
	t.Parallel()
	wantAdapted(t, "leave",
		"serve &",
		"serve & # restart",
		"serve & echo $! > pid",
		"pgrep app || (nohup app &)",
		"pgrep app >/dev/null || /opt/app/run.sh",
		"if ! ps ax | grep -q '[a]pp'; then /opt/app/run.sh; fi",
		"su - app -c 'nohup ./app >log 2>&1 &'",
		"eval 'serve &'",
		"setsid -f serve",
		"screen -dmS app serve",
		"/etc/init.d/app restart",
		"first & wait; second &",
	)
	wantAdapted(t, "leave no_work[1]", "flock -n L -c 'start.sh &'")
	wantAdapted(t, "",
		"a & b & wait",
		"job 2>&1",
		"job &>/dev/null",
		`curl 'http://localhost/?a=1&' -d b\&`,
		"ssh app 'serve &'",
		"systemctl restart app",
		"echo start; job",
		"ps aux > processes",
	)
}

func TestJobsThatShareALockAreTold(t *testing.T) {
	t.Parallel()
	result := importText(t, "@daily flock -n /run/db a\n@hourly flock -w 5 /run/db b", userInUTC)
	wantNotice(t, result, "tab:2: the job shares its lock with tab:1")
}

func TestEveryNode(t *testing.T) {
	t.Parallel()
	const text = "@daily clean\n* * * * * php artisan schedule:run"
	wantNotice(t, importText(t, text, userInUTC), "tab: each slot runs once, on any one node; pass --node")

	options := userInUTC
	options.EveryNode = true
	result := importText(t, text, options)
	if faults := (&task.Definitions{Tasks: result.Tasks}).Validate(); len(faults) > 0 || !result.Tasks[0].EveryNode {
		t.Errorf("got %+v with the faults %v", result.Tasks, faults)
	}
	wantNotice(t, result, "tab:2: schedule:run starts jobs of its own, and a long one makes the task lose")
}

func TestDeepNestingIsRefused(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		strings.Repeat("$(", 2000) + "x" + strings.Repeat(")", 2000),
		strings.Repeat("(", 100_000),
		strings.Repeat("if ", 30_000),
		strings.Repeat("x && ", 2000) + "x",
		strings.Repeat("eval ", 2000) + "x",
	} {
		_, err := Crontab("tab", []byte("@daily "+command), userInUTC)
		if err == nil || !strings.Contains(err.Error(), "tab:1: the command is nested too deeply") {
			t.Errorf("%.20s: got %v", command, err)
		}
	}
}
