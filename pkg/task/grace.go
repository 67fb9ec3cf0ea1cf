package task

// GraceLeases is the longest default grace, in leases.
const GraceLeases = 10

// GraceRule is what a run's grace takes from its task's definition.
type GraceRule struct {
	Fixed *Duration `json:"fixed,omitempty"` // outage_grace
	// Schedule is set if the run skips the slots that it outlasts.
	Schedule string        `json:"schedule,omitempty"`
	Timezone string        `json:"timezone,omitempty"`
	Calendar *KeptCalendar `json:"calendar,omitempty"`
}

// GraceEnd is when the run in progress may be taken for lost, unless its lease
// is renewed. The holder and the sweeper each work it out alone, so it rests
// only on what was true at the claim, and a renewal never brings it nearer.
func (t *Task) GraceEnd(lease Lease) Time {
	if lease.Length == 0 {
		return lease.ExpiresAt
	}
	var end Time
	if rule := t.graceRule(); rule.Fixed != nil {
		end = lease.ExpiresAt.Add(rule.Fixed.Std())
	} else {
		end = min(lease.ExpiresAt.Add(GraceLeases*lease.Length), t.nextDue(rule, lease.RenewedAt()))
	}
	return max(lease.ExpiresAt, min(end, t.State.Current.Deadline))
}

// nextDue is when the task is next due, if its run was still going at aliveAt.
func (t *Task) nextDue(rule GraceRule, aliveAt Time) Time {
	f := t.State.Current
	if f.NextDue == 0 {
		return Never
	}
	// A slot that was waiting before the run began is not one that it outlasts.
	if f.NextDue > aliveAt || f.NextDue <= f.StartedAt || rule.Schedule == "" {
		return f.NextDue
	}
	s, err := rule.Calendar.slots(rule.Schedule, rule.Timezone)
	if err != nil {
		return Never // the holder could read it, and may be waiting that long
	}
	if slot := s.next(aliveAt); slot != 0 {
		return slot
	}
	return Never
}

func (t *Task) graceRule() GraceRule {
	f := t.State.Current
	if f.Grace != nil {
		return *f.Grace
	}
	rule := GraceRule{Fixed: t.Spec.OutageGrace}
	if f.Cause == BySchedule && !t.waitsForRun() {
		rule.Schedule, rule.Timezone = t.Spec.Schedule, t.Spec.Timezone
		rule.Calendar = t.keepCalendar(f.StartedAt, f.Deadline)
	}
	return rule
}

// keepGrace comes before an edit, of which a node that is cut off never hears.
func (t *Task) keepGrace() {
	if f := t.State.Current; f != nil {
		f.Grace = new(t.graceRule())
	}
}

// expectedAgain is when a task that has just been claimed is next due, or zero.
func (t *Task) expectedAgain(now Time) Time {
	due := t.slotDueAt()
	if period := t.State.ParentPeriod; period > 0 {
		due = min(due, now.Add(period.Std()))
	}
	if due == Never {
		return 0
	}
	return due
}
