package task

import (
	"cmp"
	"slices"
)

// Hear takes note of a parent's verdicts, and of how far it has got. Decide must follow.
func (t *Task) Hear(now Time, parent *Task) {
	p := t.State.Upstream.find(func(p *Parent) bool { return p.ID == parent.ID })
	if p == nil {
		return
	}
	t.forgetFuture(now)
	p.HeardAt, p.Settled = now, parent.settled(now)
	p.Patience, p.RestsUntil = parent.patience(), parent.restsUntil()
	for _, verdict := range parent.Effects.Verdicts {
		if verdict.Slot == 0 {
			continue
		}
		if latest := parent.State.Latest; latest != nil && verdict.Slot == latest.Slot {
			verdict.Covers = p.Settled
		}
		if p.Role != roleLatest {
			t.State.ParentPeriod = verdict.Period
		}
		if verdict.Outcome.IsFailure() && slices.Contains(t.Spec.AfterFailure, p.Name) && !t.followsAnyEnd(p) {
			t.handleFailure(now, p, verdict)
		}
		if p.Role != roleFailure {
			t.note(now, p, verdict)
		}
	}
}

// followsAnyEnd reports whether the task's one parent is in after_failure too.
func (t *Task) followsAnyEnd(p *Parent) bool {
	return len(t.Spec.After) == 1 && t.Spec.After[0] == p.Name && slices.Contains(t.Spec.AfterFailure, p.Name)
}

// accepts reports whether the task can stand on a parent's result.
func (t *Task) accepts(p *Parent, result *SlotResult) bool {
	return result != nil && (result.Outcome == Succeeded || result.Outcome.IsFailure() && t.followsAnyEnd(p))
}

func (t *Task) handleFailure(now Time, p *Parent, verdict Verdict) {
	basis := Basis{Slot: verdict.Slot}
	basis.add(p, &verdict.SlotResult)
	origin := verdict.Origin
	if !origin.Is(ByBackfill) {
		origin = &Origin{Task: t.ID, Cause: ByChain}
		sameSlot := func(s *Start) bool { return s.Slot == verdict.Slot && s.Origin != nil && *s.Origin == *origin }
		for _, earlier := range t.dequeue(sameSlot) {
			basis.include(earlier.Parents, earlier.Inputs)
		}
	}
	t.admit(now, basis, origin)
}

// note keeps a result, and opens or fills the join that it belongs to.
func (t *Task) note(now Time, p *Parent, verdict Verdict) {
	u, result := t.State.Upstream, &verdict.SlotResult
	if t.Spec.Schedule != "" && !verdict.Origin.Is(ByBackfill) {
		t.noteBesideSchedule(now, p, result)
		return
	}
	hasRun := result.Outcome != ""
	onSchedule := t.slotsOf(p).has(result.Slot)
	switch {
	case result.Regular:
		p.keep(*result)
		p.Unused = nil
	case onSchedule && hasRun && result.Slot <= now:
		p.keep(*result)
	case onSchedule || !hasRun || verdict.Origin.Is(ByBackfill):
	case t.accepts(p, result):
		p.Unused = result
	default:
		p.Unused = nil
	}
	// What one repair could not run, another that came meanwhile may have.
	for _, join := range u.Joins {
		heard := join.Heard[p.ID]
		if heard != nil && heard.Slot == result.Slot && hasRun && !t.accepts(p, heard) && !join.Origin.Is(ByBackfill) {
			join.Heard[p.ID] = result
		}
	}

	switch {
	case verdict.Origin != nil:
		i := slices.IndexFunc(u.Joins, func(j Join) bool { return j.Origin != nil && *j.Origin == *verdict.Origin })
		if i < 0 {
			i = len(u.Joins)
			u.Joins = append(u.Joins, Join{Slot: result.Slot, Origin: verdict.Origin, Heard: map[int64]*SlotResult{}})
		}
		u.Joins[i].Heard[p.ID] = result
	case p.Role == roleLead:
		u.Joins = append(u.Joins, Join{Slot: result.Slot})
		if result.Slot > u.Counted && onSchedule {
			u.Opened = append(u.Opened, result.Slot)
		}
	}
}

// noteBesideSchedule starts a task that has slots of its own once every parent
// has succeeded since it last started.
func (t *Task) noteBesideSchedule(now Time, p *Parent, result *SlotResult) {
	if !t.Active(now) || !t.accepts(p, result) {
		return
	}
	p.Unused = result
	basis := Basis{Slot: result.Slot}
	for _, other := range t.State.Upstream.after() {
		if other.Unused == nil {
			return
		}
		basis.add(other, other.Unused)
	}
	t.admit(now, basis, &Origin{Task: t.ID, Cause: ByChain})
}

// keep stores a result in the place of any earlier one for its slot.
func (p *Parent) keep(result SlotResult) {
	i, found := p.search(result.Slot)
	switch {
	case !found:
		p.Results = slices.Insert(p.Results, i, result)
	case result.Outcome != "":
		result.Regular = result.Regular || p.Results[i].Regular
		p.Results[i] = result
	}
}

func (p *Parent) search(slot Time) (index int, found bool) {
	return slices.BinarySearchFunc(p.Results, slot, func(r SlotResult, slot Time) int { return cmp.Compare(r.Slot, slot) })
}

