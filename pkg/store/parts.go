package store

import (
	"cmp"
	"slices"

	"github.com/tickrun/tickrun/pkg/task"
)

// A part is a row of tickrun_states with an id below zero and an owner_id. It
// changes only while its owner is locked too. Whoever waits for locks takes the
// owner's first; a claim, which finds the part first, waits for none of an owner.

// lockTasks locks and returns the rows with these ids, as the rules need them.
// With skipLocked it leaves out the parts whose owner is locked.
func (tx *Tx) lockTasks(ids []int64, lock string) ([]*task.Task, error) {
	var owners []*task.Task
	if len(ids) > 0 && slices.Min(ids) < 0 {
		const query = "SELECT DISTINCT s.owner_id FROM tickrun_states s WHERE s.id IN (?) AND s.owner_id > 0"
		ownerIDs, err := column[int64](tx, query, ids)
		if err != nil {
			return nil, err
		}
		if owners, err = tx.lockRows(ownerIDs, lock); err != nil {
			return nil, err
		}
	}
	rows, err := tx.lockRows(ids, lock)
	if err != nil {
		return nil, err
	}
	return tx.connect(rows, owners, tx.traits.forUpdate)
}

func (tx *Tx) lockRows(ids []int64, lock string) ([]*task.Task, error) {
	return tx.loadTasks(tx.byPrimaryKey()+"WHERE s.id IN (?) ORDER BY s.id"+lock, ids)
}

// completeClaim gives the rows that a claim has locked what their rules need.
func (tx *Tx) completeClaim(rows []*task.Task) (_ []*task.Task, err error) {
	var ownerIDs []int64
	var nodes []task.Node
	for _, t := range rows {
		if t.IsPart() {
			ownerIDs = append(ownerIDs, t.OwnerID)
			continue
		}
		if t.Spec.EveryNode && nodes == nil {
			if nodes, err = tx.knownNodes(); err != nil {
				return nil, err
			}
		}
		t.Nodes = nodes
	}
	var owners []*task.Task
	if len(ownerIDs) > 0 {
		slices.Sort(ownerIDs)
		if owners, err = tx.lockRows(slices.Compact(ownerIDs), tx.traits.skipLocked); err != nil {
			return nil, err
		}
	}
	return tx.connect(rows, owners, tx.traits.forUpdate)
}

// connect gives each part among rows its owner, or drops it, and loads the parts
// of each task among them. One row is never two values.
func (tx *Tx) connect(rows, owners []*task.Task, lock string) ([]*task.Task, error) {
	if len(owners) == 0 && !slices.ContainsFunc(rows, func(t *task.Task) bool { return t.IsPart() || t.NeedsParts() }) {
		return rows, nil
	}
	byID := index(slices.Concat(owners, rows))
	rows = slices.DeleteFunc(rows, func(t *task.Task) bool { return t.IsPart() && byID[t.OwnerID] == nil })
	for _, t := range rows {
		t.Owner = byID[t.OwnerID]
	}
	return rows, tx.loadParts(rows, lock)
}

// loadParts fills in the Parts of those of the rows that have some.
func (tx *Tx) loadParts(rows []*task.Task, lock string) error {
	var ids []int64
	for _, t := range rows {
		if t.NeedsParts() {
			ids = append(ids, t.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	parts, err := tx.loadTasks(tx.using("tickrun_states_owner")+"WHERE s.owner_id > 0 AND s.owner_id IN (?)"+lock, ids)
	slices.SortFunc(parts, task.ComparePartNames)
	byID := index(rows)
	for _, part := range parts {
		part = cmp.Or(byID[part.ID], part)
		part.Owner = byID[part.OwnerID]
		part.Owner.Parts = append(part.Owner.Parts, part)
	}
	return err
}

// relatives returns the owners and parts that came with rows, and are not among them.
func relatives(rows []*task.Task) (others []*task.Task) {
	var seen map[int64]*task.Task
	add := func(t *task.Task) {
		if seen == nil {
			seen = index(rows)
		}
		if seen[t.ID] == nil {
			seen[t.ID] = t
			others = append(others, t)
		}
	}
	for _, t := range rows {
		if t.Owner != nil {
			add(t.Owner)
		}
		for _, part := range t.Parts {
			add(part)
		}
	}
	return others
}
