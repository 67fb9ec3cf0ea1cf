package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

// office writes the calendar of that name, with holidays in March 2027 by their day.
func (f *fixture) office(holidays ...int) {
	f.t.Helper()
	c := task.Calendar{Name: "office"}
	for _, day := range holidays {
		c.Holidays = append(c.Holidays, fmt.Sprintf("2027-03-%02d", day))
	}
	f.update(func(tx *Tx) error { return errors.Join(tx.LockDefinitions(), tx.Define(nil, c)) })
}

func inOffice(name, expr string) task.Spec {
	return task.Spec{Name: name, Schedule: expr, Calendar: "office", Command: "true"}
}

func (f *fixture) nextSlot(name string) string {
	f.t.Helper()
	return f.task(name).State.NextSlot.Std().Format("2 15:04")
}

func TestDaysOffAreNeitherRunNorCounted(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office(2)
		sharded := inOffice("sharded", "0 12 * * *")
		sharded.Shards = 2
		p := newPipeline(f, inOffice("daily", "0 12 * * *"), after("child", "daily"))
		want(t, "Monday", p.at("1 12:00").drain(nil), "daily 1 12:00, child 1 12:00")
		want(t, "the holiday", p.at("2 12:00").drain(nil), "")
		want(t, "after an outage", p.at("7 13:00").drain(nil), "daily 5 12:00, child 5 12:00")
		want(t, "missed", p.counted("daily"), "skipped 0, missed 2")

		f.change("daily", func(daily *task.Task) { daily.Pause(f.now(), task.Never, "ops", "") })
		p.at("14 13:00")
		f.change("daily", func(daily *task.Task) {
			passed, _ := daily.Resume(f.now())
			want(t, "slots of a week's pause", passed.Count, "5")
		})
		f.define(sharded)
		want(t, "parts", strings.Count(p.at("15 12:00").drain(nil), "sharded"), "2")
	})
}

func TestEditingACalendarFiresNoPastSlot(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office(1)
		p := newPipeline(f, inOffice("twice", "0 12,15 * * *"), inOffice("edited", "0 12 * * *"), after("child", "twice"))
		p.at("1 13:00")
		edited := inOffice("edited", "0 12 * * *")
		edited.Description = "in the same apply"
		f.update(func(tx *Tx) error { return tx.Define([]task.Spec{edited}, task.Calendar{Name: "office"}) })
		want(t, "at the edit", p.drain(nil), "")
		want(t, "later", p.at("1 15:00").drain(nil), "twice 1 15:00, child 1 15:00")
		want(t, "version", f.task("twice").Version, "1")

		p.at("2 12:01")
		f.office(9)
		want(t, "waiting slots that stay", p.drain(nil), "edited 2 12:00, twice 2 12:00, child 2 12:00")
		p.at("2 15:01")
		f.office(2, 3)
		want(t, "a waiting slot that goes", p.drain(nil), "")
		want(t, "is counted", p.counted("twice"), "skipped 0, missed 1")
		want(t, "the new holiday", p.at("3 15:00").drain(nil), "")
		want(t, "the day after", p.at("4 12:00").drain(nil), "edited 4 12:00, twice 4 12:00, child 4 12:00")
	})
}

func TestRunRecordedAfterAnEditKeepsTheNewPlan(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office()
		p := newPipeline(f, inOffice("daily", "0 12 * * *"), after("child", "daily"))
		p.at("1 12:00").tick()
		open(t, f.url).office(2) // by another node
		want(t, "runs", p.drain(nil), "daily 1 12:00, child 1 12:00")
		want(t, "next slot", f.nextSlot("daily"), "3 12:00")
		want(t, "as this node sees it", f.task("daily").Upcoming(f.now(), 1)[0].Day(), "3")
	})
}