// forgetFuture drops what was heard while the database's clock was ahead.
func (t *Task) forgetFuture(now Time) {
	u := t.State.Upstream
	if !u.Counted.AheadOf(now) {
		return
	}
	u.Counted, u.Opened, u.Joins, u.Basis = now, nil, nil, nil
	for i := range u.Parents {
		p := &u.Parents[i]
		p.HeardAt, p.Settled, p.Results = min(p.HeardAt, now), min(p.Settled, now), nil
	}
}

// Decide starts or counts each slot whose parents have all come.
func (t *Task) Decide(now Time) {
	u := t.State.Upstream
	if u == nil {
		return
	}
	t.countPassed(now)
	// A backfill takes over a slot that still waits, and a manual run leaves it be.
	slices.SortStableFunc(u.Joins, func(a, b Join) int { return cmp.Compare(a.rank(), b.rank()) })
	for i := range u.Joins {
		if join := &u.Joins[i]; !join.done {
			t.decideJoin(now, join)
		}
	}
	u.Joins = slices.DeleteFunc(u.Joins, func(j Join) bool { return j.done })
	t.boundJoins()
	t.dropOldResults()
	t.expect(now)
}

// countPassed counts the slots that the lead has left behind without a word.
func (t *Task) countPassed(now Time) {
	u := t.State.Upstream
	lead := u.lead()
	if lead == nil {
		u.Timing, u.Counted, u.Opened = 1, now, nil
		return
	}
	own, timing := t.slotsOf(lead), t.timing(lead)
	if timing != u.Timing || own.next(u.Counted) != u.Uncounted {
		u.Timing, u.Counted, u.Opened = timing, now, nil // a new schedule has no past slots
	}
	passed, _ := own.between(u.Counted, lead.Settled)
	opened := len(u.Opened)
	u.Opened = slices.DeleteFunc(u.Opened, func(slot Time) bool { return slot <= lead.Settled })
	passed -= int64(opened - len(u.Opened))
	u.Counted = max(u.Counted, lead.Settled)
	u.Uncounted = own.next(u.Counted)
	if passed > 0 {
		t.skipChained(passed)
		t.nudgeChildren()
	}
}

func (t *Task) decideJoin(now Time, join *Join) {
	u := t.State.Upstream
	if !t.heardAll(join) {
		return
	}
	pairing := t.pair(now, join)
	regular := u.regularJoin(pairing.Slot)
	isBackfill := join.Origin.Is(ByBackfill)
	yields := join.Origin != nil && !isBackfill && regular != nil
	join.awaited = pairing.awaited
	if len(pairing.awaited) > 0 && !yields {
		return
	}
	join.done = true
	if pairing.obstacle == "" && !yields && (t.isNewBasis(&pairing.Basis) || join.Origin == nil) {
		if isBackfill && regular != nil {
			t.skipJoin(regular, "a backfill took its place")
		}
		if !isBackfill && join.Origin != nil {
			u.useUp()
		}
		t.admit(now, pairing.Basis, join.Origin)
		return
	}
	join.Slot = pairing.Slot
	if join.Origin == nil || isBackfill && !pairing.noSlot {
		t.skipJoin(join, pairing.obstacle)
		return
	}
	t.passOver(join.Slot, join.Origin, pairing.obstacle)
}

func (t *Task) skipJoin(join *Join, reason string) {
	join.done = true
	t.skipChained(1)
	t.passOver(join.Slot, join.Origin, reason)
}

// passOver tells the children that a slot does not run.
func (t *Task) passOver(slot Time, origin *Origin, reason string) {
	if origin == nil || origin.Task != t.ID {
		t.giveVerdict(&Start{Slot: slot, Cause: ByChain, Origin: origin}, Conclusion{Error: reason})
	}
}

func (u *Upstream) regularJoin(slot Time) *Join {
	i := slices.IndexFunc(u.Joins, func(j Join) bool { return j.Origin == nil && j.Slot == slot && !j.done })
	if i < 0 {
		return nil
	}
	return &u.Joins[i]
}

func (u *Upstream) useUp() {
	for i := range u.Parents {
		u.Parents[i].Unused = nil
	}
}

// boundJoins gives up the oldest joins of each kind beyond the backlog.
func (t *Task) boundJoins() {
	u := t.State.Upstream
	var kept [joinRanks]int
	for i := len(u.Joins) - 1; i >= 0; i-- {
		join := &u.Joins[i]
		kept[join.rank()]++
		if kept[join.rank()] > MaxChainBacklog {
			t.skipJoin(join, "too many slots waited for a parent")
		}
	}
	u.Joins = slices.DeleteFunc(u.Joins, func(j Join) bool { return j.done })
}

// dropOldResults keeps those of the slots that wait, and of the latest, for its repair.
func (t *Task) dropOldResults() {
	u := t.State.Upstream
	parents := u.after()
	var oldest Time
	if lead := u.lead(); lead != nil && len(parents) > 1 {
		oldest = t.slotsOf(lead).latest(lead.Settled)
	}
	for _, join := range u.Joins {
		if join.Origin == nil {
			oldest = min(oldest, join.Slot)
		}
	}
	for _, p := range parents {
		from := len(p.Results) - 1
		switch {
		case len(parents) == 1 || p.Role == roleUnused:
			from++
		case p.Role != roleLatest:
			from, _ = p.search(t.slotFor(p, oldest))
		}
		p.Results = p.Results[max(from, len(p.Results)-MaxChainBacklog-1, 0):]
	}
}
