package migration

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// ChangeOptions tune Change.
type ChangeOptions struct {
	// ID starts the id of each changeset. Default: made from the first command.
	ID string
	// Author overrides the plan's.
	Author string
	// Rollback is the ALTER that undoes the change, or "empty". It is needed where none can be derived.
	Rollback string
}

// maxAlterBytes keeps the seven copies of a change and of its rollback within plan.MaxFileBytes.
const maxAlterBytes = 16 << 10

var (
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	plainID   = regexp.MustCompile(`^[\pL\pN_.@-]{1,200}$`)
	notInID   = regexp.MustCompile(`\W+`)
)

// Change turns one ALTER of the live table into a migration file with a guarded changeset for each layout.
// Whatever tables exist, exactly one guard holds. A change that no such file can make is a
// fault.Refused, and bad input a fault.Usage.
func Change(p *plan.Plan, alter string, opts ChangeOptions) (string, error) {
	s := scope{p}
	forward, err := s.readAlter(alter)
	if err != nil {
		return "", err
	}
	rollback, err := s.rollbackOf(forward, opts.Rollback)
	if err != nil {
		return "", err
	}
	first := forward.commands[0]
	derived := notInID.ReplaceAllString(strings.ToLower(fmt.Sprintf("%.60s %s %.60s", p.Tables.Live, first.words, first.subject())), "_")
	id, author := cmp.Or(opts.ID, strings.Trim(derived, "_")), cmp.Or(opts.Author, p.Migrations.Author)
	for _, name := range []string{id, author} {
		if !plainID.MatchString(name) {
			return "", fault.Usage.Errorf("%.80q cannot be a changeset's id or author. Use up to 200 letters, digits and _ . @ -", name)
		}
	}

	t := p.Tables
	var out strings.Builder
	out.WriteString("--liquibase formatted sql\n")
	// Each branch runs if its own table exists and none of those that outrank it. The rolled-back layout has the
	// live name of the exchanged one, but its parked table is the next successor, and must not fall behind.
	for _, b := range []struct {
		layout  state.Layout
		about   string
		present string
		absent  []string
	}{
		{original, "Before the exchange: the live table and its successor.", t.Successor, []string{t.Local}},
		{exchanged, "Exchanged and not wrapped: the live table alone.", "", []string{t.Successor, t.Local, t.RollbackBackup}},
		{wrapped, "Wrapped: the local table, and the Distributed table if columns change.", t.Local, nil},
		{rolledBack, "Rolled back: the live table, and the parked one that becomes the successor again.", t.RollbackBackup, []string{t.Successor, t.Local}},
	} {
		fmt.Fprintf(&out, "\n--changeset %s:%s_%s\n--comment: %s\n--preconditions onFail:MARK_RAN onError:HALT\n",
			author, id, strings.ReplaceAll(string(b.layout.State()), "-", "_"), b.about)
		if b.present != "" {
			out.WriteString(s.counts(1, "= "+sqltext.String(b.present)))
		}
		if b.absent != nil {
			out.WriteString(s.counts(0, "IN ("+sqltext.Strings(b.absent)+")"))
		}
		tables := slices.DeleteFunc(s.tables(b.layout), func(x table) bool { return x.name == t.Backup })
		out.WriteString(s.alters("", forward, tables))
		out.WriteString(cmp.Or(s.alters("--rollback ", rollback, tables), "--rollback empty\n"))
	}
	if findings := lint(s, parse("the result", out.String(), properties{})).findings; len(findings) > 0 {
		return "", fault.Usage.Errorf("the ALTER cannot be written as changesets: %s", findings[0])
	}
	return out.String(), nil
}

