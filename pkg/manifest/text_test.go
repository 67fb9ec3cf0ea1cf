package manifest

import (
	"reflect"
	"slices"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestEveryFieldSurvivesTextAndAFile(t *testing.T) {
	t.Parallel()
	for _, f := range task.Fields() {
		var want, got task.Spec
		err := SetField(f, &want, []string{f.Example})
		if texts := FieldTexts(f, &want); err != nil || !slices.Equal(texts, []string{f.Example}) {
			t.Errorf("%s: its example %q came back as %q, %v", f.Path, f.Example, texts, err)
		}
		for _, problem := range want.Validate() {
			standsAlone := f.Needs == nil && f.Path != "http.body"
			if problem.Field == f.Path && standsAlone {
				t.Errorf("the example of %s", problem)
			}
		}
		// Parse would validate, and most fields cannot stand alone.
		text, err := MarshalTask(want)
		src, fault := load(text)
		if err != nil || fault != nil {
			t.Fatal(f.Path, err, fault)
		}
		d := newDecoder(nil, src, len(text))
		d.section = task.SectionTasks
		d.value(src.documents[0], "", reflect.ValueOf(&got).Elem())
		if d.faults != nil || !got.Equal(&want) {
			t.Errorf("%s was lost from %q: %v", f.Path, text, d.faults)
		}
	}
}
