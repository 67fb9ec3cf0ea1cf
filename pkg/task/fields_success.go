package task

import "slices"

const maxExitCode, minStatus, maxStatus = 255, 100, 599

func init() {
	withCodes := []Kind{KindCommand, KindHTTP, KindExternal}
	declare(Field{
		Path: "succeed_on", Topic: TopicFailure, Visible: true, Kinds: withCodes,
		Help:    "All the exit codes or HTTP statuses that are a success.",
		Default: "0, or any 2xx", Max: maxStatus, MaxEntries: maxExitCode + 1, Example: "200",
		check: func(v *validator, s *Spec) { v.codes("succeed_on", s, s.SucceedOn) },
	}, Field{
		Path: "no_work_on", Topic: TopicFailure, Visible: true, Kinds: withCodes,
		Help: "The exit codes or HTTP statuses that mean that there was nothing to do.",
		Max:  maxStatus, MaxEntries: maxExitCode + 1, Example: "204",
		check: checkNoWorkOn,
	})
}

func checkNoWorkOn(v *validator, s *Spec) {
	v.codes("no_work_on", s, s.NoWorkOn)
	for _, code := range s.NoWorkOn {
		if slices.Contains(s.SucceedOn, code) {
			v.add("no_work_on", "lists %d, as succeed_on does; remove it from one of the two", code)
		}
	}
}

func (v *validator) codes(path string, s *Spec, codes []int) {
	what, lowest, highest := "exit codes", 0, maxExitCode
	if s.Kind() == KindHTTP {
		what, lowest, highest = "HTTP statuses", minStatus, maxStatus
	}
	for _, code := range codes {
		if code < lowest || code > highest {
			v.add(path, "lists %d; give %s from %d to %d", code, what, lowest, highest)
		}
	}
}
