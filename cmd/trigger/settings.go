package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/executor/command"
	"github.com/tickrun/tickrun/pkg/executor/request"
	"github.com/tickrun/tickrun/pkg/metrics"
	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

const (
	defaultPort = "8080"
	minLease    = time.Second
)

type settings struct {
	listen, database, tasks, node, secretsDir, pingURL string
	labels                                             map[string]string
	selfTick, noCommands, allowLinkLocal               bool
	lease, budget, drain, keepFor                      task.Duration
	pool, maxCommands, maxRequests, maxTaskSeries      int
	keepRuns                                           int64
	logLevel                                           slog.Level
}

func (s *settings) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&s.listen, "listen", "", "`address` to serve on (default 127.0.0.1:8080, or all interfaces on $PORT)")
	f.StringVar(&s.database, "database", "", "SQLite `file`, postgres://… or mysql://… (default: a file in your data folder)")
	f.IntVar(&s.pool, "pool", store.DefaultPool, "most database connections")
	f.StringVar(&s.tasks, "tasks", "", "task `file` to apply at start")
	f.BoolVar(&s.selfTick, "self-tick", false, "tick this node from within, for laptops and VMs")
	f.StringVar(&s.node, "node", "", "`name` of this node (default: the host's, with the port unless it is 8080)")
	f.StringToStringVar(&s.labels, "labels", nil, "`labels` for runs_on, such as region=eu,disk=ssd")
	f.TextVar(&s.lease, "lease", task.Duration(store.DefaultLease), "`time` after which a silent node's runs are lost")
	f.TextVar(&s.budget, "budget", task.Duration(0), "longest `time` that the host lets a request live; 0 is no limit")
	f.TextVar(&s.drain, "drain", task.Duration(0), "longest `time` to wait for runs at shutdown; 0 is no limit")
	f.IntVar(&s.maxCommands, "max-commands", command.DefaultLimit, "most commands in flight")
	f.IntVar(&s.maxRequests, "max-requests", request.DefaultLimit, "most HTTP tasks in flight")
	f.BoolVar(&s.noCommands, "no-commands", false, "run only HTTP tasks")
	f.BoolVar(&s.allowLinkLocal, "allow-link-local", false, "let tasks and channels reach link-local and cloud metadata addresses")
	f.StringVar(&s.secretsDir, "secrets-dir", "", "`folder` with one file for each ${secret:NAME}")
	f.TextVar(&s.keepFor, "keep-for", task.Duration(store.DefaultRetention.For), "`time` for which runs are kept")
	f.Int64Var(&s.keepRuns, "keep-runs", store.DefaultRetention.Runs, "most runs kept of each task")
	f.StringVar(&s.pingURL, "ping-url", "", "`URL` that each healthy tick requests, for an outside monitor")
	f.IntVar(&s.maxTaskSeries, "max-task-series", metrics.DefaultMaxTasks, "most tasks with metrics of their own")
	f.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "`level`: debug, info, warn or error")
}

// complete fills in what no flag set, from the environment and the defaults,
// and checks the result.
func (s *settings) complete(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		variable := "TICKRUN_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !f.Changed && f.Annotations[cobra.FlagSetByCobraAnnotation] == nil {
			if problem := f.Value.Set(value); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", variable, problem))
			}
		}
	})
	if err != nil {
		return err
	}
	if port := os.Getenv("PORT"); s.listen == "" && port != "" {
		s.listen = ":" + port
	}
	s.listen = cmp.Or(s.listen, "127.0.0.1:"+defaultPort)
	if err := s.readDatabase(cmd.Flags().Changed("database")); err != nil {
		return err
	}
	return errors.Join(s.completeDatabase(), s.check())
}

