package main

import (
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tickrun/tickrun/pkg/server"
)

const (
	// ownFiles is for the standard streams, the helper, secrets and notifications.
	ownFiles = 48
	// A connection of the pool takes three with SQLite.
	filesPerPooled, filesPerCommand = 3, 2
	minClients, maxClients          = 8, 10_000

	// The kernel counts threads as processes. A command is often a shell and a pipe.
	ownThreads, processesPerCommand = 64, 3
)

// listen opens the node's address. It shares out the host's limits between
// clients and runs, and lowers the caps in s to fit.
func listen(s *settings, log *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", s.listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	clients := fitFiles(s, resourceLimit(unix.RLIMIT_NOFILE), log)
	fitProcesses(s, processLimit(), log)
	return server.Limit(listener.(*net.TCPListener), clients), nil
}

// fitFiles returns how many connections clients may have.
func fitFiles(s *settings, limit int, log *slog.Logger) (clients int) {
	clients = min(max(limit/4, minClients), maxClients)
	// A fifth is spare, for name lookups and connections that are kept alive.
	available := float64(limit-clients-ownFiles-filesPerPooled*s.options.Pool) * 4 / 5
	wanted := float64(s.options.MaxRequests)
	if !s.noCommands {
		wanted += filesPerCommand * float64(s.options.MaxCommands)
	}
	if wanted <= available {
		return clients
	}
	share := available / wanted
	s.options.MaxCommands = max(int(float64(s.options.MaxCommands)*share), 1)
	s.options.MaxRequests = max(int(float64(s.options.MaxRequests)*share), 1)
	log.Warn("fewer runs go at once, to fit the limit on open files; raise it with LimitNOFILE or ulimit -n",
		"limit", limit, "max_commands", s.options.MaxCommands, "max_requests", s.options.MaxRequests,
		"max_connections", clients)
	return clients
}

func fitProcesses(s *settings, limit int, log *slog.Logger) {
	commands := max((limit-ownThreads)/processesPerCommand, 1)
	if s.noCommands || s.options.MaxCommands <= commands {
		return
	}
	s.options.MaxCommands = commands
	log.Warn("fewer commands go at once, to fit the limit on processes; raise it with TasksMax or ulimit -u",
		"limit", limit, "max_commands", commands)
}

// resourceLimit is the soft limit. Go has raised that on files to the hard one.
func resourceLimit(resource int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

func processLimit() int {
	memberships, _ := os.ReadFile("/proc/self/cgroup") // only Linux has it
	limit := cgroupProcessLimit("/sys/fs/cgroup", string(memberships))
	if os.Geteuid() == 0 {
		return limit // the other does not bind root
	}
	return min(limit, resourceLimit(unix.RLIMIT_NPROC))
}

// cgroupProcessLimit is the lowest pids.max of the node's cgroup and those above it.
func cgroupProcessLimit(root, memberships string) int {
	limit := math.MaxInt32
	for line := range strings.Lines(memberships) {
		// The controller is empty in version 2, which has one tree for all.
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "pids" {
			continue
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			text, _ := os.ReadFile(path.Join(root, fields[1], group, "pids.max"))
			if most, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
				limit = min(limit, most)
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