// readAlter accepts a whole ALTER of the live table, or its commands alone.
func (s scope) readAlter(sql string) (statement, error) {
	if len(sql) > maxAlterBytes {
		return statement{}, fault.Usage.Errorf("the ALTER is longer than the limit of %s. Split it", plan.Size(maxAlterBytes))
	}
	if tokens := scan(sql + "\n;").Tokens; len(tokens) == 0 || tokens[len(tokens)-1].Start != len(sql)+1 || tokens[len(tokens)-1].Depth != 0 {
		return statement{}, fault.Usage.Errorf("the ALTER has a quote, bracket or comment that is not closed")
	}
	all := statements(sql, 1)
	if len(all) != 1 {
		return statement{}, fault.Usage.Errorf("give one ALTER TABLE statement, not %d. Commas join several commands", len(all))
	}
	st := all[0]
	if st.verb == "" || st.verb == "UPDATE" { // as a command of ALTER, that names a column and no table
		st.commands, st.settings = readCommands(scan(st.sql))
	} else if target := st.targets[0]; target.Name != s.Tables.Live || !s.inDatabase(target.Database) {
		return st, fault.Usage.Errorf("the statement changes %.80q. Write it for the live table, %q", st.sql[target.Start:target.End], s.Tables.Live)
	}
	for _, c := range st.commands {
		switch {
		case c.reach == unknown:
			return st, fault.Usage.Errorf("%.60q is no complete command of ALTER TABLE. Write, for example, ADD COLUMN name String", c.SQL())
		case c.reach == structure:
			return st, fault.Refused.Errorf("%s %s. %s", c.words, whyStructural, fixStructural)
		case c.reach == rows && c.words != "MATERIALIZE":
			return st, fault.Refused.Errorf("%s changes rows and not the schema. Run it on the table that holds them, outside the changelog", c.words)
		case c.reach != tuning && c.words != "COMMENT COLUMN" && s.pinned(c):
			return st, fault.Refused.Errorf("%.80q changes what the plan lists as different in the old table and the new, so one definition cannot fit both. "+
				"Write each branch by hand, and update %s", c.SQL(), s.Path)
		}
	}
	return st, nil
}

func (s scope) rollbackOf(forward statement, given string) (rollback statement, err error) {
	if noRollback.MatchString(given) {
		return rollback, nil
	}
	if given != "" {
		if rollback, err = s.readAlter(given); err != nil {
			err = fmt.Errorf("in the rollback: %w", err)
		}
		return rollback, err
	}
	for _, c := range slices.Backward(forward.commands) {
		undo, known := c.undo()
		if !known {
			return rollback, fault.Usage.Errorf("only the former definition can undo %.80q. Pass --rollback with the ALTER that restores it, or --rollback empty", c.SQL())
		}
		rollback.commands = append(rollback.commands, undo...)
	}
	return rollback, nil
}

// counts is a precondition on how many tables have certain names.
func (s scope) counts(expect int, names string) string {
	database := "currentDatabase()"
	if s.Migrations.Database != "" {
		database = sqltext.String(s.Migrations.Database)
	}
	return fmt.Sprintf("--precondition-sql-check expectedResult:%d SELECT count() FROM system.tables WHERE database = %s AND name %s\n", expect, database, names)
}

// alters gives each table the commands that belong on it, a line for each table. A wrapper must never show
// a column that its local table lacks, so it comes last, unless the change only drops.
func (s scope) alters(prefix string, st statement, tables []table) string {
	adds := slices.ContainsFunc(st.commands, func(c command) bool { return c.reach == columns && c.words != "DROP COLUMN" })
	var lines []string
	for _, t := range tables {
		var commands []string
		for _, c := range st.commands {
			if t.role != state.Wrapper {
				commands = append(commands, c.SQL())
			} else if c.reach == columns {
				commands = append(commands, c.visible().SQL())
			}
		}
		if len(commands) > 0 {
			lines = append(lines, fmt.Sprintf("%sALTER TABLE %s %s;\n", prefix, s.spell(t.name), strings.TrimSpace(strings.Join(commands, ", ")+" "+st.settings)))
		}
	}
	if tables[0].role == state.Wrapper && adds {
		slices.Reverse(lines)
	}
	return strings.Join(lines, "")
}

// spell names a table as the changelog does, with its cluster.
func (s scope) spell(table string) string {
	quote := func(name string) string {
		if plainName.MatchString(property.ReplaceAllString(name, "_")) {
			return name
		}
		return sqltext.Ident(name)
	}
	name := quote(table)
	if s.Migrations.Database != "" {
		name = quote(s.Migrations.Database) + "." + name
	}
	if s.Cluster != "" {
		name += " ON CLUSTER " + sqltext.String(s.Cluster)
	}
	return name
}
