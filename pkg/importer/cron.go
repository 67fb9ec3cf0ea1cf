package importer

import (
	"os"
	"path/filepath"
)

// Cron names the program that ran a crontab. Each reads the same lines its own way.
type Cron string

// The crons.
const (
	CronDebian      Cron = "debian" // also Ubuntu's
	CronCronie      Cron = "cronie" // of Red Hat, Fedora, SUSE and Arch
	CronBusyBox     Cron = "busybox"
	CronSupercronic Cron = "supercronic"
)

// Crons lists the crons that an import knows.
var Crons = []Cron{CronDebian, CronCronie, CronBusyBox, CronSupercronic}

// A dialect is what sets a cron apart.
type dialect struct {
	title string
	path  string // of jobs under no PATH line; "" if they get the cron's own
	// vixie marks the descendants of Paul Vixie's cron. They have system crontabs, end a
	// command at a bare %, start a job in $HOME and start it again while it still runs.
	vixie  bool
	cronTZ bool // CRON_TZ sets the schedule's zone
}

var dialects = map[Cron]dialect{
	CronDebian:      {title: "Debian's cron", path: "/usr/bin:/bin", vixie: true},
	CronCronie:      {title: "cronie", path: "/usr/bin:/bin:/usr/sbin:/sbin", vixie: true, cronTZ: true},
	CronBusyBox:     {title: "BusyBox's crond"},
	CronSupercronic: {title: "supercronic", cronTZ: true},
}

// hostCron names the cron of the system under root. If none is installed, it
// names the one that such a system would have.
func hostCron(root string) (cron Cron, installed bool) {
	has := func(path string) bool {
		_, err := os.Lstat(filepath.Join(root, path))
		return err == nil
	}
	// Every Alpine has this link, so it counts for least.
	target, _ := os.Readlink(filepath.Join(root, "usr/sbin/crond"))
	busyBox := filepath.Base(target) == "busybox"
	debian := has("etc/debian_version")
	switch {
	case debian && has("usr/sbin/cron"):
		return CronDebian, true
	case !busyBox && (has("usr/sbin/crond") || has("usr/bin/cronnext")):
		return CronCronie, true
	case has("usr/local/bin/supercronic"), has("usr/bin/supercronic"):
		return CronSupercronic, true
	case busyBox:
		return CronBusyBox, true
	case debian:
		return CronDebian, false
	}
	return CronCronie, false
}
