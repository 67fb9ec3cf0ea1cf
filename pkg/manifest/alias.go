package manifest

import "go.yaml.in/yaml/v4"

// nodeCost is what a node takes from the budget beside its text, so that
// repeating empty nodes is not free.
const nodeCost = 16

// expansionBudget lets shared defaults far outweigh the tasks that use them,
// while time and memory stay linear in the size of the file.
func expansionBudget(fileSize int) int {
	return min(16<<20+100*fileSize, 8*MaxFileSize)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// follow resolves an alias and charges for reading the node. Once the decoder
// has given up it returns an empty one, which ends every descent.
func (d *decoder) follow(n *yaml.Node) *yaml.Node {
	target := resolve(n)
	cost := nodeCost*(1+len(target.Content)) + len(target.Value)
	if cost > d.budget {
		d.fail(n, "", "aliases repeat too much for a file of this size; share less through anchors, or split the file")
	}
	d.budget -= cost
	if d.gaveUp() {
		return &yaml.Node{Kind: target.Kind}
	}
	return target
}

// pair is a mapping's key and value.
type pair struct {
	name       string // the key's text, as the mapping compares it
	key, value *yaml.Node
}

// pairs returns a mapping's own pairs, then those that "<<" merges in and it
// does not override. Keys are the same if fold makes them so.
func (d *decoder) pairs(mapping *yaml.Node, path string, fold func(string) string) []pair {
	return d.mergedPairs(mapping, path, fold, 0)
}

func (d *decoder) mergedPairs(mapping *yaml.Node, path string, fold func(string) string, depth int) []pair {
	pairs := make([]pair, 0, len(mapping.Content)/2)
	firstLine := map[string]int{}
	var merges []*yaml.Node
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := d.follow(mapping.Content[i]), mapping.Content[i+1]
		name := fold(key.Value)
		line, repeated := firstLine[name]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, path, "a key must be plain text; put a value that starts with { in quotes")
		case name == "<<" && key.Style == 0 && value.Kind == yaml.SequenceNode:
			merges = append(merges, d.follow(value).Content...)
		case name == "<<" && key.Style == 0:
			merges = append(merges, value)
		case repeated:
			d.fail(key, join(path, quoteKey(name)),
				`is already given on line %d; remove one or, if a new entry starts here, put "- " in front`, line)
		default:
			firstLine[name] = key.Line
			pairs = append(pairs, pair{name, key, value})
		}
	}
	for _, merge := range merges {
		for _, p := range d.merge(merge, path, fold, depth) {
			d.budget -= min(nodeCost, max(d.budget, 0)) // the next follow reports an empty budget
			if _, overridden := firstLine[p.name]; !overridden {
				firstLine[p.name] = p.key.Line
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func (d *decoder) merge(n *yaml.Node, path string, fold func(string) string, depth int) []pair {
	switch source := d.follow(n); {
	case source.Kind != yaml.MappingNode:
		d.fail(n, path, "<< merges fields only; give it an alias such as *defaults, or a list of them")
	case depth == maxDepth:
		d.fail(n, path, "merges go more than %d deep, or an anchor merges itself; shorten the chain", maxDepth)
	default:
		return d.mergedPairs(source, path, fold, depth+1)
	}
	return nil
}
