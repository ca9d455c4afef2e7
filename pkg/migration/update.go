package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/sqltext"
)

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

// localStatement is a statement for the connection's own database, on a server without Keeper.
func localStatement(st statement) string {
	c, tables := scan(st.sql), st.tables()
	for len(c.Tokens) > 0 {
		switch t := c.Peek(0); {
		case len(tables) > 0 && tables[0].Start == t.Start:
			tables = tables[1:]
			c.Replace(t.Start, sqltext.Ident(c.Table().Name))
		case c.DropPlacement():
		case t.Depth == 0 && st.verb != "ALTER" && c.Take("ENGINE =", "ENGINE"):
			family, args := c.Engine()
			c.Replace(t.Start, fmt.Sprintf("ENGINE = %s(%s)", family, strings.Join(args, ", ")))
		default:
			c.Next()
		}
	}
	return c.Rewritten()
}

// localQuery points a precondition at the replay's database, wherever it names the plan's.
func (r *replay) localQuery(sql string) string {
	c := scan(sql)
	comparing := false // a column that holds databases
	for len(c.Tokens) > 0 {
		t := c.Next()
		ours := t.Value() != "" && (t.Value() == r.Migrations.Database || t.Value() == r.Database)
		switch {
		case t.Kind == sqltext.Literal && comparing && (ours || r.Migrations.Database == ""):
			c.Replace(t.Start, sqltext.String(r.cluster.Database))
		case ours && c.Sees("."):
			c.Replace(t.Start, r.cluster.Database)
		case t.Kind != sqltext.Symbol && t.Kind != sqltext.Literal && !t.Is("IN") && !t.Is("NOT"):
			comparing = t.Value() == "database" || strings.EqualFold(t.Value(), "table_schema")
		}
	}
	return c.Rewritten()
}
