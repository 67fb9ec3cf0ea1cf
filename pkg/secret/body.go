package secret

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"mime"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	typeJSON = "application/json"
	typeForm = "application/x-www-form-urlencoded"
	typeXML  = "application/xml"
	typeText = "text/plain; charset=utf-8"
)

var (
	formStart  = regexp.MustCompile(`^[\pL\pN_.%+\[\]-]+=`)
	jsonScalar = regexp.MustCompile(`^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)
)

// Body expands a request's body, and returns it with its Content-Type: the
// declared one, or else one that fits. Values have no say in the type.
func (l Lookup) Body(text, declared string) (body, contentType string, err error) {
	if !MayRefer(text) {
		if declared == "" {
			declared = typeOf(text)
		}
		return text, declared, nil
	}
	pieces, err := l.resolve(text, anyOpening)
	if err != nil {
		return "", "", err
	}
	frame := frameOf(pieces)
	contentType = cmp.Or(declared, typeOf(frame))
	mediaType, options, _ := mime.ParseMediaType(contentType) // a faulty option still leaves the type
	switch {
	// Some endpoints take JSON under any type.
	case strings.Contains(mediaType, "json") || typeOf(frame) == typeJSON || strings.HasPrefix(frame, `{"`):
		err = escapeJSON(pieces)
	case mediaType == typeForm:
		escapeEach(pieces, url.QueryEscape)
	case strings.HasSuffix(mediaType, "xml"):
		escapeEach(pieces, escapeXML)
	case options["boundary"] != "":
		err = refuseBoundary(pieces, options["boundary"])
	}
	return join(pieces), contentType, err
}

// frameOf is the body with a number for each value, which fits in quotes and outside.
func frameOf(pieces []resolved) string {
	frame := slices.Clone(pieces)
	escapeEach(frame, func(string) string { return "1" })
	return join(frame)
}

func typeOf(body string) string {
	body = strings.TrimSpace(body)
	switch {
	case (strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")) && json.Valid([]byte(body)):
		return typeJSON
	case strings.HasPrefix(body, "<") && strings.HasSuffix(body, ">"):
		return typeXML
	case formStart.MatchString(body) && !strings.Contains(body, "\n"):
		return typeForm
	}
	return typeText
}

func escapeEach(pieces []resolved, escape func(string) string) {
	for i, piece := range pieces {
		if piece.IsValue() {
			pieces[i].value = escape(piece.value)
		}
	}
}

func escapeXML(value string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(value)) // a Builder never fails
	return escaped.String()
}

func escapeJSON(pieces []resolved) error {
	var at jsonPlace
	for i, piece := range pieces {
		switch {
		case !piece.IsValue():
			at.pass(piece.value)
		case at.afterBackslash:
			return fmt.Errorf(`%s follows a backslash in JSON; write \\ for one`, piece.Text)
		case at.inString:
			quoted, _ := json.Marshal(piece.value) // a string always encodes
			pieces[i].value = string(quoted[1 : len(quoted)-1])
		case !jsonScalar.MatchString(piece.value):
			return fmt.Errorf("%s stands outside quotes in JSON, so it must be a number, true, false or null", piece.Text)
		}
	}
	return nil
}

// jsonPlace is where a reader of JSON stands.
type jsonPlace struct{ inString, afterBackslash bool }

func (at *jsonPlace) pass(text string) {
	for _, c := range []byte(text) {
		if c == '"' && !at.afterBackslash {
			at.inString = !at.inString
		}
		at.afterBackslash = c == '\\' && !at.afterBackslash
	}
}

func refuseBoundary(pieces []resolved, boundary string) error {
	for _, piece := range pieces {
		if piece.IsValue() && strings.Contains(piece.value, "--"+boundary) {
			return fmt.Errorf("%s holds the boundary between the body's parts", piece.Text)
		}
	}
	return nil
}
