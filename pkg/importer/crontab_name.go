package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
)

// jobName returns a name such as "backup-shop-k3f7qa". It depends on this job
// alone, so that it survives changes to other lines. The node counts too, so
// that one crontab can be imported from several hosts.
//
// Were a name to change, importing again would double its job. So names go by
// the text alone, and not by the cron or by what the shell parser makes of it.
func jobName(j job, user, node string) string {
	command, input, _ := splitInput(j.command)
	parts := []string{strings.ToLower(j.schedule), user, node, command, strings.TrimSpace(input)}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	hash := strings.ToLower(base32.HexEncoding.EncodeToString(sum[:5])[:6])
	return cmp.Or(summarize(command), "job") + "-" + hash
}

var (
	// preludes start commands that only prepare for the real one.
	preludes = wordSet("cd test [ [[ . source export set umask ulimit sleep command if for while fi done")
	// wrappers run what follows them.
	wrappers = wordSet("then else do { exec env nice ionice nohup setsid sudo time timeout flock chronic " +
		"sh bash dash zsh python php perl ruby node uv poetry bundle run")

	commandSeparator = regexp.MustCompile(`&&|[;|]`)
	scriptExtension  = regexp.MustCompile(`\.(sh|bash|py|php|pl|rb|js)$`)
)

// isWrapper also knows versioned interpreters, such as python3.12.
func isWrapper(program string) bool { return wrappers[strings.TrimRight(program, "0123456789.")] }

// summarize names a shell command after its main program and first arguments.
func summarize(command string) string {
	for _, simple := range commandSeparator.Split(command, -1) {
		if words := tellingWords(simple); len(words) > 0 {
			return strings.Join(words, "-")
		}
	}
	return ""
}

// tellingWords picks a few words from one simple command. It leaves out the
// values of options and all of a URL but its host, where credentials go.
func tellingWords(simple string) (words []string) {
	const maxWords, maxWordLength = 3, 30
	pastOption := false
	for word := range strings.FieldsSeq(simple) {
		word = strings.Trim(word, `"'()`)
		base, started := path.Base(word), len(words) > 0
		address, err := url.Parse(word)
		switch {
		case len(words) == maxWords, strings.ContainsAny(word, "<>"), strings.HasPrefix(word, "#"):
			return words
		case !started && preludes[base]:
			return words
		case err == nil && address.Host != "":
			base = address.Hostname()
		case strings.HasPrefix(word, "-"):
			pastOption = started
			continue
		case strings.ContainsAny(word, "=@`") || strings.Contains(base, "$"), pastOption && !strings.HasPrefix(word, "/"):
			continue
		case base == "sh", !started && leadsIn(base):
			continue
		}
		if slug := slugify(scriptExtension.ReplaceAllString(base, "")); slug != "" && len(slug) <= maxWordLength {
			words = append(words, slug)
		}
	}
	return words
}

// leadsIn reports whether a word is a wrapper, or the lock file or time limit of one.
func leadsIn(word string) bool {
	return isWrapper(word) || strings.HasSuffix(word, ".lock") || strings.Trim(word, "0123456789smh") == ""
}

// slugify keeps letters, digits, dots and underscores, with a dash for the rest.
func slugify(text string) string {
	return strings.Trim(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	}), "-"), ".-")
}
