package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/importer"
)

func (a *app) importICSCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ics FILE",
		Short: "Print a holiday feed as a calendar",
		Long: `Print an iCalendar feed of holidays as a task file with one calendar, for review.
FILE is - for standard input. It needs no node and changes nothing. What is
left out or guessed is reported on standard error.`,
		Example: `  taskctl import ics holidays.ics --name cn > calendar.yaml
  taskctl import ics company.ics --until 2028-12-31`,
		Args: arguments("FILE"),
	}
	var options importer.ICSOptions
	cmd.Flags().Var(oneText(&options.Name), "name", "the calendar's name (default: the file's)")
	cmd.Flags().Var(&parsedFlag{kind: "date", set: func(text string) (err error) {
		options.Until, err = time.Parse(time.DateOnly, text)
		if err != nil {
			return errors.New("write a date such as 2028-12-31")
		}
		return nil
	}}, "until", "the last date that the feed covers (default: as far as it reaches)")
	cmd.RunE = a.offline(func(_ context.Context, args []string) error {
		name, data, err := readInput(args[0], importer.MaxFileSize)
		if err != nil {
			return err
		}
		options.Today = time.Now()
		feed, err := importer.ICS(name, data, options)
		if err != nil {
			return err
		}
		defer a.printNotices(feed.Notices)
		if a.json {
			return a.printJSON(feed.Calendar)
		}
		return a.printFeed(feed)
	})
	return cmd
}

// printFeed prints the calendar with a line for each date, and its name as a comment.
// It has no tasks key, so that it can be added to the end of a task file.
func (a *app) printFeed(feed importer.Feed) error {
	var file strings.Builder
	name, err := yaml.Marshal(feed.Calendar.Name)
	if err != nil {
		return err
	}
	fmt.Fprintf(&file, "calendars:\n  - name: %s", name)
	list := func(key string, dates []string) {
		if len(dates) > 0 {
			fmt.Fprintf(&file, "    %s:\n", key)
		}
		for _, date := range dates {
			fmt.Fprintf(&file, "      - %s # %s\n", date, feed.Names[date])
		}
	}
	list("holidays", feed.Calendar.Holidays)
	list("workdays", feed.Calendar.Workdays)
	a.out.Printf("%s    until: %s\n", file.String(), feed.Calendar.Until)
	return nil
}
