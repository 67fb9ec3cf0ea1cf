package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/task"
)

// Unrunnable skips most rows. Here every task is held against every node.
func TestUnrunnableAgreesWithAskingEachNode(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		random := rand.New(rand.NewPCG(1, 9))
		coin := func() bool { return random.IntN(2) == 0 }
		labels := map[string]string{"region": "eu"}
		specs := many(16, func(i int, spec *task.Spec) {
			if i&1 != 0 {
				spec.RunsOn = labels
			}
			if i&2 != 0 {
				spec.Timeout = task.Duration(time.Hour)
			}
			if i&4 != 0 {
				spec.Command, spec.Func = "", fmt.Sprint("function-", i/8)
			}
		})
		projects := []task.Project{task.DefaultProject, "billing"}
		for _, project := range projects {
			f.update(func(tx *Tx) error {
				return tx.InProject(project, func() error { return errors.Join(tx.LockDefinitions(), tx.Define(specs)) })
			})
		}

		for range 60 {
			nodes := make([]task.Node, 1+random.IntN(3))
			for i := range nodes {
				nodes[i] = task.Node{Drained: random.IntN(4) == 0, Kinds: map[string][]string{}}
				if coin() {
					nodes[i].Labels = labels
				}
				if coin() {
					nodes[i].MaxTimeout = task.Duration(time.Minute)
				}
				if coin() {
					nodes[i].Projects = task.NodeProjects{"*": ""}
				}
				if coin() {
					nodes[i].Kinds["func"] = []string{"function-0"}
				}
				if random.IntN(4) > 0 {
					nodes[i].Kinds["command"] = nil
				}
			}
			lacking := map[task.Project]int64{}
			for _, project := range projects {
				for _, spec := range specs {
					needs := (&task.Task{Project: project, Spec: spec}).Needs()
					if !slices.ContainsFunc(nodes, func(n task.Node) bool { return !n.Drained && n.Accepts(needs) }) {
						lacking[project]++
					}
				}
			}
			var all, billing int64
			f.check(f.View(t.Context(), func(tx *Tx) (err error) {
				if all, err = tx.Unrunnable(nodes); err != nil {
					return err
				}
				return tx.InProject("billing", func() (err error) {
					billing, err = tx.Unrunnable(nodes)
					return err
				})
			}))
			if all != lacking[task.DefaultProject]+lacking["billing"] || billing != lacking["billing"] {
				t.Fatalf("%+v: got %d in all and %d in billing, want %v", nodes, all, billing, lacking)
			}
		}
	})
}
