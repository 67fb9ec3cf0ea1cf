package importer

import (
	"errors"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These bound the work on one command. A chain of && is as deep as it is long.
const (
	maxSyntaxDepth = 1000
	maxParserDepth = 3000 // stack frames
	maxShellDepth  = 8
)

var errTooDeep = errors.New("the command is nested too deeply; move it into a script")

// A shallowReader fails when it is called from too deep a stack. The parser sets its recursion
// no limit and reads a kilobyte at a time, so this stops it early whatever the syntax.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(buffer []byte) (int, error) {
	if _, _, _, deeper := runtime.Caller(maxParserDepth); deeper {
		return 0, errTooDeep
	}
	return r.Reader.Read(buffer)
}

// A script is a parsed shell command. Nothing of it is ever run or expanded.
type script struct {
	statements []*syntax.Stmt
	calls      map[*syntax.CallExpr]*call // of these statements, and not of the scripts inside them
	all        []*call                    // the same, in their order
}

// A call is a simple command, seen through the wrappers before it, such as nice or flock.
type call struct {
	program string   // without its folder; "" for a mere assignment
	args    []string // unquoted
	script  *script  // what it gives to a shell, as with sh -c
	remote  bool     // the script runs in a container or on another host
	wrapping
}

// parseScript reads a command. Bash's grammar covers that of sh.
func parseScript(text string, shellDepth int) (*script, error) {
	if shellDepth > maxShellDepth {
		return nil, errTooDeep
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(shallowReader{strings.NewReader(text)}, "")
	if err != nil {
		return nil, err
	}
	s := &script{statements: file.Stmts, calls: map[*syntax.CallExpr]*call{}}
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
			return true
		case err != nil:
			return false
		case depth == maxSyntaxDepth:
			err = errTooDeep
			return false
		}
		if expr, ok := node.(*syntax.CallExpr); ok {
			var c *call
			c, err = readCall(expr, shellDepth)
			s.calls[expr] = c
			s.all = append(s.all, c)
		}
		depth++
		return true
	})
	return s, err
}

func readCall(expr *syntax.CallExpr, shellDepth int) (*call, error) {
	words := make([]string, len(expr.Args))
	for i, word := range expr.Args {
		words[i] = unquoted(word.Parts, false)
	}
	c := &call{}
	words = c.unwrap(words)
	if len(words) == 0 {
		return c, nil
	}
	c.program, c.args = path.Base(words[0]), words[1:]
	text, remote := innerScript(c.program, c.args)
	if text == "" {
		return c, nil
	}
	inner, err := parseScript(text, shellDepth+1)
	if errors.Is(err, errTooDeep) {
		return c, err
	}
	// What does not parse here may once its variables are filled in.
	if err == nil {
		c.script, c.remote = inner, remote
	}
	return c, nil
}

// unquoted returns a word as its program gets it, with ${_} for each expansion.
func unquoted(parts []syntax.WordPart, inQuotes bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value, inQuotes))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoted(part.Parts, true))
		default:
			text.WriteString("${_}")
		}
	}
	return text.String()
}

func unescape(text string, inQuotes bool) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		escapes := text[i] == '\\' && i+1 < len(text)
		if escapes && (!inQuotes || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// find returns the first call that passes the test, here or in a script inside, or nil.
func (s *script) find(test func(*call) bool) *call {
	for _, c := range s.all {
		if test(c) {
			return c
		}
		if c.script == nil {
			continue
		}
		if inner := c.script.find(test); inner != nil {
			return inner
		}
	}
	return nil
}

// contains reports whether a node of the script's own statements passes the test.
func (s *script) contains(test func(syntax.Node) bool) (found bool) {
	syntax.Walk(&syntax.File{Stmts: s.statements}, func(node syntax.Node) bool {
		found = found || node != nil && test(node)
		return !found
	})
	return found
}

// hasOption reports whether the call has a short option, alone or among others, or one of the long ones.
func (c *call) hasOption(short rune, long ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return isShortOptions(arg) && strings.ContainsRune(arg, short) || slices.Contains(long, arg)
	})
}

func isShortOptions(word string) bool { return len(word) > 1 && word[0] == '-' && word[1] != '-' }
