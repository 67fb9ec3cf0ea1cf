package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if a.out.IsTerminal() {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	a.out.Printf("%s", text.String())
	return nil
}

// done reports what a command did: result with --json, otherwise a sentence.
func (a *app) done(result any, format string, args ...any) error {
	if a.json {
		return a.printJSON(result)
	}
	if a.out.IsTerminal() {
		a.out.Printf("%s ", term.Green.Text("✓"))
	}
	a.out.Printf("%s\n", fmt.Sprintf(format, args...))
	return nil
}

// printList prints items as an array or as rows. A person is told of an empty list.
func printList[T any](a *app, items []T, ifEmpty string, table *term.Table, row func(*T) []term.Text) error {
	if a.json {
		return a.printJSON(items)
	}
	if len(items) == 0 && a.out.IsTerminal() {
		a.err.Printf("%s\n", ifEmpty)
	}
	for i := range items {
		table.Row(row(&items[i])...)
	}
	table.Print()
	return nil
}

func outcomeColor(outcome task.Outcome) term.Color {
	switch {
	case outcome == task.Succeeded:
		return term.Green
	case outcome == task.NoWork:
		return term.Dim
	case outcome == task.Running:
		return term.Cyan
	case outcome.IsFailure():
		return term.Red
	}
	return term.Yellow
}

// checkTicks warns if schedules do not run. The command's own work is done, so
// not finding out is no failure.
func (a *app) checkTicks(ctx context.Context, n *node) {
	if status, err := n.status(ctx); err == nil {
		a.warnOfSilence(status)
	}
}

// warnOfSilence tells of the troubles under which no schedule runs.
func (a *app) warnOfSilence(status *api.Status) {
	a.warnOfNoTicks(status)
	for _, trouble := range status.Troubles {
		if trouble.Kind == api.TroubleKindDatabase || trouble.Kind == api.TroubleKindFutureTimes {
			a.warnf("%s\n%s", trouble.Message, trouble.Advice)
		}
	}
}

func (a *app) warnOfNoTicks(status *api.Status) {
	if status.Ticking {
		return
	}
	silence := "no tick has come yet"
	if !status.LastTickAt.IsZero() {
		silence = "the last tick came " + term.Relative(status.LastTickAt.Sub(status.Now))
	}
	a.warnf("%s, so no schedule runs.\nStart trigger with --self-tick, "+
		"or have a scheduler POST /tick every minute; 'taskctl tick' sends one.", silence)
}

// confirm asks before a deed, unless --yes has answered already.
func (a *app) confirm(yes bool, deed, question string) error {
	switch {
	case yes:
		return nil
	case !a.prompt.Interactive():
		return usageErrorf("cannot ask before %s: pass --yes", deed)
	case !a.prompt.Confirm(question, false):
		return errUnchanged
	}
	return nil
}

func digits[N int | int64](n N) term.Text { return term.Plain(fmt.Sprint(n)) }
