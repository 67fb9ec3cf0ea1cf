// Package english words counts of things.
package english

import "fmt"

// Count returns "1 task" or "3 tasks".
func Count[N int | int64](n N, noun string) string { return fmt.Sprintf("%d %s", n, Noun(n, noun)) }

// Noun returns the form that a regular noun takes for n things.
func Noun[N int | int64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}
