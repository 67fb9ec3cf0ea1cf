package task

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tickrun/tickrun/pkg/secret"
)

// A parameter becomes a variable, so it must not be one that steers a shell,
// the loader or an interpreter, or sends a program elsewhere.
var (
	steeringNames = strings.Fields(`
		PATH CDPATH FPATH path cdpath fpath module_path IFS ENV SHELL SHELLOPTS BASHOPTS GLOBIGNORE EXECIGNORE
		PS0 PS1 PS2 PS3 PS4 PROMPT_COMMAND POSIXLY_CORRECT ZDOTDIR NULLCMD READNULLCMD TMOUT
		OPTIND OPTARG RANDOM SRANDOM SECONDS LINENO HISTCMD SHLVL PPID UID EUID GROUPS _
		HOME USER LOGNAME PWD OLDPWD TMPDIR EDITOR VISUAL PAGER LESSOPEN LESSCLOSE LANG
		GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH TZDIR HOSTALIASES LOCALDOMAIN RES_OPTIONS LIBPATH
		NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED PHPRC PHP_INI_SCAN_DIR
		RUBYOPT RUBYLIB GEM_HOME GEM_PATH PERLLIB CLASSPATH JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS _JAVA_OPTIONS
		JDK_JAVA_OPTIONS GODEBUG GOFLAGS MAKEFLAGS TAR_OPTIONS RSYNC_RSH AWKPATH AWKLIBPATH
		GIT_DIR GIT_EXEC_PATH GIT_ASKPASS GIT_PAGER GIT_EDITOR GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND
		SSH_ASKPASS SUDO_ASKPASS CURL_HOME CURL_CA_BUNDLE REQUESTS_CA_BUNDLE WGETRC SSLKEYLOGFILE
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy`)
	steeringPrefixes = strings.Fields(`
		LD_ DYLD_ BASH MALLOC_ LC_ XDG_ PYTHON PERL5 LUA_ DOTNET_ OPENSSL_ SSL_CERT_ GIT_SSH GIT_CONFIG`)
)

func init() {
	declare(Field{
		Path: "params", Label: "Parameters", Topic: TopicDetails, Visible: true,
		Help:       "Values that an operator may give to a run.",
		MaxEntries: MaxValues, Example: "{name: CUSTOMER, default: all}",
		check: checkParams,
	}, Field{
		Path: "params.name", Visible: true,
		Help:    "Its name, which is also that of a command's variable.",
		MaxSize: MaxShortNameLength, Example: "CUSTOMER",
		checkText: (*validator).paramName,
	}, Field{
		Path: "params.description", Visible: true,
		Help: "What the value means.", Example: "Whose invoices",
	}, Field{
		Path: "params.pattern", Visible: true,
		Help:  "A regular expression that the whole value must match.",
		Style: StylePattern, Example: "[0-9]+",
	}, Field{
		Path: "params.choices", Visible: true,
		Help:    "The only values that it takes.",
		MaxSize: MaxValueSize, MaxEntries: 256, Example: "full",
	}, Field{
		Path: "params.default", Visible: true,
		Help:  "The value when none is given. Without one, a value is required.",
		Style: StyleProse, MaxSize: MaxValueSize, Example: "all",
	}, Field{
		Path: "outputs", Topic: TopicPlacement, Visible: true, Excludes: []string{"every_node", "shards"},
		Help:    "The names of the values that each run must give, for the tasks after it.",
		MaxSize: MaxShortNameLength, MaxEntries: MaxValues, Commas: true, Example: "FILE",
		checkText: func(v *validator, path, name string) bool { return v.valueName(path, name, "_-.") },
	})
}

func (v *validator) valueName(path, name, punctuation string) bool {
	switch {
	case !v.name(path, name, MaxShortNameLength):
	case wordPrefix(name, punctuation) != name || unicode.IsDigit(rune(name[0])) || name[0] == '-':
		v.add(path, "cannot be %s; use only ASCII letters, digits and %s, and start with a letter", Quote(name), punctuation)
	default:
		return true
	}
	return false
}

func (v *validator) paramName(path, name string) bool {
	startsIt := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case !v.valueName(path, name, "_"):
	case startsIt("TICKRUN_"):
		v.add(path, "names that start with TICKRUN_ are reserved; choose another")
	case slices.Contains(steeringNames, name) || slices.ContainsFunc(steeringPrefixes, startsIt):
		v.add(path, "%s is a variable that steers a shell, the loader or other programs; choose another name", name)
	default:
		return true
	}
	return false
}

func checkParams(v *validator, s *Spec) {
	for i := range s.Params {
		p := &s.Params[i]
		_, inEnv := s.Env[p.Name]
		switch {
		case s.Param(p.Name) != p:
			v.add("params", "has %s twice; remove one", p.Name)
		case inEnv:
			v.add("params", "%s is in env too; remove it there, since a command gets each parameter as a variable", p.Name)
		case p.Default == nil && (s.Schedule != "" || len(s.Parents()) > 0):
			v.add("params", "%s has no default, and nobody gives a value to a scheduled or chained run; add one", p.Name)
		case p.Default != nil && len(secret.References(*p.Default)) > 0:
			v.add("params", "the default of %s holds a reference, but a value stays text; put the reference in env "+
				"or in the request", p.Name)
		default:
			v.paramValues(p)
		}
	}
	if err := checkTotal(s.WithDefaults(nil)); err != nil {
		v.add("params", "the defaults %v", err)
	}
}

func (v *validator) paramValues(p *Param) {
	for _, choice := range p.Choices {
		if err := p.check(choice); err != nil {
			v.add("params", "a choice of %s %v", p.Name, err)
			return
		}
	}
	if p.Default == nil {
		return
	}
	if err := p.check(*p.Default); err != nil {
		v.add("params", "the default of %s %v", p.Name, err)
	}
}
