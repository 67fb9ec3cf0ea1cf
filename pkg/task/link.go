package task

import (
	"cmp"
	"fmt"
	"slices"
)

// Upstream is what a chained task knows of its parents.
type Upstream struct {
	Parents []Parent `json:"parents"`
	Zone    string   `json:"zone,omitempty"`
	// Joins are the slots for which some parents have come, and others not yet.
	Joins []Join `json:"joins,omitempty"`

	// Each slot up to Counted is a join, a start or counted, and so are those in Opened.
	Counted Time   `json:"counted,omitempty"`
	Opened  []Time `json:"opened,omitempty"`
	// Timing, a hash of the schedule, and Uncounted, its first slot after Counted,
	// show when an edit has changed the slots.
	Timing    int64 `json:"timing,omitempty"`
	Uncounted Time  `json:"uncounted,omitempty"`

	// Basis is that of the latest slot whose parents all succeeded.
	Basis *Basis `json:"basis,omitempty"`
	// Started holds a hash of each of a join's latest bases, so that none runs twice.
	Started []int64 `json:"started,omitempty"`

	// Awaited lists the first few parents that the next start waits for.
	Awaited []Awaited `json:"awaited,omitempty"`
	// Delay is how long after a slot the parents may take.
	Delay Duration `json:"delay,omitempty"`
}

// Role says which of a parent's runs a child stands on.
type Role string

// The roles.
const (
	roleLead    Role = "lead"    // each of its slots is one of the child's
	roleNearest Role = "nearest" // its slot nearest to the lead's
	roleLatest  Role = "latest"  // its latest slot, when the others are done
	roleUnused  Role = "unused"  // any success since the child last started
	roleFailure Role = "failure" // it is only in after_failure
)

// Parent is a parent, as its child last heard of it.
type Parent struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Source is the id of the task whose slots the parent runs, which may be its own.
	Source int64 `json:"source"`

	HeardAt  Time     `json:"heard_at"`
	Settled  Time     `json:"settled"`
	Patience Duration `json:"patience"`
	// RestsUntil is the end of its pause, and Never if it is disabled.
	RestsUntil Time `json:"rests_until,omitempty"`

	// Results are those that a join may still need, by slot.
	Results []SlotResult `json:"results,omitempty"`
	// Unused is its latest success that belongs to no slot of the child.
	Unused *SlotResult `json:"unused,omitempty"`
}

func (u *Upstream) find(matches func(*Parent) bool) *Parent {
	if u == nil {
		return nil
	}
	for i := range u.Parents {
		if matches(&u.Parents[i]) {
			return &u.Parents[i]
		}
	}
	return nil
}

// lead returns the parent whose slots the task takes, or nil if it has none.
func (u *Upstream) lead() *Parent { return u.find(func(p *Parent) bool { return p.Role == roleLead }) }

// after lists the parents that have to succeed.
func (u *Upstream) after() (parents []*Parent) {
	for i := range u.Parents {
		if u.Parents[i].Role != roleFailure {
			parents = append(parents, &u.Parents[i])
		}
	}
	return parents
}

// leading is the lead or, failing that, the first parent without slots, or nil.
func (u *Upstream) leading() *Parent {
	return u.find(func(p *Parent) bool { return p.Role == roleLead || p.Role == roleUnused })
}

// Source is the id of the task whose slots this one runs.
func (t *Task) Source() int64 {
	if leading := t.State.Upstream.leading(); leading != nil && t.Spec.Schedule == "" {
		return leading.Source
	}
	return t.ID
}

// Link works out how the task follows its parents, which must be linked already.
// It is needed after each change to the definition of the task or of an ancestor.
func (t *Task) Link(now Time, parents []*Task) {
	s := &t.State
	if len(parents) == 0 {
		s.Upstream, s.ParentPeriod = nil, 0
		return
	}
	u := cmp.Or(s.Upstream, new(Upstream))
	isNew := u.Timing == 0
	var linked []Parent
	for _, parent := range parents {
		p := Parent{Settled: parent.settled(now), HeardAt: now}
		if known := u.find(func(p *Parent) bool { return p.ID == parent.ID }); known != nil {
			p = *known
		}
		p.ID, p.Name, p.Source = parent.ID, parent.Spec.Name, parent.Source()
		p.Patience, p.RestsUntil = parent.patience(), parent.restsUntil()
		p.Role = roleFailure
		if slices.Contains(t.Spec.After, p.Name) {
			p.Role = roleUnused
		}
		linked = append(linked, p)
	}
	u.Parents, s.Upstream = linked, u
	if t.Spec.Schedule == "" {
		t.assignRoles(now)
	}

	u.Zone = ""
	for i, parent := range parents {
		if u.Parents[i].Role == roleLead {
			u.Zone = parent.ZoneName()
			break
		}
		u.Zone = cmp.Or(u.Zone, parent.ZoneName())
	}
	if isNew {
		t.joinSlotUnderWay()
	}
	t.Decide(now)
}

func (t *Task) restsUntil() Time {
	if !t.Spec.IsEnabled() {
		return Never
	}
	return t.PausedUntil()
}

