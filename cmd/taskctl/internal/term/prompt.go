package term

import (
	"bufio"
	"os"
	"strings"
)

// Prompter asks a person questions.
type Prompter struct {
	in          *bufio.Reader
	out         *Stream
	interactive bool
}

// NewPrompter asks on out and reads the answers from in.
func NewPrompter(in *os.File, out *Stream) *Prompter {
	return &Prompter{in: bufio.NewReader(in), out: out, interactive: out.tty && isTerminal(in)}
}

// Interactive reports whether someone can see a question and answer it.
func (p *Prompter) Interactive() bool { return p.interactive }

// Ask returns the line typed in answer. It reports false at the end of input,
// and at once if nobody is there, so that a script never hangs.
func (p *Prompter) Ask(question string) (answer string, answered bool) {
	if !p.interactive {
		return "", false
	}
	p.out.Printf("%s ", Bold.Text(question))
	line, err := p.in.ReadString('\n')
	if err != nil {
		p.out.write("\n")
	}
	return strings.TrimSpace(line), err == nil
}

// Confirm asks for yes or no. A bare Enter gives the default.
func (p *Prompter) Confirm(question string, byDefault bool) bool {
	choices := " [y/N]"
	if byDefault {
		choices = " [Y/n]"
	}
	answer, answered := p.Ask(question + choices)
	if answer == "" {
		return answered && byDefault
	}
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
