package schedule

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"sort"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts with no zone files

	"github.com/agnivade/levenshtein"
)

// zoneList names the zones that time/tzdata embeds. Only these are accepted: a
// host's own folder has more, such as "localtime", which another node would
// lack or read differently.
//
//go:generate sh -c "unzip -Z1 $GOROOT/lib/time/zoneinfo.zip | grep -vx Factory | LC_ALL=C sort > zones.txt"
//go:embed zones.txt
var zoneList string

// zoneNames maps each name in lower case to its proper spelling.
var zoneNames = sync.OnceValue(func() map[string]string {
	names := map[string]string{"": "UTC"}
	for name := range strings.FieldsSeq(zoneList) {
		names[strings.ToLower(name)] = name
	}
	return names
})

// A zone is a location with its offsets worked out for every year that a cron
// expression can name.
type zone struct {
	location *time.Location
	periods  []period
}

// A period is a stretch of real time with one offset from UTC.
type period struct {
	start, end int64
	offset     int64
	jump       int64 // how far the clocks moved at start; negative when they went back
}

var zones memo[string, *zone]

// Zone returns the IANA time zone of that name, in any letter case; "" is UTC.
func Zone(name string) (*time.Location, error) {
	z, err := loadZone(name)
	if err != nil {
		return nil, err
	}
	return z.location, nil
}

func loadZone(name string) (*zone, error) {
	if z, ok := zones.get(name); ok {
		return z, nil
	}
	proper, ok := zoneNames()[strings.ToLower(name)]
	if !ok {
		return nil, unknownZone(name)
	}
	if name != proper {
		return loadZone(proper)
	}
	location, err := time.LoadLocation(proper)
	if err != nil {
		return nil, fmt.Errorf("load time zone %s: %w", proper, err)
	}
	z := newZone(location)
	zones.put(proper, z)
	return z, nil
}

func newZone(location *time.Location) *zone {
	z := &zone{location: location}
	for t := int64(0); t < endOfYears+maxJump; {
		local := z.time(t)
		_, offset := local.Zone()
		switch n := len(z.periods); {
		case n == 0:
			z.periods = []period{{end: never, offset: int64(offset)}}
		case int64(offset) != z.periods[n-1].offset:
			z.periods[n-1].end = t
			jump := int64(offset) - z.periods[n-1].offset
			z.periods = append(z.periods, period{start: t, end: never, offset: int64(offset), jump: jump})
		}
		_, end := local.ZoneBounds()
		switch {
		case end.IsZero():
			return z
		case end.Unix() <= t:
			// Past a zone's last listed change, ZoneBounds ends a leap year a day early.
			t += secondsPerDay
		default:
			t = end.Unix()
		}
	}
	return z
}

// periodsFrom returns the period that holds t, and those after it.
func (z *zone) periodsFrom(t int64) []period {
	return z.periods[sort.Search(len(z.periods), func(i int) bool { return z.periods[i].end > t }):]
}

func (z *zone) time(t int64) time.Time { return time.Unix(t, 0).In(z.location) }

// instant returns when the clocks first read wall, or the end of the gap if they skip it.
func (z *zone) instant(wall int64) int64 {
	for _, p := range z.periodsFrom(wall - maxJump) {
		if wall-p.offset < p.end {
			return max(wall-p.offset, p.start)
		}
	}
	return never
}

var looksLikeOffset = regexp.MustCompile(`^(utc|gmt)? ?[+-]\d`)

func unknownZone(name string) error {
	const longestName = 64
	lower := strings.ToLower(name)
	switch {
	case lower == "local" || lower == "localtime":
		return errors.New(`time zone "Local" differs from node to node; name the zone, such as Europe/Berlin or UTC`)
	case len(name) > longestName:
		return fmt.Errorf("unknown time zone %.40q...; write an IANA name such as Europe/Berlin or UTC", name)
	case looksLikeOffset.MatchString(lower):
		return fmt.Errorf("time zone %q is an offset, which knows no clock changes; "+
			"name the place, such as Asia/Shanghai", name)
	}
	if nearest := nearestZone(lower); nearest != "" {
		return fmt.Errorf("unknown time zone %q; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("unknown time zone %q; write an IANA name such as Europe/Berlin, America/New_York or UTC", name)
}

// nearestZone finds the zone that a misspelt name or a bare city means, if any.
// Short names get no slack: CST is one letter from zones on three continents.
func nearestZone(lower string) (nearest string) {
	city := path.Base(lower)
	best := len(city)/5 + 1
	for name := range strings.FieldsSeq(zoneList) {
		if d := levenshtein.ComputeDistance(city, path.Base(strings.ToLower(name))); d < best {
			nearest, best = name, d
		}
	}
	return nearest
}
