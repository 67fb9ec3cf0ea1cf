package secret

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var fitsXML = regexp.MustCompile(`^[\t\n\r -\x{FFFD}]*$`)

// giving answers every reference with one value.
func giving(value string) Lookup { return func(Piece) (string, error) { return value, nil } }

func FuzzValueStaysText(f *testing.F) {
	for _, value := range []string{
		`"'`, "$(id) `id`", "a&admin=1#b?c", "a\r\nX-Admin: 1", "${secret:KEY}", "$${slot}", `\", "b": "`, `a\`,
		"上海 +%2F", "</a><b>", "@other.example/", "a/b",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) {
			return
		}
		lookup := giving(value)
		same := func(where, got string, err error) {
			t.Helper()
			if got != value || err != nil {
				t.Errorf("%s: %q arrived as %q, %v", where, value, got, err)
			}
		}
		got, err := lookup.Text("${param:A}")
		same("text", got, err)
		got, err = giving("x").Text(Quote(value))
		same("quoted text", got, err)

		address, _ := lookup.URL("https://shop.example/x?a=${param:A}&z=1")
		u, _ := url.Parse(address)
		query, err := url.ParseQuery(u.RawQuery)
		same("query", query.Get("a"), err)
		if address, err = lookup.URL("https://shop.example/市/${output:A}/z"); err == nil {
			u, _ = url.Parse(address)
			got, err = url.PathUnescape(strings.Split(u.EscapedPath(), "/")[2])
			same("path", got, err)
		}

		body, _, _ := lookup.Body(`{"q\"": 1, "a": "${param:A}"}`, "")
		var object struct{ A string }
		err = json.Unmarshal([]byte(body), &object)
		same("JSON", object.A, err)
		body, _, _ = lookup.Body("a=${param:A}&z=1", "")
		query, err = url.ParseQuery(body)
		same("form", query.Get("a"), err)
		if fitsXML.MatchString(value) {
			body, _, _ = lookup.Body("<a>${param:A}</a>", "")
			err = xml.Unmarshal([]byte(body), &got)
			same("XML", got, err)
		}
	})
}

func TestOnlyReferencesAreExpanded(t *testing.T) {
	const shells = "${slots} ${slot:-a} ${slot-none} ${output:-a} ${param:=a} ${shard:1} $$ ${"
	for text, want := range map[string]string{
		"${slot}${shard}${slot+1h-2mo:%F}":                "XXX",
		"$${slot} $$${shard} $$$${param:A} $${output:A b": "${slot} $X $${param:A} ${output:A b",
		shells: shells,
	} {
		if got, err := giving("X").Text(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{
		"${param:}", "${param:a b}", "${output:A", "${slot-1}", "${slot - 1d}", "${slot:YYYY}", "${slot:%i}", "${slot:%F%}",
	} {
		if got, err := giving("X").Text(text); err == nil {
			t.Errorf("%s was taken, as %q", text, got)
		}
	}
	if got := Replace("${slot} $${slot} ${secret:A}", "X"); got != "${slot} $${slot} X" {
		t.Errorf("a channel's text became %q", got)
	}
}

func TestValueCannotLeadElsewhere(t *testing.T) {
	for _, c := range []struct{ address, value string }{
		{"https://shop.example${param:A}", ".other.example"},
		{"https://${output:A}/x", "a"},
		{"https://shop.example:${param:A}/", "1"},
		{"${param:A}", "https://a/"},
		{"https://shop.example/a/${param:A}/b", ".."},
		{"https://shop.example/a/${param:A}?b", "../admin"},
		{"https://shop.example/a/${param:A}", `x\..\admin`},
		{"https://shop.example/a/${param:A}", "..;"},
		{"https://shop.example/a/%2e${param:A}", "."},
		{"https://shop.example/a/${param:A}${param:A}", "."},
		{"https://shop.example/a/${param:A}", ""},
	} {
		if got, err := giving(c.value).URL(c.address); err == nil {
			t.Errorf("%s took %q, and became %s", c.address, c.value, got)
		}
	}
	for name, value := range map[string]string{"X-A": "a\r\nX-Admin: 1", "host": "other.example"} {
		if got, err := giving(value).Header(name, "${param:A}"); err == nil {
			t.Errorf("header %s became %q", name, got)
		}
	}
	for _, c := range []struct{ body, contentType, value string }{
		{`{"a": ${param:A}}`, "", `1, "admin": true`},
		{`{"a": "\${param:A}"}`, "", `"`},
		{"--edge\r\n\r\n${param:A}\r\n--edge--", "multipart/form-data; boundary=edge", "\r\n--edge\r\n"},
	} {
		if got, _, err := giving(c.value).Body(c.body, c.contentType); err == nil {
			t.Errorf("the body became %q", got)
		}
	}
}

