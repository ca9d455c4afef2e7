package parity

import (
	"maps"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// Allows reports whether the plan has a `differences` entry for something.
func Allows(p *plan.Plan, in string) bool {
	return slices.ContainsFunc(p.Differences, func(d plan.Difference) bool { return d.In == in })
}

// Pin returns an entry that allows the tables to differ in something exactly as they do now.
func Pin(old, next *catalog.Table, in, reason string) plan.Difference {
	return plan.Difference{In: in, Old: shown(definition(old, in)), New: shown(definition(next, in)), Reason: reason}
}

// definition is what a table has for the subject of a `differences` entry, or "".
func definition(t *catalog.Table, in string) string {
	switch kind, name, _ := strings.Cut(in, " "); kind {
	case "sorting-key":
		return t.SortingKey
	case "primary-key":
		return t.PrimaryKey
	case "partition-key", plan.CheckSplitVersions:
		return t.PartitionKey
	case "engine":
		return strings.TrimSuffix(t.Family()+"("+strings.Join(t.Arguments(), ", ")+")", "()")
	case "ttl":
		return t.TTL()
	case "storage-policy":
		return t.StoragePolicy
	case "expression":
		column, _ := t.Column(name)
		return column.Expression
	default:
		for _, d := range t.Definitions(strings.ToUpper(kind)) {
			if d.Name == name {
				return d.SQL
			}
		}
		return ""
	}
}

// entries holds the plan to its word: each pin is true, and each entry still explains something.
func (c *comparison) entries() {
	for _, name := range slices.Sorted(maps.Keys(c.plan.Columns)) {
		entry := c.plan.Columns[name]
		was, inOld := c.old.Column(name)
		is, inNew := c.next.Column(name)
		remove := "Remove the entry at " + entry.At.String()
		switch {
		case !inOld && !inNew:
			c.add(StaleEntry, name, remove, "neither table has the column %s", name)
		case !c.pinned(name, entry.At, entry.Old, was.Type, c.old) || !c.pinned(name, entry.At, entry.New, is.Type, c.next):
		case entry.Forward != "" && (!inNew || !is.Stored()):
			c.add(StaleEntry, name, "Remove `forward` at "+entry.At.String(), "%s is no stored column of %s, so nothing is converted", name, c.next.Name)
		case was.Type == is.Type && class(was) == class(is) && entry.Forward == "" && entry.Back == "":
			c.add(StaleEntry, name, remove, "%s is %s in both tables", name, is.Type)
		}
	}
	for _, d := range c.plan.Differences {
		was, is := definition(c.old, d.In), definition(c.next, d.In)
		if !c.pinned(d.In, d.At, d.Old, was, c.old) || !c.pinned(d.In, d.At, d.New, is, c.next) {
			continue
		}
		// One spelling can give other values on converted columns, and both tables can split versions alike.
		spelling := strings.HasPrefix(d.In, "expression ") && d.Old == "" && d.New == "" || d.In == plan.CheckSplitVersions
		if sqltext.SameKey(was, is) && (!spelling || is == "") {
			c.add(StaleEntry, d.In, "Remove the entry at "+d.At.String(), "both tables have %s for %s", shown(is), d.In)
		}
	}
}

// pinned reports whether a pin, if there is one, is true of a table.
func (c *comparison) pinned(subject string, at plan.Position, pin, actual string, t *catalog.Table) bool {
	if pin == "" || sqltext.SameKey(pin, actual) || sqltext.Same(pin, shown(actual)) {
		return true
	}
	c.add(WrongPin, subject, "Correct the table, or the entry at "+at.String(), "the plan pins %s in %s as %s, and it is %s", subject, t.Name, pin, shown(actual))
	return false
}
