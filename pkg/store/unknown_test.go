package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/tickrun/tickrun/pkg/task"
)

func TestTaskWithAnUnknownFieldIsNotRun(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("top"), minutely("nested"), minutely("fine"))
		stored := map[string]string{
			"top":    `{"name":"top","schedule":"* * * * *","command":"true","colour":8}`,
			"nested": `{"name":"nested","schedule":"* * * * *","http":{"url":"http://app/","colour":true}}`,
		}
		for name, spec := range stored {
			f.sql("UPDATE tickrun_tasks SET spec = ? WHERE name = ?", spec, name)
		}

		want(t, "claimed", names(f.claim()), "[fine]")
		for name, spec := range stored {
			if why := f.task(name).Why(view(f, (*Tx).Cluster)); !strings.Contains(why, `field "colour"; upgrade`) {
				t.Errorf("%s does not say why: %s", name, why)
			}
			want(t, "stored", ask(f.pools.read, "SELECT spec FROM tickrun_tasks WHERE name = '"+name+"'"), spec)
		}
	})
}

func TestUnknownFieldOfStateOutlivesARun(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.due(minutely("backup"))
		const unknown = `"colour":{"of":[1,"}"]}`
		f.sql("UPDATE tickrun_states SET state = ?", withUnknown(encode(&f.task("backup").State), unknown))

		f.record(task.Succeeded, f.claim()...)

		want(t, "runs", f.task("backup").State.Runs, "1")
		want(t, "kept", strings.Count(ask(f.pools.read, "SELECT state FROM tickrun_states"), unknown), "1")
	})
}

func TestChannelWithAnUnknownFieldIsNotUsed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.channel("ops")
		f.sql("UPDATE tickrun_channels SET definition = ?",
			`{"name":"ops","type":"slack","url":"http://app/","colour":1}`)
		channel := view(f, (*Tx).Channels)[0]
		want(t, "unknown", errors.Is(channel.Unreadable, ErrUnknownField), "true")
		want(t, "says why", strings.Contains(channel.Error, `"colour"`), "true")
		want(t, "may be sent to now", channel.NextAt <= f.now(), "false")
	})
}
