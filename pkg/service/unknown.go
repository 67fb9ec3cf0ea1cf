package service

import (
	"errors"

	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

// unknownFields holds, by section and name, why this build must not rewrite or
// export a stored definition: it would lose a field.
type unknownFields map[[2]string]error

func findUnknownFields(specs []store.StoredSpec, channels []store.Channel, calendars []store.Calendar) unknownFields {
	found := unknownFields{}
	for _, s := range specs {
		if errors.Is(s.Unreadable, store.ErrUnknownField) {
			found[[2]string{task.SectionTasks, s.Spec.Name}] = s.Unreadable
		}
	}
	for _, c := range channels {
		if errors.Is(c.Unreadable, store.ErrUnknownField) {
			found[[2]string{task.SectionChannels, c.Name}] = c.Unreadable
		}
	}
	for _, c := range calendars {
		if errors.Is(c.Parsed.Unreadable, store.ErrUnknownField) {
			found[[2]string{task.SectionCalendars, c.Name}] = c.Parsed.Unreadable
		}
	}
	return found
}

// faults refuses the definitions that would replace one of them.
func (u unknownFields) faults(defs *task.Definitions) (faults []task.Fault) {
	refuse := func(section string, index int, name string) {
		if why := u[[2]string{section, name}]; why != nil {
			faults = append(faults, fault(section, index, name, "", "the stored one cannot be replaced, since %v", why))
		}
	}
	for i := range defs.Tasks {
		refuse(task.SectionTasks, i, defs.Tasks[i].Name)
	}
	for i := range defs.Channels {
		refuse(task.SectionChannels, i, defs.Channels[i].Name)
	}
	for i := range defs.Calendars {
		refuse(task.SectionCalendars, i, defs.Calendars[i].Name)
	}
	return faults
}

// checkExportable refuses an export that would lack a field.
func checkExportable(tx *store.Tx, specs []store.StoredSpec, calendars []store.Calendar) error {
	channels, err := tx.Channels()
	if err != nil {
		return err
	}
	for key, why := range findUnknownFields(specs, channels, calendars) {
		return conflict("%s in %s cannot be exported, since %v", task.Quote(key[1]), key[0], why)
	}
	return nil
}
