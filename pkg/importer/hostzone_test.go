package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHostZoneIsTheDefaultAndIsStated(t *testing.T) {
	t.Setenv("TZ", ":Asia/Shanghai")
	result := importText(t, "@daily /x", CrontabOptions{})
	if zone := result.Tasks[0].Timezone; zone != "Asia/Shanghai" {
		t.Errorf("the zone is %q", zone)
	}
	wantNotice(t, result, "tab: schedules are read in this host's time zone, Asia/Shanghai")

	t.Setenv("TZ", "CST-8")
	_, err := Crontab("tab", []byte("@daily /x"), CrontabOptions{})
	if err == nil || !strings.Contains(err.Error(), "--timezone") {
		t.Errorf("got %v, want to be asked for the zone", err)
	}
}

func TestHostZoneFromFiles(t *testing.T) {
	t.Setenv("TZ", ":/etc/localtime")
	etc := t.TempDir()
	localtime := filepath.Join(etc, "localtime")
	check := func(err error, want string) {
		t.Helper()
		if got, _ := hostZone(etc); err != nil || got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	}
	check(os.Symlink("/var/db/timezone/zoneinfo/Europe/Berlin", localtime), "Europe/Berlin")
	check(os.Remove(localtime), "UTC")
	check(os.WriteFile(localtime, []byte("TZif"), 0o600), "")
	check(os.WriteFile(filepath.Join(etc, "timezone"), []byte("Asia/Tokyo\n"), 0o600), "Asia/Tokyo")
}
