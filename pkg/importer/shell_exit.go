package importer

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// quietExits are the exit codes besides 0 that a command has on a normal day.
// Cron never looks at them, so crontabs are full of such commands.
type quietExits struct {
	filtered bool  // it ends in a filter, which exits with 1 if it prints nothing
	unmet    []int // it ends at a condition that does not hold
}

func (q quietExits) and(other quietExits) quietExits {
	unmet := slices.Concat(q.unmet, other.unmet)
	slices.Sort(unmet)
	return quietExits{q.filtered || other.filtered, slices.Compact(unmet)}
}

var greps = wordSet("grep egrep fgrep zgrep rg")

// quietExits returns those of the whole script.
func (s *script) quietExits() quietExits {
	exits := s.lastExits(s.statements, false)
	// "test || exit" passes on the code of its test, wherever it stands.
	s.contains(func(node syntax.Node) bool {
		or, ok := node.(*syntax.BinaryCmd)
		if ok && or.Op == syntax.OrStmt && s.isBareExit(or.Y) {
			exits = exits.and(s.exits(or.X, true))
		}
		return false
	})
	return exits
}

func (s *script) isBareExit(statement *syntax.Stmt) bool {
	expr, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && s.calls[expr].program == "exit" && len(s.calls[expr].args) == 0
}

func (s *script) lastExits(statements []*syntax.Stmt, guards bool) quietExits {
	if len(statements) == 0 {
		return quietExits{}
	}
	return s.exits(statements[len(statements)-1], guards)
}

// exits returns the quiet exits of a statement. It guards if it decides whether more is run.
// A test that guards nothing is there for its exit code, and so is left to fail.
func (s *script) exits(statement *syntax.Stmt, guards bool) (exits quietExits) {
	if statement == nil || statement.Background {
		return exits
	}
	if statement.Negated {
		return unmetIf(guards, 1)
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return s.calls[command].exits(guards)
	case *syntax.TestClause, *syntax.ArithmCmd:
		return unmetIf(guards, 1)
	case *syntax.BinaryCmd:
		exits = s.exits(command.Y, guards)
		if command.Op == syntax.AndStmt {
			exits = exits.and(s.exits(command.X, true))
		}
	case *syntax.Block:
		return s.lastExits(command.Stmts, guards)
	case *syntax.Subshell:
		return s.lastExits(command.Stmts, guards)
	case *syntax.TimeClause:
		return s.exits(command.Stmt, guards)
	case *syntax.ForClause:
		return s.lastExits(command.Do, guards)
	case *syntax.WhileClause:
		return s.lastExits(command.Do, guards)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			exits = exits.and(s.lastExits(branch.Then, guards))
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			exits = exits.and(s.lastExits(item.Stmts, guards))
		}
	}
	return exits
}

func unmetIf(holds bool, codes ...int) quietExits {
	if !holds {
		return quietExits{}
	}
	return quietExits{unmet: codes}
}

func (c *call) exits(guards bool) (exits quietExits) {
	if c.watched {
		return exits
	}
	switch {
	case c.script != nil && guards:
		exits = c.script.lastExits(c.script.statements, true)
	case c.script != nil:
		exits = c.script.quietExits()
	case greps[c.program] && !guards:
		exits.filtered = !c.hasOption('q', "--quiet", "--silent")
	case c.program == "pkill", c.program == "killall":
		exits = unmetIf(true, 1)
	case greps[c.program], conditions[c.program]:
		exits = unmetIf(guards, 1)
	case c.program == "type", c.program == "command" && c.hasOption('v'):
		exits = unmetIf(guards, 1, 127) // in bash and in dash
	case c.program == "systemctl" && slices.Contains(c.args, "is-active"):
		exits = unmetIf(guards, 3)
	}
	// A daemon keeps the lock that it was started under, so every later run finds it taken.
	expectsTaken := c.lockExit > 1 || c.lockExit == 1 && c.detaches()
	return exits.and(unmetIf(expectsTaken, c.lockExit))
}

var conditions = wordSet("test [ expr pgrep pidof which cmp on_ac_power")
