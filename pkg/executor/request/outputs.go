package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tickrun/tickrun/pkg/executor"
)

// recordReply keeps a reply as the run's output, and its fields as the run's outputs.
func recordReply(job *executor.Job, reply io.Reader) error {
	if job.Outputs == nil {
		return job.Output.Record(reply, job.Secrets)
	}
	var head bytes.Buffer
	copied := io.TeeReader(io.LimitReader(reply, executor.MaxOutputsSource+1), &head)
	if err := job.Output.Record(io.MultiReader(copied, reply), job.Secrets); err != nil {
		return err
	}
	if err := readOutputs(job.Outputs, head.Bytes()); err != nil {
		job.Outputs.Unreadable(err)
	}
	return nil
}

// readOutputs takes a string's text, no null, and any other field as JSON.
func readOutputs(outputs *executor.Outputs, reply []byte) error {
	if len(reply) > executor.MaxOutputsSource {
		return fmt.Errorf("the reply is larger than %d MiB, so no outputs were read from it", executor.MaxOutputsSource>>20)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(bytes.TrimPrefix(reply, []byte("\uFEFF")), &fields) != nil {
		return errors.New("the reply is not a JSON object, so it has none of the task's outputs")
	}
	for name, field := range fields {
		var text *string
		if json.Unmarshal(field, &text) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, field) // it was read as JSON above
			text = new(compact.String())
		}
		if text != nil {
			outputs.Set(name, *text)
		}
	}
	return nil
}
