package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/tickrun/tickrun/pkg/task"
)

// loadJSON gives valid JSON the shape of a YAML document. The YAML parser
// would refuse some of it: surrogate pairs such as \ud83d\ude00, and the
// control characters that JSON leaves unescaped.
func loadJSON(text []byte) ([]*yaml.Node, *Fault) {
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !task.IsUTF8JSON(line) {
			return nil, fileFault(i+1, "an escape here is half of a surrogate pair, so the text %v", task.ErrNotUTF8)
		}
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	var document yaml.Node
	open := []*yaml.Node{&document}
	line, offset := 1, int64(0)
	for len(document.Content) == 0 || len(open) > 1 {
		token, err := tokens.Token()
		if err != nil {
			return nil, fileFault(line, "not valid JSON: %v", err)
		}
		line += bytes.Count(text[offset:tokens.InputOffset()], []byte("\n"))
		offset = tokens.InputOffset()
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node, parent := jsonNode(token), open[len(open)-1]
		node.Line = line
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			if len(open) > maxDepth {
				return nil, fileFault(line, tooDeep, maxDepth)
			}
			open = append(open, node)
		}
	}
	return document.Content, nil
}

func jsonNode(token json.Token) *yaml.Node {
	switch token {
	case json.Delim('{'):
		return &yaml.Node{Kind: yaml.MappingNode}
	case json.Delim('['):
		return &yaml.Node{Kind: yaml.SequenceNode}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode}
	}
	if text, ok := token.(string); ok {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}
