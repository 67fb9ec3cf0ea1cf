package term

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	gutter   = 2  // cells between columns
	narrowed = 12 // a column is never cut to fewer cells
)

// Table is rows of cells: aligned under headers on a terminal, and in a pipe
// one line a row, with tabs between the cells and no header.
type Table struct {
	to      *Stream
	headers []string
	elastic []int
	spare   int // columns at the end
	rows    [][]Text
}

// Table starts a table with these columns.
func (s *Stream) Table(headers ...string) *Table { return &Table{to: s, headers: headers} }

// Elastic names the columns that are cut, the widest first, when the terminal is
// too narrow. The others hold what people copy, and stay whole.
func (t *Table) Elastic(headers ...string) *Table {
	for _, header := range headers {
		t.elastic = append(t.elastic, slices.Index(t.headers, header))
	}
	return t
}

// Spare says how many of the last columns are left out if cutting is not enough.
func (t *Table) Spare(columns int) *Table {
	t.spare = columns
	return t
}

// Row adds a row, with one cell for each column.
func (t *Table) Row(cells ...Text) {
	row := make([]Text, len(cells))
	for i, cell := range cells {
		row[i] = cell.Color.Text(t.to.safe(oneLine.Replace(cell.Plain)))
	}
	t.rows = append(t.rows, row)
}

// Print writes the table. One without rows prints nothing.
func (t *Table) Print() {
	var out strings.Builder
	switch {
	case len(t.rows) == 0:
	case t.to.tty:
		t.align(&out)
	default:
		for _, row := range t.rows {
			for i, cell := range row {
				if i > 0 {
					out.WriteByte('\t')
				}
				out.WriteString(cell.Plain)
			}
			out.WriteByte('\n')
		}
	}
	t.to.write(out.String())
}

func (t *Table) align(out *strings.Builder) {
	header := make([]Text, len(t.headers))
	for i, name := range t.headers {
		header[i] = Dim.Text(name)
	}
	widths, fits := t.widths(len(t.headers))
	if !fits {
		widths, _ = t.widths(len(t.headers) - t.spare)
	}
	for _, row := range slices.Concat([][]Text{header}, t.rows) {
		owed := 0 // padding waits for the next text, so that no line ends in spaces
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			text := cut(cell.Plain, widths[i])
			if text != "" {
				out.WriteString(strings.Repeat(" ", owed) + t.to.paint(cell.Color, text))
				owed = 0
			}
			owed += widths[i] - uniseg.StringWidth(text) + gutter
		}
		out.WriteByte('\n')
	}
}

// widths returns the cells that each of the first columns gets: none if it is empty throughout.
func (t *Table) widths(columns int) (widths []int, fits bool) {
	widths = make([]int, len(t.headers))
	total := -gutter
	for i, header := range t.headers[:columns] {
		for _, row := range t.rows {
			widths[i] = max(widths[i], uniseg.StringWidth(row[i].Plain))
		}
		if widths[i] > 0 {
			widths[i] = max(widths[i], len(header))
			total += widths[i] + gutter
		}
	}
	for ; t.to.width > 0 && total > t.to.width && len(t.elastic) > 0; total-- {
		widest := slices.MaxFunc(t.elastic, func(a, b int) int { return widths[a] - widths[b] })
		if widths[widest] <= narrowed {
			break
		}
		widths[widest]--
	}
	return widths, t.to.width == 0 || total <= t.to.width
}

// cut shortens text to width cells, between characters.
func cut(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	end := 0
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		width -= characters.Width()
		if width < 1 {
			break
		}
		_, end = characters.Positions()
	}
	return text[:end] + "…"
}

// Field is one line of a record.
type Field struct {
	Label string
	Value Text
}

// Fields prints a record, less its empty fields: aligned on a terminal, and in
// a pipe as label, tab, value.
func (s *Stream) Fields(fields ...Field) {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return f.Value.Plain == "" })
	width := 0
	for _, field := range fields {
		width = max(width, len(field.Label)+gutter)
	}
	indent := strings.Repeat(" ", width)
	for _, field := range fields {
		if !s.tty {
			s.Printf("%s\t%s\n", field.Label, oneLine.Replace(field.Value.Plain))
			continue
		}
		value := strings.ReplaceAll(strings.TrimRight(field.Value.Plain, "\n"), "\n", "\n"+indent)
		s.Printf("%s%s%s\n", Dim.Text(field.Label), indent[len(field.Label):], field.Value.Color.Text(value))
	}
}
