package migration

import (
	"slices"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// origin is what builds the two tables as they were at the baseline: the changelog itself if it creates both,
// with the tables that were renamed or copied into them, and else the plan's rehearsal schema.
func (s scope) origin(history []*file) ([]*file, error) {
	wanted, created := s.names(), map[string]bool{}
	isWanted := func(t sqltext.TableName) bool { return s.inDatabase(t.Database) && slices.Contains(wanted, t.Name) }
	var files []*file
	for _, f := range slices.Backward(history) {
		files = append(files, f.only(func(st statement) bool {
			if !slices.ContainsFunc(st.targets, isWanted) || st.readsRows() {
				return false
			}
			for _, t := range st.tables() {
				if st.verb == "CREATE" || st.verb == "RENAME" || st.verb == "EXCHANGE" {
					wanted, created[t.Name] = append(wanted, t.Name), true
				}
			}
			return true
		}))
	}
	if slices.Reverse(files); created[s.Tables.Live] && created[s.Tables.Successor] {
		return files, nil
	}
	clear(created)
	schema := &file{path: s.Rehearsal.Schema.Name, stray: statements(s.Rehearsal.Schema.Text, 1)}
	schema = schema.only(func(st statement) bool {
		if st.verb != "CREATE" || !slices.Contains(s.names(), st.targets[0].Name) {
			return false
		}
		created[st.targets[0].Name] = true
		return true
	})
	if !created[s.Tables.Live] || !created[s.Tables.Successor] {
		return nil, fault.Usage.Errorf("the migrations up to the baseline do not create both %q and %q. Give %s a rehearsal.schema that does",
			s.Tables.Live, s.Tables.Successor, s.Path)
	}
	return []*file{schema}, nil
}

// pending keeps what changes the plan's tables.
func (s scope) pending(later []*file) []*file {
	files := make([]*file, len(later))
	for i, f := range later {
		files[i] = f.only(func(st statement) bool { return slices.ContainsFunc(st.targets, s.owns) && !st.readsRows() })
	}
	return files
}

// only copies a file with the statements that keep accepts. It is asked from the last to the first.
func (f *file) only(keep func(statement) bool) *file {
	changesets := f.changesets
	if !f.formatted { // Liquibase runs such a file whole
		whole := &changeset{id: "raw", line: 1, forward: slices.Clone(f.stray)}
		for _, c := range changesets {
			whole.forward = append(whole.forward, c.forward...)
		}
		changesets = []*changeset{whole}
	}
	kept := &file{path: f.path}
	for _, c := range slices.Backward(changesets) {
		part := *c
		part.forward = nil
		for _, st := range slices.Backward(c.forward) {
			if keep(st) {
				part.forward = append(part.forward, st)
			}
		}
		if slices.Reverse(part.forward); len(part.forward) > 0 {
			kept.changesets = append(kept.changesets, &part)
		}
	}
	slices.Reverse(kept.changesets)
	return kept
}

func (st statement) tables() []sqltext.TableName {
	if st.model == nil {
		return st.targets
	}
	return append(slices.Clone(st.targets), *st.model)
}

// readsRows reports whether a statement only moves rows, and may take them from a table that a replay does not have.
func (st statement) readsRows() bool {
	return st.verb == "INSERT" || !slices.ContainsFunc(st.commands, func(c command) bool {
		return c.reach != rows || !slices.ContainsFunc(scan(c.rest).Tokens, func(t sqltext.Token) bool { return t.Is("FROM") || t.Is("TABLE") })
	})
}
