package main_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

func TestImportsOnlyGoDownTheTable(t *testing.T) {
	t.Parallel()
	const module = "github.com/tickrun/tickrun"
	rows := map[string]int{}
	for row, cell := range matches("(?m)^\\| (`[^|]+)\\|", manual(t, "architecture")) {
		for _, name := range matches("`([^`]+)`", cell) {
			rows[name] = row + 1
		}
	}
	// A package's subfolders are its own.
	owner := func(folder string) string {
		parts := strings.Split(folder, "/")
		return path.Join(parts[:min(len(parts), 2)]...)
	}
	forTests := func(folder string) bool { return owner(folder) == "pkg/testkit" || strings.HasSuffix(folder, "test") }

	unseen := map[string]bool{}
	for name := range rows {
		unseen[name] = true
	}
	tops, err := fs.Glob(os.DirFS("../.."), "*.go")
	check(t, err)
	for _, top := range append(tops, "cmd", "pkg") {
		check(t, fs.WalkDir(os.DirFS("../.."), top, func(name string, _ fs.DirEntry, err error) error {
			from := path.Dir(name)
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || forTests(from) {
				return err
			}
			unseen[owner(from)] = false
			if rows[owner(from)] == 0 {
				t.Errorf("%s is in no row of docs/architecture.md", name)
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				rest, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
				to := path.Join(".", rest)
				if ours && (forTests(to) || owner(to) != owner(from) && rows[owner(to)] <= rows[owner(from)]) {
					t.Errorf("%s imports %s, which is not below it in docs/architecture.md", name, to)
				}
			}
			return nil
		}))
	}
	for name, missing := range unseen {
		if missing {
			t.Errorf("docs/architecture.md lists %s, which has no code", name)
		}
	}
}
