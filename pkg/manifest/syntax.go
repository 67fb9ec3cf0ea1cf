package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDepth bounds nesting and chains of merges. A task file needs 5 levels.
const maxDepth = 32

// maxItems bounds lines and commas, and so the values that the parser would hold
// in memory, at some 400 bytes each. 100,000 tasks need half as many.
const maxItems = 3_000_000

// source is a file whose syntax has been read.
type source struct {
	documents []*yaml.Node // their roots; never empty
	// YAML stops at its first error, and the commonest is a schedule without
	// quotes. Those are quoted in a second attempt, so that all of them and
	// the file's other faults are told at once.
	fixedLines map[int]bool
	fixedFault *Fault // the first attempt's
}

var unquotedSchedule = regexp.MustCompile(`(?i)^([ -]*schedule: +)((?:@|\*[ \t/,])[^#"\\\r\n]*)`)

// readText returns a file's content in UTF-8.
func readText(data []byte) ([]byte, *Fault) {
	if len(data) > MaxFileSize {
		return nil, fileFault(0, "the file is larger than %d MiB; split it", MaxFileSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fileFault(0, "the file is not text (%v); save it as UTF-8", err)
	}
	if max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte(","))) > maxItems {
		return nil, fileFault(0, "the file has more than %d lines or commas; split it", maxItems)
	}
	return text, nil
}

func load(text []byte) (src source, fault *Fault) {
	if json.Valid(text) && utf8.Valid(text) {
		src.documents, fault = loadJSON(text)
	} else if src.documents, fault = loadYAML(text); fault != nil {
		if fixed, lines := quoteSchedules(text); lines[fault.Line] {
			src.fixedLines, src.fixedFault = lines, fault
			src.documents, fault = loadYAML(fixed)
		}
	}
	if fault == nil && len(src.documents) == 0 {
		fault = fileFault(0, `the file is empty; write "tasks: []" if there should be no tasks`)
	}
	return src, fault
}

func quoteSchedules(text []byte) (fixed []byte, lines map[int]bool) {
	lines = map[int]bool{}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if unquotedSchedule.Match(line) {
			line, lines[number] = unquotedSchedule.ReplaceAll(line, []byte(`$1"$2" `)), true
		}
		fixed = append(fixed, line...)
	}
	return fixed, lines
}

func loadYAML(text []byte) ([]*yaml.Node, *Fault) {
	limits := loaderlimits.New(loaderlimits.DepthValue(maxDepth))
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(limits))
	var roots []*yaml.Node
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil && !isUnset(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, syntaxFault(text, syntax)
	}
	if !errors.Is(err, io.EOF) {
		return nil, fileFault(0, "%v", err)
	}
	return roots, nil
}

const quoteFix = "put the whole value in quotes, or below a | on lines of its own"

// syntaxFault puts the parser's complaint in terms of what to type. It quotes
// nothing from the line, which may hold a password.
func syntaxFault(text []byte, err *yaml.LoadError) *Fault {
	if err.Stage == yaml.ReaderStage {
		line := 1 + bytes.Count(text[:min(err.Mark.Index, len(text))], []byte("\n"))
		return fileFault(line, "%s; save the file as UTF-8, and write control characters as escapes in double quotes",
			err.Message)
	}
	// The parser may notice these only some lines later.
	if number := firstMatch(text, oddSpace, err.Mark.Line); number > 0 {
		return fileFault(number,
			"a no-break or wide space stands before or after the field's name; retype it as a plain space")
	}
	if number := firstMatch(text, slashComment, err.Mark.Line); number > 0 {
		return fileFault(number, "// does not start a comment in YAML or JSON; remove the line, or start it with #")
	}
	says := func(words string) bool { return strings.Contains(err.Message, words) }
	line := lineAt(text, err.Mark.Line)
	indentation := line[:len(line)-len(bytes.TrimLeft(line, " \t-"))]
	switch {
	case says("depth"):
		return fileFault(err.Mark.Line, tooDeep, maxDepth)
	case bytes.ContainsRune(indentation, '\t') || says("tab character"):
		return fileFault(err.Mark.Line, "YAML cannot be indented with tabs; use spaces")
	case bytes.HasPrefix(line, []byte("```")):
		return fileFault(err.Mark.Line, "this is a Markdown code fence; remove the lines that start with ```")
	case says("unknown anchor") || err.ContextMsg == "while scanning an alias":
		return fileFault(err.Mark.Line, `a value that starts with * refers to an anchor, `+
			`and none of that name comes before it; put text in quotes, as in "*/5 * * * *"`)
	case says("cannot start any token"):
		return fileFault(err.Mark.Line, `a value that starts with @, %% or a backtick needs quotes, as in "@every 5s"`)
	case says("unknown escape") || says("hexadecimal") || says("escape code"):
		return fileFault(err.Mark.Line, `a backslash in double quotes starts an escape; double it, or use single quotes`)
	case err.ContextMsg == "while scanning a quoted scalar":
		return fileFault(err.ContextMark.Line, "the quote that opens here is not closed; close it")
	case says("mapping values are not allowed"):
		return fileFault(err.Mark.Line, `unexpected ": "; line this field up with the others `+
			`and check the line above for its ": ", or, if the colon is part of a value, %s`, quoteFix)
	case says("could not find expected ':'"):
		return fileFault(err.ContextMark.Line, `expected "field: value"; add the colon and a space after it, `+
			`or indent the line if it continues a value`)
	case strings.Contains(err.ContextMsg, "flow"):
		return fileFault(err.Mark.Line, "%s in the brackets that open on line %d; "+
			"check their commas and that they close or, if they are text, %s",
			err.Message, err.ContextMark.Line, quoteFix)
	}
	return fileFault(err.Mark.Line, "not valid YAML (%s); check the indentation "+
		"and, if a value starts with a quote or another sign, %s", err.Message, quoteFix)
}

const tooDeep = "nested more than %d levels deep; a task file needs 5, so look for unclosed brackets"

var (
	oddSpace     = regexp.MustCompile(`^[ -]*(\w+:)?[\x{a0}\x{3000}]`)
	slashComment = regexp.MustCompile(`^\s*//`)
)

// firstMatch returns the number of the first line that matches among the last
// few up to the given one, or 0.
func firstMatch(text []byte, pattern *regexp.Regexp, last int) int {
	for number := last - 3; number <= last; number++ {
		if pattern.Match(lineAt(text, number)) {
			return number
		}
	}
	return 0
}

func lineAt(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return line
		}
	}
	return nil
}