func TestURLIsEncodedWhereItWasTypedRaw(t *testing.T) {
	for text, want := range map[string]string{
		"https://例.example/市/a%2Fb?city=上海":   "https://例.example/%E5%B8%82/a%2Fb?city=%E4%B8%8A%E6%B5%B7",
		`http://h?a[]={"b"|1}&c=5%&d=%41+:/@`: `http://h?a[]=%7B%22b%22%7C1%7D&c=5%25&d=%41+:/@`,
		"http://h/${slot:%F}?a=${slot:%F}":    "http://h/2F/1?a=2F%2F1",
		"http://h/%${param:A}":                "http://h/%252F%2F1",
	} {
		if got, err := giving("2F/1").URL(text); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBodyGetsATypeThatFits(t *testing.T) {
	for _, c := range []struct{ text, declared, want, wantType string }{
		{"day=1&mode=full", "", "day=1&mode=full", typeForm},
		{" [1]\n", "", " [1]\n", typeJSON},
		{"[INFO] a=1", "", "[INFO] a=1", typeText},
		{"a=1\nb=2", "", "a=1\nb=2", typeText},
		{"${param:A}", "", `{"a":1}`, typeText},
		{"${secret:A}", "", `{"a":1}`, typeJSON},
		{`"${param:A}"`, "application/ld+JSON", `"{\"a\":1}"`, "application/ld+JSON"},
		{`{"b":"${param:A}"}`, typeForm, `{"b":"{\"a\":1}"}`, typeForm},
		{"a=${param:A}", "text/plain", `a={"a":1}`, "text/plain"},
	} {
		got, gotType, err := giving(`{"a":1}`).Body(c.text, c.declared)
		if got != c.want || gotType != c.wantType || err != nil {
			t.Errorf("%q: got %q as %s, %v; want %q as %s", c.text, got, gotType, err, c.want, c.wantType)
		}
	}
}

func TestDatesFollowTheCalendarOfTheZone(t *testing.T) {
	for _, c := range []struct{ zone, slot, text, want string }{
		{"Asia/Shanghai", "2027-03-01 00:30", "${slot}", "2027-03-01T00:30:00+08:00"},
		{"Asia/Shanghai", "2027-03-01 00:30", "${slot-1d:%Y年%-m月%d日 %H:%M}", "2027年2月28日 00:30"},
		{"Europe/Berlin", "2027-03-29 00:30", "${slot-1d:%F %R}", "2027-03-28 00:30"},
		{"Europe/Berlin", "2027-03-29 00:30", "${slot-24h:%F %R}", "2027-03-27 23:30"},
		{"America/Havana", "2027-03-15 00:00", "${slot-1d:%F %R}", "2027-03-14 01:00"},
		{"UTC", "2027-03-31 09:00", "${slot-1mo:%F}", "2027-02-28"},
		{"UTC", "2028-02-29 09:00", "${slot-1y+1w-90m+5s:%F %T %%}", "2027-03-07 07:30:05 %"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		slot, _ := time.ParseInLocation("2006-01-02 15:04", c.slot, zone)
		got, err := Lookup(func(p Piece) (string, error) { return p.SlotText(slot), nil }).Text(c.text)
		if got != c.want || err != nil {
			t.Errorf("%s at %s in %s: got %q, %v; want %q", c.text, c.slot, c.zone, got, err, c.want)
		}
	}
}
