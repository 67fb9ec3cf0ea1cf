package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// storedTask is a task as it was read. A newer node may have sent fields that Task lacks.
type storedTask struct {
	*api.Task
	sent []byte
}

// withSpec returns the task as the node sent it, changed only where spec differs.
// A node ignores the fields of state in it.
func (t storedTask) withSpec(spec *task.Spec) ([]byte, error) {
	var sent, before, after any
	for from, to := range map[any]*any{new(json.RawMessage(t.sent)): &sent, &t.Spec: &before, spec: &after} {
		if err := recast(from, to); err != nil {
			return nil, err
		}
	}
	changed, err := carryOver("", sent, before, after)
	if err != nil {
		return nil, err
	}
	return json.Marshal(changed)
}

// carryOver makes in sent the change from before to after. before is as much of
// sent as this program knows.
func carryOver(name string, sent, before, after any) (any, error) {
	if reflect.DeepEqual(before, after) {
		return sent, nil
	}
	sentFields, _ := sent.(map[string]any)
	beforeFields, _ := before.(map[string]any)
	afterFields, isObject := after.(map[string]any)
	if !isObject || sentFields == nil {
		if _, isList := before.([]any); isList && !reflect.DeepEqual(sent, before) {
			return nil, fmt.Errorf("%s holds fields that this taskctl does not know; upgrade taskctl to change it", name)
		}
		return after, nil
	}
	fields := maps.Clone(sentFields)
	for key := range beforeFields {
		delete(fields, key)
	}
	for key, value := range afterFields {
		changed, err := carryOver(key, sentFields[key], beforeFields[key], value)
		if err != nil {
			return nil, err
		}
		fields[key] = changed
	}
	return fields, nil
}

// recast keeps numbers exact.
func recast(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// checkAllKnown refuses an export of which a task file would lose a part.
func checkAllKnown(export []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(export))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new(task.Definitions)); err != nil {
		return fmt.Errorf("the node is newer than this taskctl (%w); upgrade taskctl, or export with --json", err)
	}
	return nil
}