// readDatabase refuses a setting that is there but empty: it is usually a secret
// that failed to arrive, and a node must not quietly leave its cluster for SQLite.
func (s *settings) readDatabase(byFlag bool) error {
	_, byVariable := os.LookupEnv("TICKRUN_DATABASE")
	path, byFile := os.LookupEnv("TICKRUN_DATABASE_FILE")
	if byFile && !byFlag {
		if byVariable {
			return errors.New("TICKRUN_DATABASE and TICKRUN_DATABASE_FILE are both set; unset one")
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("TICKRUN_DATABASE_FILE: %w", err)
		}
		s.database = strings.TrimPrefix(string(data), "\ufeff")
	}
	if s.database = strings.TrimSpace(s.database); s.database == "" && (byFlag || byVariable || byFile) {
		return errors.New("the database setting is empty; give a file or a URL, or unset it")
	}
	return nil
}

func (s *settings) completeDatabase() error {
	for _, host := range [][2]string{{"K_SERVICE", "Cloud Run"}, {"AWS_LAMBDA_FUNCTION_NAME", "Lambda"}} {
		if os.Getenv(host[0]) != "" && store.IsSQLite(s.database) {
			return fmt.Errorf("SQLite cannot be used on %s, where files vanish and instances share none; set TICKRUN_DATABASE to postgres://… or mysql://…", host[1])
		}
	}
	if s.database != "" {
		return nil
	}
	folder := os.Getenv("XDG_DATA_HOME")
	if folder == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("there is no data folder for the database (%w); set --database", err)
		}
		if folder = filepath.Join(home, ".local", "share"); runtime.GOOS == "darwin" {
			folder = filepath.Join(home, "Library", "Application Support")
		}
	}
	s.database = filepath.Join(folder, "tickrun", "tickrun.db")
	return nil
}

func (s *settings) check() (err error) {
	demand := func(ok bool, format string, args ...any) {
		if !ok {
			err = errors.Join(err, fmt.Errorf(format, args...))
		}
	}
	demand(s.lease.Std() >= minLease, "--lease is %s; want at least %s", s.lease, minLease)
	demand(s.budget == 0 || s.budget.Std() >= engine.MinBudget, "--budget is %s; want at least %s, to run, kill and record anything", s.budget, engine.MinBudget)
	demand(s.pool >= 2, "--pool is %d; want at least 2, since the lease has a connection of its own", s.pool)
	demand(s.maxCommands >= 1, "--max-commands is %d; want at least 1, or use --no-commands", s.maxCommands)
	demand(s.maxRequests >= 1, "--max-requests is %d; want at least 1", s.maxRequests)
	demand(s.maxTaskSeries >= 0, "--max-task-series is %d; want 0 or more", s.maxTaskSeries)
	demand(s.keepFor > 0, "--keep-for is 0; want a time such as 30d")
	demand(s.keepRuns >= 1, "--keep-runs is %d; want at least 1", s.keepRuns)
	demand(s.labels["node"] == "", "--labels cannot set node; use --node")
	if s.secretsDir != "" {
		info, problem := os.Stat(s.secretsDir)
		demand(problem == nil && info.IsDir(), "--secrets-dir %s is not a folder", s.secretsDir)
	}
	if s.pingURL != "" && !strings.HasPrefix(s.pingURL, "${secret:") {
		u, problem := url.Parse(secret.Replace(s.pingURL, "x"))
		demand(problem == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https"), "--ping-url is not an http:// or https:// URL")
	}
	labels := map[string]string{"node": cmp.Or(s.node, "unnamed")}
	maps.Copy(labels, s.labels)
	if problem := task.ValidateLabels(labels); problem != nil {
		err = errors.Join(err, fmt.Errorf("--node or --labels: %w", problem))
	}
	return err
}

// nodeName tells apart the nodes of one host by their ports.
func (s *settings) nodeName(address net.Addr) (string, error) {
	if s.node != "" {
		return s.node, nil
	}
	host, err := os.Hostname()
	if _, port, _ := net.SplitHostPort(address.String()); port != defaultPort {
		host += ":" + port
	}
	return host, err
}
