package scaffold

import (
	"fmt"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

type column struct {
	Name string
	plan.Column
}

// columns has an entry for each column whose type differs, or that only one table has.
func columns(old, next *catalog.Table) []column {
	var entries []column
	for _, was := range old.Columns {
		if is, kept := next.Column(was.Name); !kept {
			entries = append(entries, column{was.Name, plan.Column{Old: was.Type, New: plan.Absent,
				Reason: "TODO the successor lacks this column. Add it there, or say why readers can do without it."}})
		} else if is.Type != was.Type {
			entries = append(entries, column{was.Name, convert(was, is)})
		} else if !alike(was, is) {
			entries = append(entries, column{was.Name, plan.Column{Old: was.Type, New: is.Type, Reason: otherKind}})
		}
	}
	for _, is := range next.Columns {
		if _, existed := old.Column(is.Name); !existed {
			entries = append(entries, column{is.Name, plan.Column{Old: plan.Absent, New: is.Type,
				Reason: "Only the successor has it. Copied rows take its default."}})
		}
	}
	return entries
}

const otherKind = "TODO one table stores what is inserted into this column, and the other computes or discards it. Say why the application can take that."

func alike(a, b catalog.Column) bool { return a.Stored() == b.Stored() && a.Derived() == b.Derived() }

// convert proposes a conversion. Each expression is valid on both tables, since a mirror
// goes on using forward for a moment after the swap.
func convert(was, is catalog.Column) plan.Column {
	entry := plan.Column{Old: was.Type, New: is.Type}
	from, to, name := parseType(was.Type), parseType(is.Type), sqltext.Ident(was.Name)
	cast := func(typ string) string { return fmt.Sprintf("CAST(%s, %s)", name, sqltext.String(typ)) }
	switch {
	case !alike(was, is):
		entry.Reason = otherKind
	case widens(from, to):
		entry.Reason = "The new type holds every old value."
	case !is.Stored():
		entry.Reason = "TODO the successor computes this column in another type. Say why readers can take that."
	case from.nullable && !to.nullable:
		entry.Reason = "TODO choose what NULL becomes. A row that already holds that value comes back as NULL, hence lossy."
		value := name
		if from.nullable = false; !widens(from, to) {
			entry.Reason += " Other values may not fit the new type either, and lossy lets them through."
		}
		if from.sql != to.sql {
			value = cast("Nullable(" + to.sql + ")")
		}
		entry.Forward, entry.Back = fmt.Sprintf("ifNull(%s, %s)", value, to.zero()), fmt.Sprintf("nullIf(%s, %s)", name, to.zero())
		entry.Lossy = true
	case rounds(from, to):
		entry.Forward, entry.Back, entry.Lossy = cast(is.Type), cast(was.Type), true
		entry.Reason = "TODO the new type is less precise. Say why that loss is fine."
	default:
		entry.Forward, entry.Back = cast(is.Type), cast(was.Type)
		entry.Reason = "TODO not every old value is the same in the new type. Say why yours are. A value that does not survive forward and back stops the run before the copy."
	}
	return entry
}
