package task

import "slices"

// OutcomeOfExit is what a command's or a ping's exit code means for the task.
func (s *Spec) OutcomeOfExit(code int) Outcome {
	if s.HTTP != nil { // its lists are of statuses
		return judge(nil, nil, code, code == 0)
	}
	return judge(s.SucceedOn, s.NoWorkOn, code, code == 0)
}

// OutcomeOfStatus is what the status of a reply means for the task.
func (s *Spec) OutcomeOfStatus(status int) Outcome {
	return judge(s.SucceedOn, s.NoWorkOn, status, status/100 == 2)
}

func judge(succeedOn, noWorkOn []int, code int, isUsualSuccess bool) Outcome {
	switch {
	case slices.Contains(noWorkOn, code):
		return NoWork
	case slices.Contains(succeedOn, code), len(succeedOn) == 0 && isUsualSuccess:
		return Succeeded
	}
	return Failed
}
