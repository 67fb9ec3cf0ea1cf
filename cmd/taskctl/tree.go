package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/tickrun/tickrun/cmd/taskctl/internal/term"
	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/task"
)

// chainFields draws a task's chain. A pipe gets a row for each line.
func (a *app) chainFields(t *api.Task) []term.Field {
	lines := drawChain(t.Chain)
	if a.out.IsTerminal() {
		return []term.Field{field("chain", strings.Join(lines, "\n"))}
	}
	var fields []term.Field
	for _, line := range lines {
		fields = append(fields, field("chain", line))
	}
	return fields
}

// drawChain puts each step under each of its parents, and describes it under the first.
func drawChain(chain api.Chain) (lines []string) {
	tree := chainTree{steps: chain.Steps, drawn: map[string]bool{}}
	for i := range chain.Steps {
		// Parents come first, so a step that is not drawn by its turn has none here.
		if step := &chain.Steps[i]; !tree.drawn[step.Task] {
			tree.draw(step, step.Task, "")
		}
	}
	width := 0
	for _, row := range tree.rows {
		width = max(width, uniseg.StringWidth(row.name))
	}
	for _, row := range tree.rows {
		lines = append(lines, row.name+strings.Repeat(" ", width+2-uniseg.StringWidth(row.name))+row.state)
	}
	if chain.Truncated {
		lines = append(lines, fmt.Sprintf("and more; these are the nearest %d tasks", len(chain.Steps)))
	}
	return lines
}

type chainTree struct {
	steps []api.ChainStep
	drawn map[string]bool
	rows  []treeRow
}

type treeRow struct{ name, state string }

func (c *chainTree) draw(step *api.ChainStep, name, indent string) {
	if c.drawn[step.Task] {
		c.rows = append(c.rows, treeRow{name, "(see above)"})
		return
	}
	c.drawn[step.Task] = true
	c.rows = append(c.rows, treeRow{name, stepText(step)})
	var children []*api.ChainStep
	for i := range c.steps {
		if child := &c.steps[i]; slices.Contains(child.After, step.Task) || slices.Contains(child.AfterFailure, step.Task) {
			children = append(children, child)
		}
	}
	for i, child := range children {
		branch, below := "├─ ", "│  "
		if i == len(children)-1 {
			branch, below = "└─ ", "   "
		}
		onFailure := when(!slices.Contains(child.After, step.Task), " (on failure)")
		c.draw(child, indent+branch+child.Task+onFailure, indent+below)
	}
}

func stepText(step *api.ChainStep) string {
	if step.Slot.IsZero() {
		return step.State
	}
	detail, _, _ := strings.Cut(step.Detail, "\n")
	state := join(" ", step.State, when(step.Number > 0, fmt.Sprint("#", step.Number)))
	separator := ": "
	if step.State == task.StepWaiting {
		separator = " "
	}
	return term.Stamp(step.Slot) + "  " + join(separator, state, detail)
}
