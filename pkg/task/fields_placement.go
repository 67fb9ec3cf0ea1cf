package task

import (
	"errors"
	"strings"
)

const maxLabelValueSize = 300 // bytes; a host name and a port

func init() {
	declare(Field{
		Path: "runs_on", Topic: TopicPlacement, Visible: true,
		Help:    "Labels that a node must have.",
		MaxSize: maxLabelValueSize, MaxEntries: MaxLabels, Commas: true, Example: "region=eu",
		checkKey: (*validator).labelName, checkText: (*validator).labelValue,
		check: func(v *validator, s *Spec) { v.labelCount("runs_on", s.RunsOn) },
	}, Field{
		Path: "group", Topic: TopicPlacement, Visible: true,
		Help:  "The tasks of a group share a limit on runs at once.",
		Style: StyleName, Example: "reports",
	})
}

// ValidateLabels checks a node's labels. The label "node" counts towards
// MaxLabels whether or not it is among them yet.
func ValidateLabels(labels map[string]string) error {
	var v validator
	v.labelCount("labels", labels)
	v.textMap(&Field{Path: "labels", checkKey: (*validator).labelName, checkText: (*validator).labelValue}, labels)
	errs := make([]error, len(v.problems))
	for i, p := range v.problems {
		errs[i] = errors.New(p.String())
	}
	return errors.Join(errs...)
}

func (v *validator) labelCount(path string, labels map[string]string) {
	others := len(labels)
	if _, ok := labels["node"]; ok {
		others--
	}
	if others >= MaxLabels {
		v.add(path, "has %d labels besides node; keep at most %d", others, MaxLabels-1)
	}
}

func (v *validator) labelName(path, name string) bool {
	if name == "" || len(name) > MaxShortNameLength || wordPrefix(name, "_-./") != name {
		v.add(path, "%s cannot name a label; use up to %d ASCII letters, digits and _ - . /",
			Quote(name), MaxShortNameLength)
		return false
	}
	return true
}

func (v *validator) labelValue(path, value string) bool {
	if !v.line(path, value, maxLabelValueSize) {
		return false
	}
	if value == "" || value != strings.TrimSpace(value) || strings.ContainsAny(value, ",=") {
		v.add(path, "cannot be %q; give one value, with no comma, equals sign or space around it", value)
		return false
	}
	return true
}
