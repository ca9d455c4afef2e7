package migration

import (
	"slices"
	"strings"

	"orchestrate/pkg/sqltext"
)

// statement is SQL, read as far as is needed to tell which tables it changes and how.
type statement struct {
	line int
	sql  string
	// verb is ALTER, INSERT and so on. It is empty for a statement that changes no table.
	verb string
	// targets are the tables that it changes, and model is the one that a CREATE copies.
	targets []sqltext.TableName
	model   *sqltext.TableName
	// cluster is what follows ON CLUSTER.
	cluster  string
	commands []command
	// settings is the SETTINGS clause of an ALTER.
	settings string
}

// scan makes each Liquibase property part of a word.
func scan(sql string) *sqltext.Cursor {
	masked := property.ReplaceAllStringFunc(sql, func(s string) string {
		if strings.ContainsAny(s, "'\"`\\") {
			return s
		}
		return strings.Repeat("_", len(s))
	})
	tokens := sqltext.Tokens(masked)
	for i, t := range tokens {
		tokens[i].Text = sql[t.Start:t.End]
	}
	return &sqltext.Cursor{SQL: sql, Tokens: tokens}
}

// oneLine spells tokens on one line, without the comments between them.
func oneLine(tokens []sqltext.Token) string {
	var out strings.Builder
	for i, t := range tokens {
		if i > 0 && tokens[i-1].End < t.Start {
			out.WriteByte(' ')
		}
		out.WriteString(sqltext.Printable(t.Text))
	}
	return out.String()
}

// statements splits a script whose first line has the given number. An unclosed bracket hides no later statement.
func statements(script string, line int) []statement {
	var found []statement
	start, end, counted := -1, 0, 0
	flush := func() {
		if start >= 0 {
			line += strings.Count(script[counted:start], "\n")
			found = append(found, readStatement(script[start:end], line))
			start, counted = -1, start
		}
	}
	for c := scan(script); len(c.Tokens) > 0; {
		if c.Take(";", "PARALLEL WITH") {
			flush()
			continue
		}
		t := c.Next()
		if end = t.End; start < 0 {
			start = t.Start
		}
	}
	flush()
	return found
}

func readStatement(sql string, line int) statement {
	c := scan(sql)
	s := statement{line: line, sql: sql, verb: strings.ToUpper(c.Peek(0).Text)}
	target := func() {
		c.Take("IF NOT EXISTS", "IF EXISTS")
		c.Take("IF EMPTY")
		s.targets = append(s.targets, c.Table())
		if c.Take("ON CLUSTER") {
			s.cluster = c.Next().Value()
		}
	}
	switch {
	case c.Take("ALTER TABLE"):
		target()
		s.commands, s.settings = readCommands(c)
	case c.Take("CREATE INDEX", "CREATE UNIQUE INDEX", "DROP INDEX"):
		var index []sqltext.Token
		for len(c.Tokens) > 0 && !c.Take("ON") {
			index = append(index, c.Next())
		}
		if len(c.Tokens) == 0 {
			return statement{line: line, sql: sql}
		}
		target()
		verb := strings.Replace(s.verb, "CREATE", "ADD", 1)
		s.verb = "ALTER"
		s.commands, _ = readCommands(scan(verb + " INDEX " + oneLine(index) + " " + oneLine(c.Tokens)))
	case c.Take("INSERT INTO TABLE", "INSERT INTO", "DELETE FROM", "UPDATE", "TRUNCATE TABLE", "TRUNCATE", "OPTIMIZE TABLE"):
		target()
		s.commands = []command{{words: s.verb, reach: rows, rest: oneLine(c.Tokens)}}
	case c.Take("CREATE OR REPLACE", "CREATE", "REPLACE", "ATTACH", "DETACH", "DROP", "UNDROP", "RENAME", "EXCHANGE"):
		if !c.Take("TABLE", "TABLES", "VIEW", "MATERIALIZED VIEW") && s.verb != "RENAME" || c.Take("DATABASE", "COLUMN") {
			return statement{line: line, sql: sql}
		}
		several := slices.Contains([]string{"RENAME", "EXCHANGE", "DROP", "DETACH"}, s.verb)
		for target(); several && c.Take(",", "TO", "AND"); {
			target()
		}
		if c.Take("AS", "CLONE AS") && !c.Take("SELECT", "WITH", "(") {
			s.model = new(c.Table())
		}
		s.commands = []command{{words: s.verb + " TABLE", reach: structure}}
	default:
		s.verb = ""
	}
	return s
}
