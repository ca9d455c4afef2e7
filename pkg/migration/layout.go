package migration

import (
	"slices"
	"strings"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// The layouts in which an install can rest. By the names of its tables there are three: before the
// exchange, after it and wrapped. The rest differ from these in a parked table, which a guard can see too.
var (
	original         = state.Layout{Live: state.Old, Successor: state.New}
	exchanged        = state.Layout{Live: state.New, Backup: state.Old}
	wrapped          = state.Layout{Live: state.Wrapper, Local: state.New, Backup: state.Old}
	rolledBack       = state.Layout{Live: state.Old, RollbackBackup: state.New}
	finalized        = state.Layout{Live: state.New}
	finalizedWrapped = state.Layout{Live: state.Wrapper, Local: state.New}

	layouts = []state.Layout{original, exchanged, wrapped, rolledBack, finalized, finalizedWrapped}
)

// table is one of the plan's tables in some layout.
type table struct {
	name string
	role state.Role
	// parked tables may be left out of a change, and serving is the one that holds the live rows.
	parked, serving bool
}

// scope is what a plan says about its changelog.
type scope struct{ *plan.Plan }

func (s scope) names() []string { return state.NamesOf(s.Tables).Own() }

// tables lists a layout's tables, the live one first.
func (s scope) tables(l state.Layout) []table {
	all := []table{
		{s.Tables.Live, l.Live, false, l.Live != state.Wrapper},
		{s.Tables.Successor, l.Successor, false, false},
		{s.Tables.Local, l.Local, false, true},
		{s.Tables.Backup, l.Backup, true, false},
		{s.Tables.RollbackBackup, l.RollbackBackup, true, false},
	}
	return slices.DeleteFunc(all, func(t table) bool { return t.role == state.Absent })
}

// inDatabase reports whether a database, as a changeset spells it, may be the plan's. In doubt it is.
func (s scope) inDatabase(name string) bool {
	return name == "" || s.Migrations.Database == "" || name == s.Migrations.Database || name == s.Database || property.MatchString(name)
}

// owns reports whether a table may be one of the plan's.
func (s scope) owns(t sqltext.TableName) bool {
	return s.inDatabase(t.Database) && (slices.Contains(s.names(), t.Name) || property.MatchString(t.Name))
}

// changes keeps the statements that depend on the layout. An INSERT into the live name works in all of them.
func (s scope) changes(statements []statement) []statement {
	return slices.DeleteFunc(slices.Clone(statements), func(st statement) bool {
		return !slices.ContainsFunc(st.targets, s.owns) || st.verb == "INSERT" && st.targets[0].Name == s.Tables.Live
	})
}

// pinned reports whether the plan says that the old table and the new differ in what a command changes.
func (s scope) pinned(c command) bool {
	_, what, _ := strings.Cut(strings.ToLower(c.words), " ")
	name := c.subject()
	aspect := strings.TrimSpace(what + " " + name)
	if what == "column" {
		if _, listed := s.Columns[name]; listed || s.Signature != nil && s.Signature.Column == name {
			return true
		}
		aspect = "expression " + name
	}
	return slices.ContainsFunc(s.Differences, func(d plan.Difference) bool { return d.In == aspect })
}
