package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/console"
	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/engine"
	"github.com/tickrun/tickrun/pkg/executor"
	"github.com/tickrun/tickrun/pkg/executor/command"
	"github.com/tickrun/tickrun/pkg/executor/request"
	"github.com/tickrun/tickrun/pkg/manifest"
	"github.com/tickrun/tickrun/pkg/metrics"
	"github.com/tickrun/tickrun/pkg/secret"
	"github.com/tickrun/tickrun/pkg/server"
	"github.com/tickrun/tickrun/pkg/service"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
	"github.com/tickrun/tickrun/pkg/version"
)

// replyTime is how long replies get to leave once the last run is recorded.
const replyTime = 2 * time.Second

// ballast makes the collector wait for this much more garbage before each
// cycle. A node's live heap is tiny and a burst's garbage is not, so that saves
// a tenth of its time. Unlike a higher GOGC it adds little to a large heap, and
// being never touched, it takes no memory itself.
const ballast = 12 << 20

func serve(ctx context.Context, s *settings) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	log, output := newLog(s.logLevel)
	defer output.flush()
	if err := command.HideEnvironment(); err != nil {
		log.Warn("commands may be able to read this node's environment", "error", err)
	}

	// Whatever can be refused is refused before the database is touched.
	file, err := readTasks(s.tasks)
	if err != nil {
		return err
	}
	listener, err := listen(s, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	tokens, err := loadTokens(listener.Addr(), log)
	if err != nil {
		return err
	}
	name, err := s.nodeName(listener.Addr())
	if err != nil {
		return err
	}

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	starting, stopStarting := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stopStarting()
	startup := beginStartup(listener, log)
	defer startup.end()

	var db *store.Store
	err = startup.retry(starting, func() (err error) {
		options := store.Options{URL: s.database, Pool: s.pool, Lease: s.lease.Std(), Report: startup.report}
		db, err = store.Open(starting, options)
		return err
	})
	if err != nil {
		return notStarted(starting, fmt.Errorf("%s: %w", describeDatabase(s.database), err), log)
	}
	defer db.Close()
	command.ReapIfInit()
	kinds := []executor.Kind{request.New(request.Options{
		Limit: s.maxRequests, AllowLinkLocal: s.allowLinkLocal, UserAgent: "Tickrun/" + version.String(),
	})}
	if !s.noCommands {
		kinds = append(kinds, command.New(command.Options{Limit: s.maxCommands, InheritPostgresLogin: !db.IsPostgres()}))
	}
	var node *engine.Engine
	err = startup.retry(starting, func() (err error) {
		node, err = engine.New(starting, engine.Options{
			Store: db, Log: log, LogOutput: output, Node: name, Labels: s.labels, Budget: s.budget.Std(),
			Kinds:   kinds,
			Secrets: secret.NewSource(os.Environ(), s.secretsDir), AllowLinkLocal: s.allowLinkLocal,
			Retention: store.Retention{For: s.keepFor.Std(), Runs: s.keepRuns}, PingURL: s.pingURL,
		})
		return err
	})
	if err != nil {
		return notStarted(starting, err, log)
	}
	defer node.Close()
	actions := service.New(service.Options{Store: db, Engine: node, Tokens: tokens, Log: log})
	if file != nil {
		err = startup.retry(starting, func() error { return applyTasks(starting, actions, file, log) })
	}
	if err != nil || starting.Err() != nil {
		return notStarted(starting, err, log)
	}

	web := server.New(server.Options{
		Service: actions, Console: console.New(actions), Log: log,
		Metrics: metrics.Handler(metrics.Options{
			Store: db, Node: node.Node, InFlight: node.InFlight, LogDropped: node.LogDropped,
			MaxTasks: s.maxTaskSeries, Log: log,
		}),
	})
	port, stopped := startup.end(), make(chan error, 1)
	go func() { stopped <- web.Serve(port) }()
	log.Info("listening", "url", "http://"+listener.Addr().String(), "database", describeDatabase(s.database),
		"node", name, "self_tick", s.selfTick)
	output.flush()
	if s.selfTick {
		go node.SelfTick()
	}

	select {
	case err = <-stopped:
	case <-signals:
	case <-db.Obsolete():
		err = db.WhyObsolete()
		log.Error("this node starts nothing more, and exits once its runs are recorded", "error", err)
		awaitRuns(node, signals)
	}
	shutDown(node, web, s.drain.Std(), signals, log)
	return err
}

// notStarted is no failure if the node was told to stop.
func notStarted(starting context.Context, err error, log *slog.Logger) error {
	if starting.Err() == nil || errors.Is(err, store.ErrStillFenced) {
		return err
	}
	log.Info("stopped while waiting to start")
	return nil
}

// awaitRuns drains a node that nobody has told to stop, so --drain does not
// count until the first signal.
func awaitRuns(node *engine.Engine, signals <-chan os.Signal) {
	drained := make(chan struct{})
	go func() {
		node.Drain()
		close(drained)
	}()
	select {
	case <-drained:
	case <-signals:
	}
}

// shutDown waits for the node's runs. It keeps serving meanwhile, so that they
// can still be followed and canceled.
func shutDown(node *engine.Engine, web *http.Server, drain time.Duration, signals <-chan os.Signal, log *slog.Logger) {
	log.Info("shutting down; a second signal interrupts runs", "runs", node.InFlight(task.KindCommand)+node.InFlight(task.KindHTTP))
	var timeout <-chan time.Time
	if drain > 0 {
		timeout = time.After(drain)
	}
	go func() {
		select {
		case <-signals:
		case <-timeout:
		}
		log.Warn("interrupting runs")
		node.Interrupt()
	}()
	node.Drain()
	stopServing(web, log)
}

func describeDatabase(database string) string {
	if path, err := filepath.Abs(database); err == nil && store.IsSQLite(database) {
		return path
	}
	return dburl.Redact(database)
}

func loadTokens(address net.Addr, log *slog.Logger) (auth.Static, error) {
	tokens, err := auth.FromEnvironment(os.LookupEnv)
	if err != nil || len(tokens) > 0 {
		return tokens, err
	}
	if !address.(*net.TCPAddr).IP.IsLoopback() {
		return nil, fmt.Errorf("%s is reachable from other hosts and no token is set; set %s to %d or more random characters", address, auth.AdminVariable, auth.MinTokenLength)
	}
	path, err := auth.LocalTokenPath()
	if err != nil {
		return nil, err
	}
	log.Info("using the local admin token, which taskctl finds by itself", "file", path)
	return auth.Local(path)
}

func readTasks(path string) (*manifest.File, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--tasks: %w", err)
	}
	return manifest.Parse(path, data)
}

func applyTasks(ctx context.Context, actions *service.Service, file *manifest.File, log *slog.Logger) error {
	result, err := actions.Apply(ctx, service.Caller{Name: "--tasks", Role: auth.Admin}, api.ApplyParams{}, file.Definitions)
	if problem, ok := errors.AsType[*api.Problem](err); ok && len(problem.Faults) > 0 {
		return file.Explain(api.TaskFaults(problem.Faults))
	} else if err != nil {
		return fmt.Errorf("--tasks: %w", err)
	}
	log.Info("applied tasks", "created", result.Created, "updated", result.Updated, "unchanged", result.Unchanged)
	for _, warning := range result.Warnings {
		log.Warn("task cannot run", "task", warning.Name, "reason", warning.Message)
	}
	return nil
}
