package auth_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tickrun/tickrun/pkg/auth"
)

const first, second = "first-0123456789abcdef", "second-0123456789abcdef"

func fromEnvironment(env map[string]string) (auth.Static, error) {
	return auth.FromEnvironment(func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	})
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatEachRoleAllows(t *testing.T) {
	for role, allowed := range map[auth.Role][]auth.Role{
		auth.Admin:    auth.Roles,
		auth.Operator: {auth.Operator, auth.Read, auth.Tick},
		auth.Read:     {auth.Read},
		auth.Tick:     {auth.Tick},
		"":            nil,
	} {
		for _, need := range auth.Roles {
			if got := role.Allows(need); got != slices.Contains(allowed, need) {
				t.Errorf("%q allows %s: got %v", role, need, got)
			}
		}
	}
}

func TestEnvironmentTokensHaveTheirRoles(t *testing.T) {
	tokens, err := fromEnvironment(map[string]string{
		"TICKRUN_TOKEN":           first,
		"TICKRUN_TICK_TOKEN_FILE": file(t, "\ufeff"+second+"\r\n"),
	})
	if err != nil {
		t.Fatal(err)
	}
	roles := map[string]auth.Role{first: auth.Admin, second: auth.Tick, "": "", first[:16]: "", first + "x": ""}
	for token, want := range roles {
		if got, found := tokens.Match(token); got.Role != want || found != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", token, got.Role, found, want)
		}
	}
}

func TestBadEnvironmentTokensAreRefusedWithoutBeingShown(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"TICKRUN_TOKEN is empty": {"TICKRUN_TOKEN": ""},
		"token is empty":         {"TICKRUN_READ_TOKEN_FILE": file(t, "\n")},
		"has 15 characters":      {"TICKRUN_TICK_TOKEN": first[:15]},
		"one word":               {"TICKRUN_TOKEN_FILE": file(t, first+"\n"+second)},
		"both set":               {"TICKRUN_TOKEN": first, "TICKRUN_TOKEN_FILE": file(t, second)},
		"the same token":         {"TICKRUN_TOKEN": first, "TICKRUN_TICK_TOKEN": first},
		"TICKRUN_TOKEN_FILE: ":   {"TICKRUN_TOKEN_FILE": filepath.Join(t.TempDir(), "missing")},
	} {
		_, err := fromEnvironment(env)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), first[:15]) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNodesStartingTogetherAgreeOnOneLocalToken(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tickrun", "token")
	if _, err := auth.ReadLocalToken(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before any node: got %v", err)
	}
	nodes := make([]auth.Static, 10)
	var wg sync.WaitGroup
	for i := range nodes {
		wg.Go(func() {
			var err error
			if nodes[i], err = auth.Local(path); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()

	token, err := auth.ReadLocalToken(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, tokens := range nodes {
		if match, _ := tokens.Match(token); match.Role != auth.Admin {
			t.Errorf("node %d does not take the token in the file", i)
		}
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	info, _ := os.Stat(path)
	if len(entries) != 1 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %d files and mode %v, want one of mode 0600", len(entries), info.Mode())
	}
}

func TestBindDependsOnTokenAndSecret(t *testing.T) {
	tokens, err := fromEnvironment(map[string]string{"TICKRUN_TOKEN": first, "TICKRUN_READ_TOKEN": second})
	if err != nil {
		t.Fatal(err)
	}
	if bound := tokens[0].Bind("a"); bound == tokens[1].Bind("a") || bound == tokens[0].Bind("b") {
		t.Error("two different sessions have one binding")
	}
}