// assignRoles goes by the schedules alone, so that no event can shift the pairing.
func (t *Task) assignRoles(now Time) {
	after := t.State.Upstream.after()
	var scheduled []*Parent
	for _, p := range after {
		if t.slotsOf(p).schedule != nil {
			p.Role = roleLatest
			scheduled = append(scheduled, p)
		}
	}
	if len(scheduled) < len(after) || len(after) == 0 {
		return // a parent without slots is the rarest
	}
	lead := scheduled[0]
	if len(scheduled) > 1 {
		lead = t.pairByPace(now, scheduled)
	}
	lead.Role = roleLead
}

// pairByPace returns the rarest parent, and marks those that come less than twice as often.
func (t *Task) pairByPace(now Time, parents []*Parent) (lead *Parent) {
	const fourYears = 1461 * day
	today := now.Std().Truncate(day)
	counts := map[int64]int64{}
	for _, p := range parents {
		if _, counted := counts[p.Source]; !counted {
			counts[p.Source] = t.slotsOf(p).schedule.Count(today, today.Add(fourYears))
		}
		if lead == nil || counts[p.Source] < counts[lead.Source] {
			lead = p
		}
	}
	rarest := counts[lead.Source]
	lead = nil
	for _, p := range parents {
		count := counts[p.Source]
		// The ends of the four years, and clock changes, make a small difference.
		if count-rarest <= 1+rarest/200 && (lead == nil || t.slotsOf(p).follows(t.slotsOf(lead), At(today))) {
			lead = p
		}
		if count-rarest <= 1 || 10*count < 19*rarest {
			p.Role = roleNearest
		}
	}
	return lead
}

// joinSlotUnderWay takes up the lead's latest slot if another parent is yet to come for it.
func (t *Task) joinSlotUnderWay() {
	u := t.State.Upstream
	lead := u.lead()
	if lead == nil || len(u.after()) == 1 {
		return
	}
	slot := t.slotsOf(lead).latest(lead.Settled)
	if slot == 0 || len(t.unsettled(slot)) == 0 {
		return
	}
	if t.resultOf(lead, slot).Outcome == Succeeded {
		u.Joins = append(u.Joins, Join{Slot: slot})
	}
}

// Rejoin puts a task that was linked for the first time in step. A start that it
// had queued may rest on any slots, so a join by slot decides it anew. Any other
// keeps the successes, by parent, that it had heard.
func (t *Task) Rejoin(now Time, succeeded map[int64]*SlotResult) {
	u := t.State.Upstream
	if u == nil {
		return
	}
	queued, lead := t.Queued(ByChain), u.lead()
	for _, p := range u.after() {
		if p.Role == roleUnused && queued == nil {
			p.Unused = succeeded[p.ID]
		}
	}
	switch {
	case queued == nil || lead == nil:
	case len(t.Spec.AfterFailure) > 0:
		queued.Origin = &Origin{Task: t.ID, Cause: ByChain}
	case len(u.after()) > 1:
		queued = t.takeQueued(ByChain)
		slot, next := t.slotsOf(lead).latest(lead.Settled), t.slotsOf(lead).next(lead.Settled)
		isForNext := slices.ContainsFunc(u.after(), func(p *Parent) bool {
			return p.Role == roleNearest && t.slotFor(p, next) == queued.Slot
		})
		if slot != 0 && !isForNext && u.regularJoin(slot) == nil {
			u.Joins = append(u.Joins, Join{Slot: slot})
		}
		t.Decide(now)
	}
}

// slotsOf returns the slots of a parent's source. One that cannot be read has none.
func (t *Task) slotsOf(p *Parent) slots {
	source := t.Ancestry.Task(p.Source)
	if source == nil {
		return slots{}
	}
	s, _ := source.slots() // the source reports its own problem
	return s
}

// timing is a hash of the lead, its schedule and its calendar. It is never zero.
func (t *Task) timing(lead *Parent) int64 {
	source := cmp.Or(t.Ancestry.Task(lead.Source), t)
	text := fmt.Sprint(lead.ID, source.Spec.Schedule, " ", source.Spec.Timezone)
	if source.Calendar != nil {
		text += source.Calendar.Digest + string(source.Spec.OnDayOff)
	}
	return hash(text) | 1
}

func (s slots) has(slot Time) bool { return s.next(slot-1) == slot }

// latest returns the last slot at or before the given time, or zero.
func (s slots) latest(until Time) Time {
	if s.schedule == nil {
		return 0
	}
	if s.has(until) {
		return until
	}
	slot, found := s.schedule.Last(s.floor.Std(), min(until, s.ceiling).Std())
	if !found {
		return 0
	}
	return At(slot)
}

// nearest returns the slot closest to the given time, the earlier of two, or zero.
func (s slots) nearest(to Time) Time {
	before, after := s.latest(to), s.next(to)
	if after != 0 && (before == 0 || after-to < to-before) {
		return after
	}
	return before
}

// follows reports whether these slots come shortly after those of another schedule
// of the same pace or, halfway between them, later in the day.
func (s slots) follows(other slots, midnight Time) bool {
	s.floor, s.ceiling, other.floor, other.ceiling = 0, Never, 0, Never
	slot := other.next(midnight - 1)
	before, after := s.latest(slot), s.next(slot)
	if after-slot == slot-before {
		return before < midnight
	}
	return s.nearest(slot) > slot
}
