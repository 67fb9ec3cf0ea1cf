package stats

import (
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Sprintf groups thousands with commas.
var Sprintf = message.NewPrinter(language.English).Sprintf

// Milliseconds keeps the fraction that time.Duration's method drops.
func Milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// Table prints a Markdown table and a blank line, or nothing if there are no rows.
func Table(w io.Writer, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Fprintln(w)
}
