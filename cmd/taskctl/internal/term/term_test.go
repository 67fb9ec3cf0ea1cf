package term

import (
	"bufio"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func terminal(width int) (*Stream, *strings.Builder) {
	out := new(strings.Builder)
	return &Stream{w: out, tty: true, width: width}, out
}

func pipe() (*Stream, *strings.Builder) {
	out := new(strings.Builder)
	return &Stream{w: out}, out
}

func expect(t *testing.T, got *strings.Builder, want string) {
	t.Helper()
	if got.String() != want {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

func sample(s *Stream) {
	table := s.Table("NAME", "TAGS", "ERROR", "EXIT").Elastic("ERROR")
	table.Row(Plain("数据备份"), Plain(""), Red.Text("磁盘已满，无法写入备份文件"), Plain("1"))
	table.Row(Plain("sync"), Plain(""), Plain("a\tb\n\x1b[2J"), Plain(""))
	table.Print()
}

func TestTableAlignsWideCharactersAndHidesEmptyColumns(t *testing.T) {
	s, out := terminal(80)
	sample(s)
	expect(t, out, `NAME      ERROR                       EXIT
数据备份  磁盘已满，无法写入备份文件  1
sync      a\tb\n\x1b[2J
`)
}

func TestNarrowTerminalCutsOnlyElasticColumns(t *testing.T) {
	s, out := terminal(30)
	sample(s)
	expect(t, out, `NAME      ERROR           EXIT
数据备份  磁盘已满，无…   1
sync      a\tb\n\x1b[2J
`)
}

func TestSpareColumnsGoWhenTheyDoNotFit(t *testing.T) {
	for width, want := range map[int]string{12: "NAME  MEMORY\nsync  2MiB\n", 11: "NAME\nsync\n"} {
		s, out := terminal(width)
		table := s.Table("NAME", "MEMORY").Spare(1)
		table.Row(Plain("sync"), Plain("2MiB"))
		table.Print()
		expect(t, out, want)
	}
}

func TestPipedTableIsOneLineARow(t *testing.T) {
	s, out := pipe()
	sample(s)
	expect(t, out, "数据备份\t\t磁盘已满，无法写入备份文件\t1\nsync\t\ta\\tb\\n\x1b[2J\t\n")
}

func TestOnlyOurOwnEscapesReachATerminal(t *testing.T) {
	s, out := terminal(80)
	s.color = true
	s.Printf("%s %s %v", Red.Text("\x1b]0;title\a"), "\u009b\u202e\xff", errors.New("a\rb\r\n"))
	expect(t, out, "\x1b[31m"+`\x1b]0;title\x07`+"\x1b[0m "+`\u009b\u202e\xff a\rb`+"\n")
}

func TestFieldsIndentFurtherLines(t *testing.T) {
	fields := []Field{{"command", Plain("cd /\nls\n")}, {"description", Plain("")}, {"dir", Plain("/tmp")}}
	s, out := terminal(80)
	s.Fields(fields...)
	expect(t, out, "command  cd /\n         ls\ndir      /tmp\n")
	s, out = pipe()
	s.Fields(fields...)
	expect(t, out, "command\tcd /\\nls\\n\ndir\t/tmp\n")
}

func TestRelayedOutputDoesNotDependOnItsPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := []string{"a", "备", "😀", "\r", "\n", "\x00", "\x1b", "\xff", "\xe5", "\u0085", "\u202e"}
		output := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "output"), "")
		screen, shown := terminal(80)
		file, saved := pipe()
		toScreen, toFile := screen.Relay(), file.Relay()
		for rest := []byte(output); len(rest) > 0; {
			n := rapid.IntRange(1, min(len(rest), 5)).Draw(t, "piece")
			_, _ = toScreen.Write(rest[:n])
			_, _ = toFile.Write(rest[:n])
			rest = rest[n:]
		}
		toScreen.Close()
		toFile.Close()

		if saved.String() != output {
			t.Fatalf("the pipe got %q", saved)
		}
		if strings.TrimSuffix(shown.String(), "\n") != strings.TrimSuffix(escape(output), "\n") {
			t.Fatalf("the terminal got %q, want %q", shown, escape(output))
		}
		text := strings.ReplaceAll(shown.String(), "\n", "")
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("the terminal got raw bytes in %q", shown)
		}
	})
}

func TestRelative(t *testing.T) {
	for ahead, want := range map[time.Duration]string{
		300 * time.Millisecond: "now",
		-90 * time.Second:      "90s ago",
		299 * time.Second:      "in 5m",
		-47 * time.Hour:        "47h ago",
		72 * time.Hour:         "in 3d",
		30000 * time.Hour:      "in 3y",
	} {
		if got := Relative(ahead); got != want {
			t.Errorf("Relative(%s) = %q, want %q", ahead, got, want)
		}
	}
}

func TestConfirm(t *testing.T) {
	for _, c := range []struct {
		typed           string
		byDefault, want bool
	}{
		{"Y\r\n", false, true}, {" yes\n", false, true}, {"\n", true, true},
		{"\n", false, false}, {"yikes\n", true, false}, {"", true, false},
	} {
		s, _ := terminal(80)
		p := &Prompter{in: bufio.NewReader(strings.NewReader(c.typed)), out: s, interactive: true}
		if got := p.Confirm("Sure?", c.byDefault); got != c.want {
			t.Errorf("%q with default %t: got %t", c.typed, c.byDefault, got)
		}
	}
}

func TestProgressShowsOnlyForLongWorkAndIsWiped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, out := terminal(80)
		s.Progress("Quick").Stop()
		expect(t, out, "")

		progress := s.Progress("Slow")
		time.Sleep(progressEvery * 3 / 2)
		progress.Stop()
		expect(t, out, "Slow… 0s\r        \r")
	})
}
