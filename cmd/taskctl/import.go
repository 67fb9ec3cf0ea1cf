package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickrun/tickrun/pkg/importer"
	"github.com/tickrun/tickrun/pkg/schedule"
	"github.com/tickrun/tickrun/pkg/task"
)

func (a *app) importCommand() *cobra.Command {
	return family("import", "Turn a crontab, a Yii2 table or a holiday feed into a task file",
		a.importCrontabCommand(), a.importYiiCommand(), a.importICSCommand())
}

func (a *app) importCrontabCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crontab FILE",
		Short: "Print a crontab's jobs as a task file",
		Long: `Print a crontab's jobs as a task file, for review. FILE is - for standard input.
It needs no node and changes nothing. What cannot carry over is reported on
standard error.`,
		Example: `  crontab -l | taskctl import crontab - > tasks.yaml
  taskctl import crontab /etc/crontab --node web1 --starts-at '2027-03-01 09:00'
  taskctl import crontab docker/crontab --cron supercronic --every-node`,
		Args: arguments("FILE"),
	}
	var options importer.CrontabOptions
	choiceFlag(cmd, &options.Cron, "cron", "the cron that ran the file, by default this host's", importer.Crons...)
	choiceFlag(cmd, &options.Format, "format", "system has a user column, as /etc/crontab and cron.d imply",
		importer.FormatUser, importer.FormatSystem)
	cmd.Flags().StringVar(&options.Timezone, "timezone", "", "the zone of lines under no CRON_TZ (default: this host's)")
	cmd.Flags().StringVar(&options.User, "user", "", "whose crontab it is, in the user format")
	cmd.Flags().BoolVar(&options.EveryNode, "every-node", false, "run the tasks on every node, not on any one")
	startsAt := cutOverFlags(cmd, &options.Node)
	cmd.MarkFlagsMutuallyExclusive("node", "every-node")
	cmd.RunE = a.offline(func(_ context.Context, args []string) error {
		name, data, err := readInput(args[0], importer.MaxFileSize)
		if err != nil {
			return err
		}
		options.StartsAt, err = startsAt(options.Timezone)
		if err != nil {
			return err
		}
		result, err := importer.Crontab(name, data, options)
		if err != nil {
			return err
		}
		return a.printImport(result)
	})
	return cmd
}

func (a *app) importYiiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "yii --from URL --dir DIR --timezone ZONE",
		Short: "Print a Yii2 crontab table as a task file",
		Long:  "Print the rows of a Yii2 crontab table as a task file, for review. It only reads,\nand needs no node.",
		Example: `  taskctl import yii --from mysql://reader@db/app --dir /srv/app --timezone Asia/Shanghai
  taskctl import yii --from - --dir /srv/app --timezone Asia/Shanghai < url.txt`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var options importer.YiiOptions
	flags := cmd.Flags()
	flags.StringVar(&options.From, "from", "", "mysql://user:password@host:port/name, or - to read it from standard input")
	flags.StringVar(&options.Table, "table", importer.DefaultYiiTable, "the table")
	flags.StringVar(&options.Dir, "dir", "", "the folder that holds the yii script")
	flags.StringVar(&options.Timezone, "timezone", "", "the application's zone")
	flags.StringVar(&options.PHP, "php", "", "the interpreter (default php)")
	flags.StringVar(&options.User, "user", "", "the user to run as")
	requireFlags(cmd, "from", "dir", "timezone")
	startsAt := cutOverFlags(cmd, &options.Node)
	cmd.RunE = a.offline(func(ctx context.Context, _ []string) (err error) {
		if options.From == "-" {
			const longestURL = 64 << 10
			_, typed, err := readInput("-", longestURL)
			if err != nil {
				return err
			}
			options.From = strings.TrimSpace(string(typed))
		}
		options.StartsAt, err = startsAt(options.Timezone)
		if err != nil {
			return err
		}
		progress := a.err.Progress("Reading " + options.Table)
		result, err := importer.Yii(ctx, options)
		progress.Stop()
		if err != nil {
			return err
		}
		return a.printImport(result)
	})
	return cmd
}

// cutOverFlags adds what both imports share. The result gives --starts-at, read
// in the import's zone or, as the schedules are without one, in this host's.
func cutOverFlags(cmd *cobra.Command, node *string) func(timezone string) (time.Time, error) {
	cmd.Flags().Var(oneText(node), "node", "pin the tasks to this node")
	startsAt := new(instant)
	cmd.Flags().Var(startsAt, "starts-at", "the cut-over: run no slot before this")
	return func(timezone string) (at time.Time, err error) {
		if startsAt.text == "" {
			return time.Time{}, nil
		}
		zone := time.Local
		if timezone != "" {
			zone, err = schedule.Zone(timezone)
			if err != nil {
				return time.Time{}, err
			}
		}
		return *startsAt.in(zone, time.Now()), nil
	}
}

func (a *app) printImport(result importer.Result) (err error) {
	if a.json {
		err = a.printJSON(append([]task.Spec{}, result.Tasks...))
	} else {
		err = a.printTaskFile(task.Definitions{Tasks: result.Tasks})
	}
	a.printNotices(result.Notices)
	return err
}

func (a *app) printNotices(notices []importer.Notice) {
	for _, notice := range notices {
		a.err.Printf("%s\n", notice.String())
	}
}
