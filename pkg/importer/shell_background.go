package importer

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// detaches reports whether the script seems to start something that outlives it.
func (s *script) detaches() bool {
	return s.leavesJobs() || s.keepsAlive() || slices.ContainsFunc(s.all, (*call).detaches)
}

// leavesJobs reports whether the script has an & with no wait after it.
func (s *script) leavesJobs() (left bool) {
	s.contains(func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			left = left || node.Background
		case *syntax.CallExpr:
			// A wait for some jobs may leave others.
			if c := s.calls[node]; c.program == "wait" && len(c.args) == 0 {
				left = false
			}
		}
		return false
	})
	return left
}

var probes = wordSet("pgrep pidof ps")

// keepsAlive reports whether the script looks for a process, and acts if there is none.
// What it then starts is a daemon, even if its & is in another file.
func (s *script) keepsAlive() bool {
	var offsets []uint
	for expr, c := range s.calls {
		if probes[c.program] || c.program == "kill" && c.hasOption('0') {
			offsets = append(offsets, expr.Pos().Offset())
		}
	}
	slices.Sort(offsets)
	probesBetween := func(start, end syntax.Pos) bool {
		next, _ := slices.BinarySearch(offsets, start.Offset())
		return next < len(offsets) && offsets[next] < end.Offset()
	}
	return len(offsets) > 0 && s.contains(func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			otherwise := node.Op == syntax.OrStmt || node.Op == syntax.AndStmt && node.X.Negated
			return otherwise && probesBetween(node.X.Pos(), node.OpPos)
		case *syntax.IfClause:
			return probesBetween(node.Pos(), node.ThenPos)
		}
		return false
	})
}

var (
	daemonizers = wordSet("daemon daemonize start-stop-daemon")
	startVerbs  = wordSet("start restart resurrect --daemon --daemonize")
	// managers have a daemon of their own start what they are asked to.
	managers = wordSet("systemctl supervisorctl monit sv virsh ssh")
	// mentioners take a command's words as mere text.
	mentioners = wordSet("echo printf logger mail grep egrep pgrep pkill")
)

func (c *call) detaches() bool {
	switch {
	case c.forks:
		return true
	case c.script != nil:
		return !c.remote && c.script.detaches()
	case c.program == "screen", c.program == "tmux":
		return c.hasOption('d')
	case managers[c.program], containers[c.program], mentioners[c.program]:
		return false
	}
	return daemonizers[c.program] || slices.ContainsFunc(c.args, func(arg string) bool { return startVerbs[arg] })
}

// hasBashRedirect reports whether the script has a &>, which dash reads as & and then >.
func (s *script) hasBashRedirect() bool {
	return s.contains(func(node syntax.Node) bool {
		redirect, ok := node.(*syntax.Redirect)
		return ok && (redirect.Op == syntax.RdrAll || redirect.Op == syntax.AppAll)
	})
}
