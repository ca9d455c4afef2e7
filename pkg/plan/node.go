package plan

import "slices"

type shape string

// The shapes of a node, as messages name them.
const (
	absent  shape = "nothing"
	null    shape = "null"
	scalar  shape = "a single value"
	list    shape = "a list"
	mapping shape = "a map"
)

// node is a YAML value with its aliases and merge keys resolved. It keeps its
// place, file included, through every merge, and is not changed once built.
type node struct {
	shape shape
	at    Position
	text  string
	// key and keyAt are set on the children of a mapping.
	key   string
	keyAt Position
	// children are a list's items or a mapping's values, in file order.
	children []node
}

func (n node) index(key string) int {
	return slices.IndexFunc(n.children, func(c node) bool { return c.key == key })
}

// get returns the value under key. A missing one has its parent's place, so that it can be reported.
func (n node) get(key string) node {
	if i := n.index(key); n.shape == mapping && i >= 0 {
		return n.children[i]
	}
	return node{shape: absent, at: n.at}
}

func (n node) given() bool { return n.shape != absent && n.shape != null }

// overlay returns base as overridden by top: maps merge by key, an explicit
// null removes a key, and any other value replaces the one beneath. A key with
// nothing after it overrides nothing, so commenting out the lines under it
// cannot drop inherited gates.
func overlay(base, top node) node {
	if top.shape == absent {
		return base
	}
	if base.shape != mapping || top.shape != mapping {
		return top
	}
	merged := slices.Clone(base.children)
	for _, child := range top.children {
		if i := base.index(child.key); i >= 0 {
			merged[i] = overlay(merged[i], child)
		} else {
			merged = append(merged, child)
		}
	}
	top.children = slices.DeleteFunc(merged, func(c node) bool { return c.shape == null && base.get(c.key).given() })
	return top
}

// inherit is overlay for whole plans, in which stages merge by name.
func (l *loader) inherit(base, top node) node {
	merged := overlay(base, top)
	if under, over := base.get("stages"), top.get("stages"); under.shape == list && over.shape == list {
		merged.children[merged.index("stages")].children = l.mergeStages(under.children, over.children)
	}
	return merged
}

// mergeStages keeps the inherited order. A new stage follows the one listed
// before it; with none before it, it precedes the first inherited stage that is
// listed, or else comes last.
func (l *loader) mergeStages(base, top []node) []node {
	merged := slices.Clone(base)
	var pending []node
	last := -1
	for _, stage := range top {
		name := stage.get("name")
		i := slices.IndexFunc(merged, func(s node) bool { return name.given() && s.get("name").text == name.text })
		switch {
		case i < 0 && last < 0:
			pending = append(pending, stage)
		case i < 0:
			last++
			merged = slices.Insert(merged, last, stage)
		case i <= last:
			l.add(name.at, "list each stage once, in the order of the plan that this one extends",
				"stage %q is repeated or out of order", name.text)
		default:
			merged[i] = overlay(merged[i], stage)
			merged = slices.Insert(merged, i, pending...)
			last, pending = i+len(pending), nil
		}
	}
	return append(merged, pending...)
}
