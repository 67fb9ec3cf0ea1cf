package manifest

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/task"
)

// The YAML library builds all the nodes of a document at once, and they take
// ten times the memory of its text. So a long list of tasks is cut between
// entries, and each piece is parsed as a file of its own.
const (
	pieceSize = 64 << 10
	pieceHead = "tasks:\n"
	// stub ends a piece in place of the next entry. Where the parser finds it
	// shows that the cut is between two tasks, and on which line.
	stub = "next"
)

// firstTask finds the indentation and the dash that start each task.
var firstTask = regexp.MustCompile(`\A(?:[^%\n].*\n|\n)*?tasks:\s*\n(?:\s*#.*\n)*\s*?(?m:^)( *- )`)

// parseInPieces reads a file, but does not validate it. It returns nil unless
// all goes well. A fault, or an alias of an anchor in another piece, is left
// to a reading of the whole.
func parseInPieces(filename string, text []byte, size int) *File {
	start := firstTask.FindSubmatch(text[:min(len(text), pieceSize)])
	if len(text) <= size || start == nil {
		return nil
	}
	dash := append([]byte("\n"), start[1]...)
	file := newFile(filename, len(text))
	file.Tasks = make([]task.Spec, 0, min(bytes.Count(text, dash), task.MaxTasks))
	d, tasks := newDecoder(file, source{}, len(text)), reflect.ValueOf(&file.Tasks).Elem()

	p, ok := cutPiece("", text, dash, size, 0)
	if !ok {
		return nil
	}
	outline := p.root // gathers what stands before and after the tasks
	for {
		d.entries(task.SectionTasks, p.tasks, tasks)
		p.tasks.Content = nil
		next, ok := cutPiece(pieceHead, p.rest, dash, size, p.nextLine-2)
		if !ok || len(next.root.Content) > 2 || len(d.faults) > 0 {
			break
		}
		p = next
	}
	last, fault := loadYAML(append([]byte(pieceHead), p.rest...))
	if fault != nil || len(d.faults) > 0 {
		return nil
	}
	shiftLines(last, p.nextLine-2)
	d.entries(task.SectionTasks, last[0].Content[1], tasks)
	outline.Content = append(outline.Content, last[0].Content[2:]...)
	last[0] = outline
	for _, root := range last {
		d.document(root)
	}
	if len(d.faults) > 0 {
		return nil
	}
	return file
}

// piece is the start of a text, up to one of its tasks.
type piece struct {
	root, tasks *yaml.Node
	rest        []byte
	nextLine    int // where rest starts
}

// cutPiece parses head and about size bytes of text, if they end between two tasks.
func cutPiece(head string, text, dash []byte, size, linesBefore int) (piece, bool) {
	past := bytes.Index(text[min(size, len(text)):], dash)
	if past < 0 {
		return piece{}, false
	}
	cut := size + past
	roots, _ := loadYAML(slices.Concat([]byte(head), text[:cut], dash, []byte(stub)))
	if len(roots) != 1 || roots[0].Kind != yaml.MappingNode || roots[0].Column != 1 {
		return piece{}, false
	}
	shiftLines(roots, linesBefore)
	section := roots[0].Content[len(roots[0].Content)-2:]
	key, tasks := section[0], section[1]
	if key.Value != task.SectionTasks || tasks.Kind != yaml.SequenceNode {
		return piece{}, false
	}
	count := len(tasks.Content) - 1
	end := tasks.Content[count]
	tasks.Content = tasks.Content[:count]
	return piece{roots[0], tasks, text[cut+1:], end.Line}, end.Value == stub && end.Column == len(dash)
}

func shiftLines(nodes []*yaml.Node, by int) {
	for _, n := range nodes {
		n.Line += by
		shiftLines(n.Content, by)
	}
}
