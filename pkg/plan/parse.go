package plan

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// parse turns the text of one file into a mapping, or reports why it is none.
func (l *loader) parse(file, text string) (node, bool) {
	before := len(l.problems)
	root := node{shape: absent, at: Position{file, 1, 1}}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); len(l.problems) == before; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			l.syntaxError(file, text, err)
			break
		}
		switch next := l.expand(file, document.Content[0], 0); {
		case next.given() && root.given():
			l.add(Position{file, document.Line, document.Column}, "keep one plan in a file", "a second YAML document starts here")
		case next.given():
			root = next
		}
	}
	if len(l.problems) == before && root.shape != mapping {
		l.add(root.at, "a plan is a map that starts with `version: 1`; `orchestrate init` writes one", "the file holds %s", root.shape)
	}
	return root, len(l.problems) == before
}

// expand resolves aliases and merge keys, within the limits.
func (l *loader) expand(file string, y *yaml.Node, depth int) node {
	n := node{shape: absent, at: Position{file, y.Line, y.Column}}
	if !l.spend(n.at, len(y.Value), depth) {
		return n
	}
	switch {
	case y.Kind == yaml.AliasNode:
		return l.expand(file, y.Alias, depth)
	case y.Style&yaml.TaggedStyle != 0 && y.Tag != "!!str":
		l.add(n.at, "remove it, or put the value in quotes", "the YAML tag %q is not supported", y.Tag)
	case y.Kind == yaml.MappingNode:
		n.shape, n.children = mapping, l.expandMapping(file, y, depth+1)
	case y.Kind == yaml.SequenceNode:
		n.shape = list
		for _, item := range y.Content {
			n.children = append(n.children, l.expand(file, item, depth+1))
		}
	case y.Tag != "!!null" || y.Value == "NULL": // In capitals it is SQL's.
		n.shape, n.text = scalar, y.Value
	case y.Value != "":
		n.shape = null
	}
	return n
}

func (l *loader) expandMapping(file string, y *yaml.Node, depth int) []node {
	var children, merges []node
	seen := map[string]Position{}
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := l.expand(file, y.Content[i], depth), l.expand(file, y.Content[i+1], depth)
		first, repeated := seen[key.text]
		switch {
		case l.exhausted:
			return nil
		case key.shape != scalar:
			l.add(key.at, "put the key in quotes, or the whole value if it starts with {{", "a key is %s", key.shape)
			continue
		case repeated:
			l.add(key.at, "keep one of them", "%q is already set on line %d", key.text, first.Line)
		case y.Content[i].Tag == "!!merge" && value.shape == list:
			merges = value.children
		case y.Content[i].Tag == "!!merge":
			merges = []node{value}
		default:
			value.key, value.keyAt = key.text, key.at
			if value.shape != scalar {
				value.at = key.at
			}
			children = append(children, value)
		}
		seen[key.text] = key.at
	}
	for _, merge := range merges {
		if merge.shape != mapping {
			l.add(merge.at, "give it the alias of a map, or a list of them", "<< cannot merge %s", merge.shape)
			continue
		}
		for _, child := range merge.children {
			if _, set := seen[child.key]; !set {
				seen[child.key] = child.keyAt
				children = append(children, child)
			}
		}
	}
	return children
}