func TestClaimsDuringAnEditKeepToOneCalendarOrTheOther(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office()
		specs := many(300, func(_ int, s *task.Spec) { s.Schedule, s.Calendar = "0 12 * * *", "office" })
		f.due(specs...)
		edit := task.Calendar{Name: "office", Holidays: []string{"2027-03-02"}}
		edited := make(chan error)
		go func() {
			edited <- f.Update(t.Context(), func(tx *Tx) error {
				return errors.Join(tx.LockDefinitions(), tx.Define(nil, edit))
			})
		}()
		holder, runs := f.holder(), 0
		work := func() {
			for claims := f.claimAs(holder, everything, 20); len(claims) > 0; claims = f.claimAs(holder, everything, 20) {
				f.record(task.Succeeded, claims...)
				runs += len(claims)
			}
		}
		work()
		f.check(<-edited)
		work()
		want(t, "runs", runs, "300")
		for _, spec := range specs {
			want(t, spec.Name, f.nextSlot(spec.Name), "3 12:00")
		}
	})
}

func TestBackfillKeepsItsCalendar(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office(2)
		moved := inOffice("list", "0 9 * * TUE; @every 3d from 2027-03-03T10:00")
		moved.OnDayOff, moved.Jitter = schedule.Previous, task.Duration(time.Minute)
		p := newPipeline(f).at("7 12:00")
		f.define(moved)
		f.change("list", func(list *task.Task) {
			_, err := list.StartBackfill(f.now(), march("1 00:00"), march("7 00:00"))
			f.check(err)
		})
		f.office(3, 5)
		want(t, "slots", p.drain(nil), "list 1 09:00, list 3 10:00, list 5 10:00")
		want(t, "within the jitter", p.at("9 09:00").drain(nil), "")
		want(t, "after it", p.at("9 09:01").drain(nil), "list 9 09:00")
	})
}

func TestHolderAndSweeperAgreeOnTheGraceAfterAnEdit(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office(2)
		spec := inOffice("long", "50,55 23 * * *; @every 1d from 2027-03-01T00:02")
		spec.Timeout = task.Duration(2 * time.Hour)
		newPipeline(f, spec).at("1 23:50")
		claim := f.claim()[0]
		lease := task.Lease{ExpiresAt: march("1 23:59"), Length: time.Minute}
		want(t, "no slot on the holiday cuts it short", claim.GraceEnd(lease), fmt.Sprint(march("2 00:09")))
		f.office()
		want(t, "the sweeper's", f.task("long").GraceEnd(lease), fmt.Sprint(march("2 00:09")))
	})
}

func TestTaskWaitsForACalendarThatCannotBeRead(t *testing.T) {
	for why, damage := range map[string]string{
		"is damaged":        `UPDATE tickrun_calendars SET definition = '{"name":"office"}', digest = 'x'`,
		"upgrade trigger":   `UPDATE tickrun_calendars SET definition = '{"name":"office","colour":1}', digest = 'x'`,
		"there is no calen": "DELETE FROM tickrun_calendars",
	} {
		t.Run(why, func(t *testing.T) {
			p := chain(t)
			p.office(2)
			p.define(inOffice("daily", "0 12 * * *"))
			p.sql(damage)
			want(t, "runs", p.at("2 12:00").drain(nil), "")
			if problem := p.task("daily").Problem(nil); !strings.Contains(problem, why) {
				t.Errorf("problem: got %q", problem)
			}
			for _, c := range view(p.fixture, (*Tx).Calendars) {
				if len(c.Validate()) == 0 {
					t.Errorf("an export would restore %+v", c.Calendar)
				}
			}
			p.office(2)
			want(t, "once it is applied", p.drain(nil), "")
			want(t, "problem", p.task("daily").Problem(nil), "")
			want(t, "the next working day", p.at("3 12:00").drain(nil), "daily 3 12:00")
		})
	}
}

func TestTasksShareOneParsedCalendar(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.office()
		want(t, "in use", len(view(f, (*Tx).CalendarsInUse)), "0")
		f.define(inOffice("a", "@daily"), inOffice("b", "@daily"))
		if c := view(f, (*Tx).CalendarsInUse)["office"]; c == nil || f.task("a").Calendar != c || f.task("b").Calendar != c {
			t.Error("the calendar was parsed again")
		}
	})
}
