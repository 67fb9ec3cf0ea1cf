// Package secret reads references such as ${secret:NAME} and ${param:NAME}, and
// puts values in their place. It finds secrets on the node that needs them, and
// masks them in whatever comes back.
//
// Before a reference a doubled dollar sign stands for one, so $${secret:NAME}
// is the literal text ${secret:NAME}. Dollar signs elsewhere mean nothing.
package secret

import (
	"errors"
	"regexp"
	"strings"
)

// Kind says what a Piece stands for.
type Kind string

// The kinds. A task's text may hold all of them, and any other text only secrets.
const (
	Literal Kind = ""
	Secret  Kind = "secret"
	Param   Kind = "param"
	Output  Kind = "output"
	Shard   Kind = "shard"
	Slot    Kind = "slot"
)

// Piece is one reference, or the text between two.
type Piece struct {
	Kind Kind
	// Text is a literal's text, or the reference as it was written.
	Text string
	// Name is that of a secret, parameter or output.
	Name string
	// Shift and Format are a slot's, as in ${slot-1d:%F}. Either may be empty.
	Shift, Format string
}

// IsValue reports whether the piece stands for something that a run brings with it.
func (p Piece) IsValue() bool { return p.Kind != Literal && p.Kind != Secret }

// IsGiven reports whether its value comes from a person or another run, and so may be any text.
func (p Piece) IsGiven() bool { return p.Kind == Param || p.Kind == Output }

// An opening leaves alone what only a shell would write, such as ${output:-none}.
var (
	secretOpening = regexp.MustCompile(`(\$+)\{(secret):`)
	anyOpening    = regexp.MustCompile(
		`(\$+)\{(?:(secret):|(param|output):[^-=?+$]|(shard)\}|(slot)(?:\}|:[^-=?+$]| *[-+] *\d))`)
)

// forms has each kind's syntax. No error quotes the text: it may be a
// credential, pasted where a name belongs.
var forms = map[Kind]struct {
	pattern *regexp.Regexp
	fix     string
}{
	// A secret's name is also a file's name, so it has no slash and starts with no dot.
	Secret: {
		regexp.MustCompile(`^\$\{secret:(\w[\w.-]{0,127})\}`),
		"${secret:NAME} with a name of letters, digits, _, - and ., or $${secret:",
	},
	Param:  {regexp.MustCompile(`^\$\{param:(\w+)\}`), "${param:NAME}, or $${param:"},
	Output: {regexp.MustCompile(`^\$\{output:([\w.-]+)\}`), "${output:NAME}, or $${output:"},
	Shard:  {pattern: regexp.MustCompile(`^\$\{shard()\}`)},
	Slot: {
		regexp.MustCompile(`^\$\{slot((?:` + stepPattern + `){0,4})(?::(?P<format>[^}]+))?\}`),
		"${slot} or the like of ${slot-1d:%Y-%m-%d}, with a unit of s, m, h, d, w, mo or y, or $${slot",
	},
}

// MayRefer is false for nearly every text that holds no reference, and quick.
func MayRefer(text string) bool { return strings.Contains(text, "${") }

// Split cuts a task's text into literals and references.
func Split(text string) ([]Piece, error) { return split(text, anyOpening) }

func split(text string, opening *regexp.Regexp) (pieces []Piece, err error) {
	for MayRefer(text) {
		at := opening.FindStringSubmatchIndex(text)
		if at == nil {
			break
		}
		start, brace := at[2], at[3]
		dollars := brace - start
		literal := Piece{Text: text[:start+dollars/2]}
		if dollars%2 == 0 {
			literal.Text += "{"
			pieces, text = append(pieces, literal), text[brace+1:]
			continue
		}
		kind := Kind(opening.ExpandString(nil, "$2$3$4$5", text, at))
		reference, err := parse(kind, text[brace-1:])
		if err != nil {
			return nil, err
		}
		pieces, text = append(pieces, literal, reference), text[brace-1+len(reference.Text):]
	}
	return append(pieces, Piece{Text: text}), nil
}

// parse reads the reference that text starts with.
func parse(kind Kind, text string) (Piece, error) {
	form := forms[kind]
	match := form.pattern.FindStringSubmatch(text)
	if match == nil {
		return Piece{}, errors.New("malformed " + string(kind) + " reference; write " + form.fix + " for the literal text")
	}
	if kind != Slot {
		return Piece{Kind: kind, Text: match[0], Name: match[1]}, nil
	}
	format := match[form.pattern.SubexpIndex("format")]
	return Piece{Kind: kind, Text: match[0], Shift: match[1], Format: format}, checkFormat(format)
}

// References lists the well-formed references in a text that is not expanded,
// such as a command, where the rest may be a shell's own.
func References(text string) (found []Piece) {
	if !MayRefer(text) {
		return nil
	}
	for _, at := range anyOpening.FindAllStringSubmatchIndex(text, -1) {
		kind := Kind(anyOpening.ExpandString(nil, "$2$3$4$5", text, at))
		reference, err := parse(kind, text[at[3]-1:])
		if err == nil && (at[3]-at[2])%2 == 1 {
			found = append(found, reference)
		}
	}
	return found
}

// Quote returns the text that a task must hold for a run to get this one.
func Quote(text string) string {
	return anyOpening.ReplaceAllStringFunc(text, func(opening string) string {
		return opening[:strings.IndexByte(opening, '{')] + opening
	})
}

// Check reports a malformed secret reference in text.
func Check(text string) error {
	_, err := substitute(text, func(Piece) (string, error) { return "", nil })
	return err
}

// Replace puts with in the place of each secret reference, so that the text
// around them can be validated. Text that fails Check comes back as it is.
func Replace(text, with string) string {
	replaced, err := substitute(text, func(Piece) (string, error) { return with, nil })
	if err != nil {
		return text
	}
	return replaced
}

// substitute expands a text in which only secrets count as references.
func substitute(text string, lookup Lookup) (string, error) {
	if !MayRefer(text) {
		return text, nil
	}
	pieces, err := lookup.resolve(text, secretOpening)
	return join(pieces), err
}
