package importer

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// A wrapper is a program that runs the rest of its arguments, and exits as they do.
type wrapper struct {
	short    string // the letters of the options that take a value
	long     string // the long options that take one
	operands int    // how many arguments stand between the options and the command
}

var wrappersByName = map[string]wrapper{
	"busybox":     {},
	"chronic":     {},
	"chroot":      {operands: 1},
	"chrt":        {operands: 1},
	"cronic":      {},
	"doas":        {short: "uC"},
	"env":         {short: "uC", long: "--unset --chdir"},
	"exec":        {short: "a"},
	"flock":       {short: "wE", long: "--wait --timeout --conflict-exit-code", operands: 1},
	"gosu":        {operands: 1},
	"ionice":      {short: "cn", long: "--class --classdata"},
	"nice":        {short: "n", long: "--adjustment"},
	"nohup":       {},
	"setsid":      {},
	"stdbuf":      {short: "ioe"},
	"su-exec":     {operands: 1},
	"sudo":        {short: "ugDp", long: "--user --group --chdir"},
	"systemd-cat": {short: "tp"},
	"taskset":     {operands: 1},
	"time":        {short: "fo", long: "--format --output"},
	"timeout":     {short: "ks", long: "--kill-after --signal", operands: 1},
}

// wrapping is what the wrappers of a call add to it.
type wrapping struct {
	forks    bool   // setsid -f
	watched  bool   // chronic or cronic acts on its exit code
	lock     string // the file of a flock that gives up when it is taken
	lockExit int    // the exit code of that
}

// unwrap takes the wrappers off a command's words.
func (w *wrapping) unwrap(words []string) []string {
	for len(words) > 0 {
		name := path.Base(words[0])
		wrapper, ok := wrappersByName[name]
		if !ok {
			break
		}
		options, rest := wrapper.cutOptions(words[1:])
		if len(rest) < wrapper.operands {
			return nil
		}
		words = rest[wrapper.operands:]
		switch name {
		case "setsid":
			_, w.forks = firstOption(options, "-f", "--fork")
		case "chronic", "cronic":
			w.watched = true
		case "flock":
			w.readLock(rest[0], options)
			if len(words) > 0 && (words[0] == "-c" || words[0] == "--command") {
				return append([]string{"sh", "-c"}, words[1:]...)
			}
		}
	}
	return words
}

func (w *wrapping) readLock(file string, options map[string]string) {
	_, givesUp := firstOption(options, "-n", "--nb", "--nonblock", "--nonblocking", "-w", "--wait", "--timeout")
	if !givesUp {
		return
	}
	w.lock, w.lockExit = file, 1
	value, _ := firstOption(options, "-E", "--conflict-exit-code")
	if code, err := strconv.ParseUint(value, 10, 8); err == nil {
		w.lockExit = int(code)
	}
}

func firstOption(options map[string]string, names ...string) (value string, found bool) {
	for _, name := range names {
		if value, found = options[name]; found {
			break
		}
	}
	return value, found
}

// cutOptions splits off the leading options. A program with no operand, such as env, may have variables among them.
func (w wrapper) cutOptions(words []string) (options map[string]string, rest []string) {
	options = map[string]string{}
	next := func() (word string) {
		if len(words) > 0 {
			word, words = words[0], words[1:]
		}
		return word
	}
	for len(words) > 0 && (strings.HasPrefix(words[0], "-") || w.operands == 0 && strings.Contains(words[0], "=")) {
		word := next()
		if !isShortOptions(word) {
			name, value, attached := strings.Cut(word, "=")
			if !attached && slices.Contains(strings.Fields(w.long), name) {
				value = next()
			}
			options[name] = value
			continue
		}
		for i := 1; i < len(word); i++ {
			name := "-" + word[i:i+1]
			options[name] = word[i+1:]
			if strings.IndexByte(w.short, word[i]) < 0 {
				continue
			}
			if options[name] == "" {
				options[name] = next()
			}
			break
		}
	}
	return options, words
}

var (
	shells     = wordSet("sh bash dash ash ksh mksh zsh")
	containers = wordSet("docker docker-compose podman kubectl lxc incus")

	shellOptions = wrapper{short: "oO", long: "--rcfile", operands: 1}
	sshOptions   = wrapper{short: "BbcDEeFIiJLlmOopQRSWw", operands: 1}
)

// innerScript returns the text that a program gives to a shell, if any, and whether that shell is elsewhere.
func innerScript(program string, args []string) (text string, remote bool) {
	switch {
	case program == "eval":
		return strings.Join(args, " "), false
	case shells[program]:
		options, rest := shellOptions.cutOptions(args)
		if _, ok := options["-c"]; ok && len(rest) > 0 {
			return rest[0], false
		}
	case program == "su", program == "runuser":
		at := slices.IndexFunc(args, func(arg string) bool {
			return arg == "--command" || isShortOptions(arg) && strings.HasSuffix(arg, "c")
		})
		if at >= 0 && at+1 < len(args) {
			return args[at+1], false
		}
	case program == "ssh":
		if _, rest := sshOptions.cutOptions(args); len(rest) > 1 {
			return strings.Join(rest[1:], " "), true
		}
	case containers[program]:
		at := slices.IndexFunc(args, func(arg string) bool { return shells[path.Base(arg)] })
		if at >= 0 {
			text, _ = innerScript("sh", args[at+1:])
			return text, true
		}
	}
	return "", false
}
