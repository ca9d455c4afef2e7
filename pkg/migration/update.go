package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/sqltext"
)

// origin is what builds the two tables as they were at the baseline: the changelog itself if it creates both,
// with the tables that were renamed or copied into them, and else the plan's rehearsal schema.
func (s scope) origin(history []*file) ([]*file, error) {
	wanted, created := s.names(), map[string]bool{}
	isWanted := func(t tableName) bool { return s.inDatabase(t.database) && slices.Contains(wanted, t.name) }
	var files []*file
	for _, f := range slices.Backward(history) {
		files = append(files, f.only(func(st statement) bool {
			if !slices.ContainsFunc(st.targets, isWanted) || st.readsRows() {
				return false
			}
			for _, t := range st.tables() {
				if st.verb == "CREATE" || st.verb == "RENAME" || st.verb == "EXCHANGE" {
					wanted, created[t.name] = append(wanted, t.name), true
				}
			}
			return true
		}))
	}
	if slices.Reverse(files); created[s.Tables.Live] && created[s.Tables.Successor] {
		return files, nil
	}
	schema := s.Rehearsal.Schema
	if schema.Text == "" {
		return nil, fault.Usage.Errorf("the migrations up to the baseline do not create both %q and %q. Give %s a rehearsal.schema that does",
			s.Tables.Live, s.Tables.Successor, s.Path)
	}
	f := file{path: schema.Name, stray: statements(schema.Text, 1)}
	return []*file{f.only(func(st statement) bool {
		return st.verb == "CREATE" && slices.Contains(s.names(), st.targets[0].name)
	})}, nil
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

func (st statement) tables() []tableName {
	if st.model == nil {
		return st.targets
	}
	return append(slices.Clone(st.targets), *st.model)
}

// readsRows reports whether a statement only moves rows, and may take them from a table that a replay does not have.
func (st statement) readsRows() bool {
	return st.verb == "INSERT" || !slices.ContainsFunc(st.commands, func(c command) bool {
		return c.reach != rows || !slices.ContainsFunc(scan(c.rest).tokens, func(t sqltext.Token) bool { return t.Is("FROM") || t.Is("TABLE") })
	})
}

// update runs changesets as `liquibase update` would. halted is why it stopped early, if it did.
func (r *replay) update(ctx context.Context, files []*file) (run Run, halted *Finding, err error) {
	run = Run{Layout: r.Layout, Ran: []string{}, Skipped: []string{}}
	for _, f := range files {
		for _, c := range f.changesets {
			ran, line, err := r.changeset(ctx, c)
			switch {
			case ctx.Err() != nil || ch.Lost(err):
				return run, nil, cmp.Or(ctx.Err(), err)
			case err != nil:
				return run, &Finding{Code: ReplayFailed, File: f.path, Line: line, Layout: r.Layout,
					Message: "the update stops here: " + strings.ReplaceAll(parity.Brief(err), r.cluster.Database+".", "")}, nil
			case ran:
				run.Ran = append(run.Ran, c.id)
			default:
				run.Skipped = append(run.Skipped, c.id)
			}
		}
	}
	return run, nil, nil
}

// changeset returns the line of any error that halts the update.
func (r *replay) changeset(ctx context.Context, c *changeset) (ran bool, line int, err error) {
	if c.attributes.is("ignore", "true") {
		return false, 0, nil
	}
	for _, check := range c.checks {
		if check.sql == "" {
			return false, check.line, errors.New("only a sql-check precondition, with an expected result and a query, can be replayed")
		}
		got, err := ch.One[string](ctx, r.cluster.First(), "SELECT ifNull(toString(("+r.localQuery(check.sql)+"\n)), '')")
		reaction := "onerror"
		if err == nil && got == check.expect {
			continue
		} else if err == nil {
			reaction, err = "onfail", fmt.Errorf("the precondition gives %.80q and not %.80q", got, check.expect)
		}
		if c.attributes.is(reaction, "WARN") {
			break
		}
		if c.attributes.is(reaction, "MARK_RAN") || c.attributes.is(reaction, "CONTINUE") {
			return false, 0, nil
		}
		return false, check.line, err
	}
	for _, st := range c.forward {
		err := r.cluster.First().Exec(ctx, localStatement(st), ch.Set("mutations_sync", 1))
		if err != nil && c.attributes.is("failonerror", "false") {
			break
		} else if err != nil {
			return false, st.line, err
		}
	}
	return true, 0, nil
}

// rewrite replaces runs of tokens. Where at moves the cursor, its result takes the place of what it moved past.
func rewrite(sql string, at func(*cursor) string) string {
	var out strings.Builder
	copied := 0
	for c := scan(sql); len(c.tokens) > 0; {
		before := c.tokens
		if text := at(c); len(c.tokens) < len(before) {
			out.WriteString(sql[copied:before[0].Start] + text)
			copied = before[len(before)-len(c.tokens)-1].End
		} else {
			c.next()
		}
	}
	return out.String() + sql[copied:]
}

// localStatement is a statement for the connection's own database, on a server without Keeper.
func localStatement(st statement) string {
	tables := st.tables()
	return rewrite(st.sql, func(c *cursor) string {
		start := c.peek(0)
		switch {
		case len(tables) > 0 && tables[0].start == start.Start:
			tables = tables[1:]
			return sqltext.Ident(c.table().name)
		case start.Depth == 0 && c.take("ON CLUSTER"):
			c.next()
		case start.Depth == 0 && st.verb != "ALTER" && c.take("ENGINE =", "ENGINE"):
			engine := c.next().Text
			if c.peek(0).Is("(") {
				_, inside, _ := sqltext.Call(c.sql[c.peek(0).Start:])
				c.tokens = c.tokens[1+slices.IndexFunc(c.tokens, func(t sqltext.Token) bool { return t.Depth == 0 && t.Is(")") }):]
				engine += "(" + inside + ")"
			}
			name, _, _ := strings.Cut(engine, "(")
			t := catalog.Table{Facts: catalog.Facts{Engine: name, EngineFull: engine}}
			return fmt.Sprintf("ENGINE = %s(%s)", t.Family(), strings.Join(t.Arguments(), ", "))
		case start.Depth == 0 && start.Is("UUID") && c.peek(1).Kind == sqltext.Literal:
			c.tokens = c.tokens[2:]
		}
		return ""
	})
}

// localQuery points a precondition at the replay's database, wherever it names the plan's.
func (r *replay) localQuery(sql string) string {
	comparing := false // a column that holds databases
	return rewrite(sql, func(c *cursor) string {
		t := c.peek(0)
		ours := t.Value() != "" && (t.Value() == r.Migrations.Database || t.Value() == r.Database)
		switch {
		case t.Kind == sqltext.Literal && comparing && (ours || r.Migrations.Database == ""):
			c.next()
			return sqltext.String(r.cluster.Database)
		case ours && c.peek(1).Is("."):
			c.next()
			return r.cluster.Database
		case t.Kind != sqltext.Symbol && t.Kind != sqltext.Literal && !t.Is("IN") && !t.Is("NOT"):
			comparing = t.Value() == "database" || strings.EqualFold(t.Value(), "table_schema")
		}
		return ""
	})
}
