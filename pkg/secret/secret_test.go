package secret

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	source := NewSource([]string{"TICKRUN_SECRET_A=x=1", "TICKRUN_SECRET_LOOP=${secret:A}"}, "")
	for text, want := range map[string]string{
		"$$ ${HOME} {secret:A}":     "$$ ${HOME} {secret:A}",
		"<${secret:A}${secret:A}>":  "<x=1x=1>",
		"$${secret:A} $${secret:!}": "${secret:A} ${secret:!}",
		"$$${secret:A}":             "$x=1",
		"$$$${secret:A}":            "$${secret:A}",
		"${secret:LOOP}":            "${secret:A}",
	} {
		if got, err := source.Resolver().Expand(text); got != want || err != nil {
			t.Errorf("Expand(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestMalformedReferences(t *testing.T) {
	for _, text := range []string{
		"${secret:", "${secret:}", "${secret:A", "${secret: A}", "${secret:../x}", "${secret:a/b}", "${secret:..}",
	} {
		if Check(text) == nil || Replace(text, "x") != text {
			t.Errorf("%q passed as a reference", text)
		}
	}
	if got := Replace("https://${secret:db-host.1}/a", "x"); got != "https://x/a" {
		t.Errorf("Replace gave %q", got)
	}
}

func TestFilesAreReadAtEachUse(t *testing.T) {
	dir := t.TempDir()
	source := NewSource([]string{"TICKRUN_SECRET_BOTH=env"}, dir)
	for _, c := range []struct{ name, content, want, problem string }{
		{"KEY", "one\n", "one", ""},
		{"KEY", "\uFEFFtwo\r\n", "two", ""},
		{"BOTH", "file", "env", ""},
		{"KEY", "\n", "", "secret KEY is missing or empty"},
		{"KEY", strings.Repeat("x", maxFileSize+1), "", "larger than 64 KiB"},
	} {
		if err := os.WriteFile(filepath.Join(dir, c.name), []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := source.Resolver().Expand("${secret:" + c.name + "}")
		if got != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("file %.10q: got %q, %v; want %q, %q", c.content, got, err, c.want, c.problem)
		}
	}
}

func TestMissingSecretFailsByName(t *testing.T) {
	for _, source := range []*Source{nil, NewSource([]string{"KEY=1"}, t.TempDir())} {
		_, err := source.Resolver().Expand("${secret:KEY}")
		if err == nil || !strings.Contains(err.Error(), "TICKRUN_SECRET_KEY") {
			t.Errorf("got %v, want an error that names the setting", err)
		}
	}
}

func TestMaskKnowsEscapedSpellings(t *testing.T) {
	r := NewSource([]string{`TICKRUN_SECRET_A=p w/"<é`, "TICKRUN_SECRET_B=unused"}, "").Resolver()
	if _, err := r.Expand("${secret:A}"); err != nil {
		t.Fatal(err)
	}
	for _, shown := range []string{
		`p w/"<é`, `p+w%2F%22%3C%C3%A9`, `p%20w%2F%22%3C%C3%A9`, `p%20w/%22%3C%C3%A9`,
		`p w/\"<é`, `p w/\"\u003cé`, `p w\/\"<é`,
	} {
		if got := r.Mask("unused " + shown + "."); got != "unused ***." {
			t.Errorf("%s was masked as %q", shown, got)
		}
	}
}

func TestOverlappingValuesLeaveNoPart(t *testing.T) {
	var r Resolver
	r.Hide("abcd")
	r.Hide("cdef")
	if got := r.Mask("-abcdef-abcdabcd"); got != "-***-******" {
		t.Errorf("got %q", got)
	}
}

func TestWriterMasksAcrossChunkEdges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(most int) string {
		letters := make([]byte, 1+random.IntN(most))
		for i := range letters {
			letters[i] = "abc"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 3000 {
		var r Resolver
		first, second, text := word(6), word(4), word(60)
		r.Hide(first)
		r.Hide(second)
		var out strings.Builder
		w := r.Writer(&out)
		for rest := text; rest != ""; {
			n, _ := w.Write([]byte(rest[:1+random.IntN(min(len(rest), 7))]))
			rest = rest[n:]
		}
		_ = w.Close()
		if got := out.String(); got != r.Mask(text) || strings.Contains(got, first) || strings.Contains(got, second) {
			t.Fatalf("hiding %q and %q in %q gave %q, and whole %q", first, second, text, got, r.Mask(text))
		}
	}
}

func FuzzEscapedTextIsLiteral(f *testing.F) {
	const opening = "${secret:"
	f.Add("a${secret:B}c${secret:")
	f.Fuzz(func(t *testing.T, text string) {
		if Check(text) != nil && Replace(text, "x") != text {
			t.Fatalf("malformed %q was changed", text)
		}
		if strings.Contains(text, "$"+opening) {
			return
		}
		if got := Replace(strings.ReplaceAll(text, opening, "$"+opening), "x"); got != text {
			t.Fatalf("escaped %q came back as %q", text, got)
		}
	})
}
