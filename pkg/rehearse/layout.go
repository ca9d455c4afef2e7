package rehearse

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// layout is what an application knows of its table, in terms that hold before and after the swap.
type layout struct {
	old, successor table
	conversions    map[string]plan.Column

	// plain is true where rows of one key add up, and false where they replace each other.
	plain     bool
	version   clock
	tombstone string
	// stamps are the columns, other than the version, that every write sets to the present.
	stamps []clock

	// shared are the successor's columns that both tables let the application write.
	shared []column
	// identity are the shared columns by which the application addresses a row.
	identity []column
	// stable are the columns that must not change between a row's revisions.
	stable map[string]bool
	// unique is the column of the identity that differs for every generated row.
	unique string
}

func newLayout(p *plan.Plan, old, successor table) (*layout, error) {
	from, to := old.merging(), successor.merging()
	if from.family != to.family || from.version != to.version || from.family != "MergeTree" && from.family != "ReplacingMergeTree" {
		return nil, fmt.Errorf("a rehearsal needs two MergeTree tables, or two ReplacingMergeTree tables with the same version column; "+
			"the schema has %s(%s) and %s(%s)", from.family, from.version, to.family, to.version)
	}
	l := &layout{old: old, successor: successor, conversions: p.Columns, plain: from.family == "MergeTree",
		tombstone: from.tombstone, version: clock{step: 1}, stable: map[string]bool{}}
	for _, c := range successor.writable() {
		if was, ok := old.column(c.Name); ok && was.writable() {
			l.shared = append(l.shared, c)
		}
	}
	if err := l.identify(from.version); err != nil {
		return nil, err
	}
	for _, c := range l.shared {
		was, _ := old.column(c.Name)
		switch {
		case c.Name == from.version:
			l.version = newClock(was, c)
		case slices.Contains(p.Changes.Written, c.Name) && isTime(c.Type) && !l.stable[c.Name]:
			l.stamps = append(l.stamps, newClock(was, c))
		}
	}
	return l, nil
}

// identify picks the identity: the coarser of the two keys where rows replace each other, and both
// keys where they do not.
func (l *layout) identify(version string) error {
	oldKey, newKey := l.old.inputs(l.old.sortingKey), l.successor.inputs(l.successor.sortingKey)
	for _, name := range slices.Concat(oldKey, newKey, l.old.inputs(l.old.partitionKey), l.successor.inputs(l.successor.partitionKey)) {
		l.stable[name] = name != version
	}
	for _, c := range l.shared {
		inOld, inNew := slices.Contains(oldKey, c.Name), slices.Contains(newKey, c.Name)
		if inOld && inNew || l.plain && (inOld || inNew) {
			l.identity = append(l.identity, c)
		}
	}
	wide := func(c column) bool { return isWide(c.Type) }
	if i := slices.IndexFunc(l.shared, wide); l.plain && i >= 0 && !slices.ContainsFunc(l.identity, wide) {
		l.identity = append(l.identity, l.shared[i])
		l.stable[l.shared[i].Name] = true
	}
	if len(l.identity) == 0 {
		return errors.New("the two sorting keys have no column in common, so an application cannot address a row in both tables")
	}
	// The last wide column of the key, preferring one that no expression coarsens, nor a partition key spreads.
	best := 0
	for _, name := range slices.Concat(oldKey, each(l.identity, func(c column) string { return c.Name })) {
		i := slices.IndexFunc(l.identity, func(c column) bool { return c.Name == name })
		if i < 0 || !wide(l.identity[i]) {
			continue
		}
		if rank := 1 + l.old.keyRank(name) + l.successor.keyRank(name); rank >= best {
			best, l.unique = rank, name
		}
	}
	return nil
}

// keyRank says how well a column could carry a different value in every row.
func (t table) keyRank(name string) (rank int) {
	is := func(expr string) bool { bare, _ := sqltext.Name(expr); return bare == name }
	if slices.ContainsFunc(sqltext.Elements(t.sortingKey), is) {
		rank++
	}
	if !slices.ContainsFunc(sqltext.Elements(t.partitionKey), is) {
		rank += 3
	}
	return rank
}

// forward computes one of the successor's columns from an old row.
func (l *layout) forward(c column) string {
	if expr := l.conversions[c.Name].Forward; expr != "" {
		return cast("("+expr+"\n)", c.Type)
	}
	return cast(quoted(c), c.Type)
}

// key is a row's identity as a tuple literal. It reads the same on both tables.
func (l *layout) key() string {
	return asText(each(l.identity, func(c column) string { return "toString(" + cast(quoted(c), c.Type) + ")" }))
}

// match is the condition for the rows with the given keys.
func (l *layout) match(keys ...string) string {
	names := each(l.identity, quoted)
	if len(keys) > 1 {
		return "(" + commas(names) + ") IN (" + commas(keys) + ")"
	}
	_, values, _ := sqltext.Call(keys[0])
	for i, value := range sqltext.Split(values) {
		names[i] += " = " + value
	}
	return strings.Join(names, " AND ")
}

// stamp sums the times of writing, which the application can predict without the server.
func (l *layout) stamp() string {
	return strings.Join(append(each(l.stamps, clock.ticks), "toInt64(0)"), " + ")
}

// content digests the shared columns, but for those whose value the application decides.
func (l *layout) content(value func(column) string) string {
	return digest(each(slices.DeleteFunc(slices.Clone(l.shared), func(c column) bool {
		return c.Name == l.version.name || c.Name == l.tombstone ||
			slices.ContainsFunc(l.stamps, func(s clock) bool { return s.name == c.Name })
	}), value))
}

// carried lists the successor's columns that a copy fills.
func (l *layout) carried() []column {
	return slices.DeleteFunc(l.successor.writable(), func(c column) bool {
		_, inOld := l.old.column(c.Name)
		return !inOld && l.conversions[c.Name].Forward == ""
	})
}

// slot digests the columns by which the table's own engine tells rows apart.
func (t table) slot() string { return digest(each(t.inputs(t.sortingKey), sqltext.Ident)) }

// final follows the table's name in a read.
func (l *layout) final() string {
	if l.plain {
		return ""
	}
	return " FINAL"
}

func asText(values []string) string { return "formatRowNoNewline('Values', " + commas(values) + ")" }

// digest goes through text, in which NULL, NaN and JSON each have one form.
func digest(values []string) string { return "sipHash64(" + asText(append(values, "0")) + ")" }
