package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Awaited is a parent's slot that a child waits for.
type Awaited struct {
	Parent string `json:"parent"`
	Slot   Time   `json:"slot"`
	// For is the child's own slot.
	For Time `json:"for"`
	// By is when the parent should have ended it at the latest.
	By Time `json:"by"`
}

// await describes a wait for a parent, whose first slot still to come is next.
func (t *Task) await(p *Parent, own, slot, next Time) Awaited {
	next = cmp.Or(next, slot)
	by := max(next, p.HeardAt).Add(p.Patience.Std())
	if p.HeardAt < next && next < p.RestsUntil {
		by = next // it will not even start
	}
	return Awaited{Parent: p.Name, Slot: slot, For: own, By: by}
}

// unsettled lists the parents, but for the frequent ones, that have yet to end a slot of the task.
func (t *Task) unsettled(own Time) (awaited []Awaited) {
	for _, p := range t.State.Upstream.after() {
		if slot := t.slotFor(p, own); p.Role != roleLatest && !p.hasEnded(slot) {
			awaited = append(awaited, t.await(p, own, slot, slot))
		}
	}
	return awaited
}

// expect notes what the task waits for, so that nobody needs its parents to tell.
func (t *Task) expect(now Time) {
	const named = 3
	u := t.State.Upstream
	u.Awaited = nil
	for _, join := range u.Joins {
		if len(u.Awaited) == 0 {
			u.Awaited = join.awaited
		}
	}
	if lead := u.lead(); lead != nil {
		next := t.slotsOf(lead).next(max(lead.Settled, min(t.PausedUntil(), now.Add(longestDuration))-1))
		if len(u.Awaited) == 0 && next != 0 {
			u.Awaited = t.unsettled(next)
		}
		u.Delay = t.delay(next)
	}
	slices.SortStableFunc(u.Awaited, func(a, b Awaited) int { return cmp.Compare(a.By, b.By) })
	u.Awaited = u.Awaited[:min(len(u.Awaited), named)]
	if t.OverdueBy(now) == 0 {
		t.State.OverdueTold = false
	}
}

// delay is how long after one of the task's slots its parents may take.
func (t *Task) delay(slot Time) Duration {
	var paired, frequent Duration
	for _, p := range t.State.Upstream.after() {
		if p.Role == roleLatest {
			frequent = max(frequent, p.Patience)
		} else {
			paired = max(paired, Duration(t.slotFor(p, slot).Sub(slot))+p.Patience)
		}
	}
	return paired + frequent
}

// ParentsDueAt is when the parents should have come for a task that waits for
// nothing else, or Never.
func (t *Task) ParentsDueAt() Time {
	s := &t.State
	if s.Upstream == nil || len(s.Upstream.Awaited) == 0 || s.Current != nil || s.PartsRunning > 0 {
		return Never
	}
	if t.Deleted || t.isFull() || t.DueAt() != Never {
		return Never
	}
	return max(s.Upstream.Awaited[0].By, t.restsUntil())
}

// whyParents says which parents a chained task waits for.
func (t *Task) whyParents(now Time) string {
	u := t.State.Upstream
	var sentences []string
	if latest := t.State.Latest; latest != nil && latest.Outcome == "" && latest.Error != "" {
		sentences = append(sentences, fmt.Sprintf("Slot %s did not run, as %s.", t.slotText(latest.Slot), latest.Error))
	}
	var unused []string
	for _, p := range u.after() {
		if p.Role == roleUnused && p.Unused == nil {
			unused = append(unused, p.Name)
		}
	}
	switch {
	case len(u.Awaited) > 0:
		sentences = append(sentences, t.whyAwaited(now))
	case len(unused) > 0:
		sentences = append(sentences, "It is waiting for "+strings.Join(unused, " and ")+" to succeed.")
	case len(t.Spec.AfterFailure) > 0:
		sentences = append(sentences, "It is waiting for "+strings.Join(t.Spec.AfterFailure, " or ")+" to fail.")
	case u.lead() != nil:
		sentences = append(sentences, fmt.Sprintf("Its parent %s has no slot left.", u.lead().Name))
	default:
		sentences = append(sentences, "It is waiting for its parents to succeed again.")
	}
	return strings.Join(sentences, " ")
}

func (t *Task) whyAwaited(now Time) string {
	u := t.State.Upstream
	first := u.Awaited[0]
	var names []string
	for _, awaited := range u.Awaited {
		if awaited.Slot == first.Slot {
			names = append(names, awaited.Parent)
		}
	}
	why := fmt.Sprintf("It is waiting for %s to succeed for slot %s.",
		strings.Join(names, " and "), t.slotText(first.Slot))
	parent := u.find(func(p *Parent) bool { return p.Name == first.Parent })
	switch {
	case parent != nil && parent.RestsUntil > max(now, first.Slot):
		return fmt.Sprintf("%s But %s is paused or disabled.", why, first.Parent)
	case t.OverdueBy(now) > 0:
		return fmt.Sprintf("%s That should have ended %s ago; see why %s has not run it, or run it with --slot.",
			why, roughly(now.Sub(first.By)), first.Parent)
	}
	return why
}

// slotText is a slot as a person reads it, and as --slot takes it.
func (t *Task) slotText(slot Time) string { return slot.Std().In(t.Zone()).Format(time.RFC3339) }
