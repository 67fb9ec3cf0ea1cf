package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tickrun/tickrun/pkg/schedule"
)

// hostZone names this host's time zone from TZ or the files in etc. The time
// package only ever calls it "Local".
func hostZone(etc string) (name string, known bool) {
	name, set := os.LookupEnv("TZ")
	name = strings.TrimPrefix(name, ":")
	if !set || name == "/etc/localtime" {
		var err error
		name, err = os.Readlink(filepath.Join(etc, "localtime"))
		if errors.Is(err, fs.ErrNotExist) && runtime.GOOS != "windows" {
			return "UTC", true // as in a bare container
		}
		if err != nil {
			text, _ := os.ReadFile(filepath.Join(etc, "timezone")) // unreadable is as good as empty
			name = cmp.Or(strings.TrimSpace(string(text)), "Local")
		}
	}
	if _, after, found := strings.Cut(name, "zoneinfo/"); found {
		name = after
	}
	location, err := schedule.Zone(name)
	if err != nil {
		return "", false
	}
	return location.String(), true
}
