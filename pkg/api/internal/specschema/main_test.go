package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheSchemaIsUpToDate(t *testing.T) {
	document, err := os.ReadFile("../../../../openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want, err := rewrite(string(document))
	if diff := cmp.Diff(want, string(document)); err != nil || diff != "" {
		t.Errorf("run make generate: %v\n%s", err, diff)
	}
}
