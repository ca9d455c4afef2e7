package migration

import (
	"fmt"
	"slices"

	"orchestrate/pkg/state"
)

// branch is a guarded changeset, with its changes or with those of its rollback.
type branch struct {
	line       int
	runs       func(state.Layout) bool
	statements []statement
}

// step is a command that reaches a table.
type step struct {
	command
	line int
}

// history is what happens to one table in one layout.
type history struct {
	table
	layout state.State
	steps  []step
}

// view picks the commands that two tables must share, in the form in which they must be equal.
type view func(command) (_ command, shared bool)

// branches plays a file's branches in every layout, and compares what each table gets.
// Guards see only the names of tables, which no branch may change, so their order does not matter.
func (l *linter) branches(branches []branch) {
	for _, b := range branches {
		if !slices.ContainsFunc(layouts, b.runs) {
			l.add(BranchUnreached, b.line, useChange, "the guard holds in no layout")
		}
	}
	const same = "Make the same changes, in the same order, in every branch."
	first, firstServing := map[state.Role]history{}, history{}
	for _, layout := range layouts {
		l.layout = layout.State()
		if !slices.ContainsFunc(branches, func(b branch) bool { return b.runs(layout) }) {
			l.add(LayoutUncovered, branches[0].line, useChange, "no branch runs, so the change is marked as done and never made")
			continue
		}
		histories := l.play(layout, branches)
		for i, h := range histories {
			for _, other := range histories[:i] {
				l.compare(OneSided, "Make the change on both tables.", other, h, l.shared(other.role, h.role))
			}
			if earlier, ok := first[h.role]; ok {
				l.compare(BranchesDiffer, same, earlier, h, l.shared(h.role, h.role))
			} else {
				first[h.role] = h
			}
			if h.serving && firstServing.serving {
				l.compare(BranchesDiffer, same, firstServing, h, func(c command) (command, bool) { return c, c.reach == rows })
			} else if h.serving {
				firstServing = h
			}
		}
	}
	l.layout = ""
}

// play returns the histories of a layout's tables, less the parked ones that are left alone.
func (l *linter) play(layout state.Layout, branches []branch) []history {
	var histories []history
	for _, t := range l.tables(layout) {
		histories = append(histories, history{table: t, layout: l.layout})
	}
	madeBy := map[[2]string]int{}
	for _, b := range branches {
		if !b.runs(layout) {
			continue
		}
		for _, st := range b.statements {
			name := st.targets[0].Name
			i := slices.IndexFunc(histories, func(h history) bool { return h.name == name })
			for _, c := range st.commands {
				key := [2]string{name, c.meaning()}
				switch earlier, again := madeBy[key]; {
				case c.reach == structure || c.reach == unknown:
				case i < 0:
					l.add(AbsentTable, st.line, useChange, "this branch runs and fails, since there is no table %s", name)
				case histories[i].role == state.Wrapper && (c.reach != columns || c.expires()):
					l.add(StorageOnWrapper, st.line, "Give it only to "+l.Tables.Local+".", "%s is a Distributed table, which stores nothing and cannot take %.80q", name, c.SQL())
				case again && earlier != b.line:
					l.add(BranchesOverlap, b.line, "Make the guards exclude each other.", "this branch and the one at line %d both run", earlier)
				default:
					madeBy[key] = b.line
					histories[i].steps = append(histories[i].steps, step{c, st.line})
				}
			}
		}
	}
	return slices.DeleteFunc(histories, func(h history) bool { return h.parked && len(h.steps) == 0 })
}

// shared is what tables in two roles must have in common.
func (l *linter) shared(a, b state.Role) view {
	return func(c command) (command, bool) {
		pinned := func() bool { return a != b && (a == state.Old || b == state.Old) && l.pinned(c) }
		switch {
		case a == state.New && b == state.New:
			return c, c.reach != rows
		case a == state.Wrapper || b == state.Wrapper:
			return c.visible(), c.reach == columns && !pinned()
		}
		return c.visible(), (c.reach == columns || c.reach == storage) && !pinned()
	}
}

// compare reports the first step in which two histories part.
func (l *linter) compare(code Code, fix string, a, b history, shared view) {
	keep := func(h history) (steps []step, meanings []string) {
		for _, s := range h.steps {
			if c, ok := shared(s.command); ok {
				steps, meanings = append(steps, s), append(meanings, c.meaning())
			}
		}
		return steps, meanings
	}
	as, am := keep(a)
	bs, bm := keep(b)
	i := 0
	for i < min(len(am), len(bm)) && am[i] == bm[i] {
		i++
	}
	if i == len(am) && i == len(bm) {
		return
	}
	gets := func(steps []step) string {
		if i == len(steps) {
			return "nothing in its place"
		}
		return fmt.Sprintf("%.120q (line %d)", steps[i].SQL(), steps[i].line)
	}
	if i == len(bs) {
		a, b, as, bs = b, a, bs, as
	}
	other := a.name
	if a.layout != b.layout {
		other += " in the " + string(a.layout) + " layout"
	}
	l.findings = append(l.findings, Finding{code, l.path, bs[i].line, b.layout,
		fmt.Sprintf("%s gets %.120q, and %s gets %s", b.name, bs[i].SQL(), other, gets(as)), fix})
}
