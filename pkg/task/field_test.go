package task

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryFieldIsDeclaredInFull(t *testing.T) {
	for path, f := range fieldsByPath {
		isLeaf := slices.Contains(Fields(), f)
		for lack, lacks := range map[string]bool{
			"a Help that ends in a full stop": !strings.HasSuffix(f.Help, "."),
			"a Topic":                         isLeaf && !slices.Contains(Topics, f.Topic),
			"an Example":                      isLeaf && f.Example == "",
			"a Max":                           f.Type == TypeNumber && f.Max == 0,
			"Visible, since only text can read Hidden": f.Type != TypeText && f.Type != TypeObject && !f.Visible,
			"a section that Refers can name":           f.Refers != "" && SectionIndex(f.Refers) < 0,
		} {
			if lacks {
				t.Errorf("%s needs %s; declare it in a file fields_*.go", path, lack)
			}
		}
		for _, condition := range slices.Concat(f.Needs, f.Excludes) {
			otherPath, value, _ := strings.Cut(condition, ": ")
			other := FieldAt(otherPath)
			if other == nil || value != "" && !slices.Contains(other.Keywords(), value) {
				t.Errorf("%s: %q can never hold", path, condition)
			}
		}
	}
}

func TestEverySectionIsListed(t *testing.T) {
	var d Definitions
	for member, list := range reflect.ValueOf(&d).Elem().Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		i := SectionIndex(name)
		if list.Kind() == reflect.Slice && (i < 0 || Sections[i].List(&d) != list) {
			t.Errorf("add %s to Sections", name)
		}
	}
}

func TestTheManualHasEveryFieldAndChoice(t *testing.T) {
	manual, err := os.ReadFile("../../docs/tasks.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "\n## Fields\n")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]string{}
	for row := range strings.Lines(table) {
		names, _, _ := strings.Cut(row, " |")
		for name := range strings.SplitSeq(names, "`") {
			rows[name] = row
		}
	}
	for _, f := range Fields() {
		for _, word := range append(f.Keywords(), f.Path) {
			if !strings.Contains(rows[f.Path], "`"+word+"`") {
				t.Errorf("the table of fields in docs/tasks.md needs a row for %s that names `%s`", f.Path, word)
			}
		}
	}
}

func TestCredentialsAreHiddenAndNotTakenBack(t *testing.T) {
	const stored = `{"name":"a","env":{"A":"s","B":""},"stdin":"s",` +
		`"http":{"method":"PUT","url":"http://u:s@h/p?s","headers":{"H":"s"},"body":"s"}}`
	var s Spec
	if err := json.Unmarshal([]byte(stored), &s); err != nil {
		t.Fatal(err)
	}
	shown := HideSpec(s)
	want := Spec{
		Name: "a", Env: map[string]string{"A": Hidden, "B": Hidden}, Stdin: Hidden,
		HTTP: &HTTP{
			Method: "PUT", URL: "http://[hidden]@h/p?[hidden]", Headers: map[string]string{"H": Hidden}, Body: Hidden,
		},
	}
	if diff := cmp.Diff(want, shown); diff != "" {
		t.Error(diff)
	}
	if after, _ := json.Marshal(s); string(after) != stored {
		t.Errorf("hiding changed the original into %s", after)
	}
	var refused []string
	for _, fault := range (&Definitions{Tasks: []Spec{s, shown}}).Placeholders() {
		refused = append(refused, fault.Field)
	}
	if diff := cmp.Diff([]string{"env", "stdin", "http.url", "http.headers", "http.body"}, refused); diff != "" {
		t.Error(diff)
	}
}

func TestAFieldThatNobodyDeclaredIsHidden(t *testing.T) {
	type inner struct {
		Key *string `json:"key"`
	}
	type future struct {
		Text    string   `json:"text"`
		Number  int      `json:"number"`
		List    []string `json:"list"`
		Object  *inner   `json:"object"`
		Objects []inner  `json:"objects"`
	}
	filled := func(text string, number int) future {
		return future{text, number, []string{text}, &inner{&text}, []inner{{&text}}}
	}
	original := filled("secret", 7)
	shown, _ := hider.members(layOut(reflect.TypeFor[future](), nil), reflect.ValueOf(original))
	if diff := cmp.Diff(filled(Hidden, 0), shown.Interface()) + cmp.Diff(filled("secret", 7), original); diff != "" {
		t.Error(diff)
	}
}

func TestNormalizeLeavesTheCallersDefinitionsAlone(t *testing.T) {
	definitions := func(method string, overlap OverlapPolicy, outcome Outcome, channel ChannelType) Definitions {
		return Definitions{
			Tasks:    []Spec{{Name: "Ab", HTTP: &HTTP{Method: method}, Overlap: overlap, RetryOn: []Outcome{outcome}}},
			Channels: []Channel{{Type: channel}},
		}
	}
	given := definitions("post", "Queue", "LOST", "Slack")
	normal := given
	normal.Normalize()
	if diff := cmp.Diff(definitions("POST", OverlapQueue, Lost, ChannelSlack), normal); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(definitions("post", "Queue", "LOST", "Slack"), given); diff != "" {
		t.Error(diff)
	}
}

func TestHalfASurrogatePairIsNotUTF8(t *testing.T) {
	for text, want := range map[string]bool{
		`"\ud83d\ude00 \u00e9\n"`: true, `"\\ud800"`: true, `"\ufffd"`: true, `\`: true,
		`"caf\udce9"`: false, `"\ud83d"`: false, `"\ud83d\u0041"`: false, `"\\\uD800"`: false, "\"\xff\"": false,
	} {
		if got := IsUTF8JSON([]byte(text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
