package parity

import (
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

type comparison struct {
	findings
	plan      *plan.Plan
	old, next *catalog.Table
}

// Compare judges two tables by their definitions alone. Codecs, comments, the order
// of columns and the names of indexes are free, and the new table may have more indexes.
func Compare(p *plan.Plan, old, next *catalog.Table) []Finding {
	c := &comparison{plan: p, old: old, next: next}
	c.columns()
	c.definitions()
	c.dedupKey()
	c.copyList()
	c.entries()
	return c.findings
}

// Storage compares the storage policies and the TTLs.
func Storage(p *plan.Plan, old, next *catalog.Table) []Finding {
	c := &comparison{plan: p, old: old, next: next}
	for _, code := range []Code{StoragePolicy, TTL} {
		in := string(code)
		if was, is := definition(old, in), definition(next, in); !sqltext.SameKey(was, is) && !Allows(p, in) {
			c.add(code, in, "Give both the same, "+c.orAllow(in), "%s has the %s %s, and %s has %s", old.Name, in, shown(was), next.Name, shown(is))
		}
	}
	return c.findings
}

func (c *comparison) orAllow(in string) string {
	return fmt.Sprintf("or add `in: %s` with a reason under `differences` in %s", in, c.plan.Path)
}

func (c *comparison) columns() {
	explain := "or explain it under `columns` in " + c.plan.Path
	addIt := fmt.Sprintf("Add it (see: orchestrate schema change %s --help), %s", c.plan.Path, explain)
	for _, was := range c.old.Columns {
		name := was.Name
		is, both := c.next.Column(name)
		_, explained := c.plan.Columns[name]
		switch {
		case !explained && !both:
			c.add(ColumnMissing, name, addIt, "%s.%s is missing from %s", c.old.Name, name, c.next.Name)
		case !explained && was.Type != is.Type:
			c.add(ColumnType, name, "Give both the same type, "+explain, "%s is %s in %s and %s in %s", name, was.Type, c.old.Name, is.Type, c.next.Name)
		case !explained && class(was) != class(is):
			c.add(ColumnKind, name, "Define both alike, "+explain, "%s is %s in %s and %s in %s", name, class(was), c.old.Name, class(is), c.next.Name)
		case !both, class(was) != class(is), explained && was.Stored():
			// A default has to follow its column's new type.
		case !sqltext.Same(was.Expression, is.Expression) && !Allows(c.plan, "expression "+name):
			c.add(Expression, name, "Define both alike, "+c.orAllow("expression "+name),
				"%s is computed as %s in %s and as %s in %s", name, shown(was.Expression), c.old.Name, shown(is.Expression), c.next.Name)
		}
	}
	_, tombstone := c.next.Versioning()
	for _, is := range c.next.Columns {
		_, both := c.old.Column(is.Name)
		if _, explained := c.plan.Columns[is.Name]; !both && !explained && is.Name != tombstone {
			c.add(ColumnAdded, is.Name, addIt, "%s.%s is missing from %s, so a rollback would lose it", c.next.Name, is.Name, c.old.Name)
		}
	}
}

func class(c catalog.Column) string {
	switch {
	case c.Stored():
		return "stored"
	case c.Derived():
		return "derived"
	}
	return "ephemeral"
}

// definitions requires a counterpart, under any name, of each skip index and projection.
func (c *comparison) definitions() {
	for _, kind := range []string{"index", "projection"} {
		theirs := c.next.Definitions(strings.ToUpper(kind))
		for _, d := range c.old.Definitions(strings.ToUpper(kind)) {
			in := kind + " " + d.Name
			if Allows(c.plan, in) || slices.ContainsFunc(theirs, func(o catalog.Definition) bool { return sqltext.Same(d.SQL, o.SQL) }) {
				continue
			}
			fix := "Define it on both, " + c.orAllow(in)
			switch i := slices.IndexFunc(theirs, func(o catalog.Definition) bool { return sqltext.SameKey(untuned(d), untuned(o)) }); {
			case kind == "projection":
				c.add(ProjectionMissing, d.Name, fix, "%s has no projection like %s of %s: %s", c.next.Name, d.Name, c.old.Name, d.SQL)
			case i < 0:
				c.add(IndexMissing, d.Name, fix, "%s has no index like %s of %s: %s", c.next.Name, d.Name, c.old.Name, d.SQL)
			default:
				c.add(IndexTuning, d.Name, fix, "index %s is %s in %s and %s in %s", d.Name, d.SQL, c.old.Name, theirs[i].SQL, c.next.Name)
			}
		}
	}
}

// untuned is an index's expression and type, without parameters and granularity.
func untuned(index catalog.Definition) string {
	expr, rest, _ := sqltext.Cut(index.SQL, "TYPE")
	rest, _, _ = sqltext.Cut(rest, "GRANULARITY")
	kind, _, _ := sqltext.Call(rest)
	return strings.Join(append(sqltext.Elements(expr), kind), ", ")
}

// dedupKey lets a key be reordered, but not gain or lose a part, where it decides which rows replace each other.
func (c *comparison) dedupKey() {
	covers := func(a, b *catalog.Table) bool {
		return !slices.ContainsFunc(sqltext.Elements(b.SortingKey), func(part string) bool {
			return !slices.ContainsFunc(sqltext.Elements(a.SortingKey), func(have string) bool { return sqltext.Same(have, part) })
		})
	}
	if c.next.Family() != "MergeTree" && (!covers(c.old, c.next) || !covers(c.next, c.old)) && !Allows(c.plan, "sorting-key") {
		c.add(DedupKey, "sorting-key", "Use the same columns in any order, "+c.orAllow("sorting-key"),
			"%s keeps one row for each (%s) and %s one for each (%s)", c.old.Name, c.old.SortingKey, c.next.Name, c.next.SortingKey)
	}
}

// copyList judges a plan's own INSERT where it spells out its columns. The stock one takes them from the server.
func (c *comparison) copyList() {
	stage, _ := c.plan.Stage(plan.Copy)
	// A template that does not render is reported by the copy itself.
	insert, _ := sqltmpl.Scope{Everywhere: func(table string) string { return table }}.Render(stage.SQL.Name, stage.SQL.Text)
	insert, _, _ = sqltext.Cut(insert, "SELECT")
	insert, _, _ = sqltext.Cut(insert, "WITH")
	_, list, _ := sqltext.Call(insert)
	var listed []string
	for _, item := range sqltext.Split(list) {
		name, _ := sqltext.Name(item)
		listed = append(listed, name)
		if is, exists := c.next.Column(name); !exists || is.Derived() {
			c.add(CopyColumns, name, "Remove it from "+stage.SQL.Name, "the copy writes %s, which is no stored column of %s", item, c.next.Name)
		}
	}
	for _, is := range c.next.Columns {
		_, both := c.old.Column(is.Name)
		if len(listed) > 0 && is.Stored() && (both || c.plan.Columns[is.Name].Forward != "") && !slices.Contains(listed, is.Name) {
			c.add(CopyColumns, is.Name, "Add it to "+stage.SQL.Name+", or use {{.Columns}} and {{.Values}} there",
				"the copy leaves out %s, which would take its default", is.Name)
		}
	}
}
