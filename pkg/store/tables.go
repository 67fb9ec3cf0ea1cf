package store

// tableColumn is a column as the database describes it.
type tableColumn struct {
	name   string
	blob   bool
	serial bool // the database numbers the rows
}

// tables returns the columns of each of Tickrun's tables, in order.
func (tx *Tx) tables() (map[string][]tableColumn, error) {
	tables := map[string][]tableColumn{}
	var table string
	var c tableColumn
	return tables, tx.rows(tx.traits.columns, nil, []any{&table, &c.name, &c.blob, &c.serial}, func() error {
		tables[table] = append(tables[table], c)
		return nil
	})
}
