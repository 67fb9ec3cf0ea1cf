package store

import "math"

// AuditFilter selects entries of the audit log. Zero fields select all.
type AuditFilter struct{ Subject, Actor string }

// SearchAudit returns a page of entries, newest first, and the cursor of the
// next page, if there is one.
func (tx *Tx) SearchAudit(f AuditFilter, after string, limit int) (page []AuditEntry, next string, err error) {
	from := cursor{ID: math.MaxInt64}
	if after != "" {
		if from, err = parseCursor(after); err != nil {
			return nil, "", err
		}
	}
	if !isText(f.Subject) || !isText(f.Actor) {
		return nil, "", nil
	}
	w := &where{}
	w.and("id < ?", from.ID)
	if f.Subject != "" {
		w.and("subject = ?", f.Subject)
	}
	if f.Actor != "" {
		w.and("actor = ?", f.Actor)
	}
	page, err = collect(tx, func(e *AuditEntry) []any { return []any{&e.ID, &e.At, &e.Actor, &e.Action, &e.Subject, &e.Detail} },
		"SELECT id, created_at, actor, action, subject, detail FROM tickrun_audit"+w.String()+" ORDER BY id DESC LIMIT ?", append(w.args, limit+1)...)
	if len(page) > limit {
		page, next = page[:limit], cursor{ID: page[limit-1].ID}.String()
	}
	return page, next, err
}
