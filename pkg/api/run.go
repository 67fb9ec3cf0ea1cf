package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/tickrun/tickrun/pkg/task"
)

// With gives RunTask its optional body:
//
//	client.RunTaskWithResponse(ctx, "report", nil, api.With(api.RunRequest{Params: params}))
func With(request RunRequest) RequestEditorFn {
	return func(_ context.Context, req *http.Request) error {
		for name, value := range request.Params {
			if !utf8.ValidString(value) {
				return fmt.Errorf("parameter %s %w", name, task.ErrNotUTF8)
			}
		}
		body, err := json.Marshal(request)
		req.Header.Set("Content-Type", "application/json")
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		return err
	}
}
