package schedule

import (
	"archive/zip"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/testkit"
)

// goZones opens the data that time/tzdata embeds. Unlike most hosts' files it
// lists no future changes, only the rule for them.
func goZones(t *testing.T) func(name string) *zone {
	root, err := exec.Command(testkit.Need(t, "go"), "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib/time/zoneinfo.zip"))
	if err != nil {
		t.Skipf("this Go has no zone archive: %v", err)
	}
	t.Cleanup(func() { archive.Close() })
	return func(name string) *zone {
		data, err := fs.ReadFile(archive, name)
		if err != nil {
			t.Fatal(err)
		}
		location, err := time.LoadLocationFromTZData(name, data)
		if err != nil {
			t.Fatal(err)
		}
		return newZone(location)
	}
}

func TestRecordedCasesWithEmbeddedZones(t *testing.T) {
	t.Parallel()
	load := goZones(t)
	checkRecordedCases(t, func(t testing.TB, expr, name string) *Schedule {
		s, err := parse(expr, load(name))
		if err != nil {
			t.Fatal(err)
		}
		return s
	})
}

func TestEveryListedZoneIsEmbeddedAndItsPeriodsAreRight(t *testing.T) {
	t.Parallel()
	load := goZones(t)
	for name := range strings.FieldsSeq(zoneList) {
		z := load(name)
		for _, p := range z.periods {
			end := min(p.end, endOfYears)
			for _, at := range []int64{p.start, (p.start + end) / 2, end - 1} {
				if _, offset := z.time(at).Zone(); int64(offset) != p.offset {
					t.Fatalf("%s at %s: offset %d, want %d", name, z.time(at), p.offset, offset)
				}
			}
		}
	}
}

func TestZoneNames(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"": "UTC", "utc": "UTC", "europe/BERLIN": "Europe/Berlin", "Japan": "Japan",
	} {
		if location, err := Zone(name); err != nil || location.String() != want {
			t.Errorf("%q: got %v, %v; want %s", name, location, err, want)
		}
	}
	for name, want := range map[string]string{
		"Local":                    "differs from node to node",
		"localtime":                "differs from node to node",
		"Europe/Berln":             "did you mean Europe/Berlin?",
		"Shanghai":                 "did you mean Asia/Shanghai?",
		"America/New York":         "did you mean America/New_York?",
		"right/Europe/Paris":       "did you mean Europe/Paris?",
		"UTC+8":                    "is an offset",
		"+08:00":                   "is an offset",
		"CST":                      "write an IANA name",
		"../../etc/passwd":         "write an IANA name",
		strings.Repeat("x", 1<<20): "write an IANA name",
	} {
		_, err := Parse("@daily", name)
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.40q: got %.300v, want %q in it", name, err, want)
		}
	}
}
