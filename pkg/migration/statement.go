package migration

import (
	"regexp"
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
	targets []tableName
	model   *tableName
	// cluster is what follows ON CLUSTER.
	cluster  string
	commands []command
	// settings is the SETTINGS clause of an ALTER.
	settings string
}

type tableName struct {
	database, name string
	start, end     int // in the statement's SQL
}

// cursor reads tokens of sql from the front.
type cursor struct {
	sql    string
	tokens []sqltext.Token
}

// oddSpace is what ClickHouse skips beyond ASCII space. It comes with text pasted from a web page.
var oddSpace = regexp.MustCompile(`[\x{85}\x{A0}\x{2000}-\x{200D}\x{2028}\x{2029}\x{202F}\x{205F}\x{2060}\x{3000}]`)

// scan makes each Liquibase property part of a word.
func scan(sql string) *cursor {
	masked := oddSpace.ReplaceAllStringFunc(sql, func(s string) string { return strings.Repeat(" ", len(s)) })
	masked = property.ReplaceAllStringFunc(masked, func(s string) string {
		if strings.ContainsAny(s, "'\"`\\") {
			return s
		}
		return strings.Repeat("_", len(s))
	})
	tokens := sqltext.Tokens(masked)
	for i, t := range tokens {
		tokens[i].Text = sql[t.Start:t.End]
	}
	return &cursor{sql, tokens}
}

// peek returns a blank token past the end.
func (c *cursor) peek(ahead int) sqltext.Token {
	if ahead < len(c.tokens) {
		return c.tokens[ahead]
	}
	return sqltext.Token{Start: len(c.sql), End: len(c.sql)}
}

func (c *cursor) next() sqltext.Token {
	t := c.peek(0)
	c.tokens = c.tokens[min(1, len(c.tokens)):]
	return t
}

// take moves past the first of the phrases that comes next.
func (c *cursor) take(phrases ...string) bool {
	for _, phrase := range phrases {
		words := strings.Fields(phrase)
		if len(words) <= len(c.tokens) && slices.EqualFunc(c.tokens[:len(words)], words, sqltext.Token.Is) {
			c.tokens = c.tokens[len(words):]
			return true
		}
	}
	return false
}

// rest is what is left, on one line and without comments.
func (c *cursor) rest() string { return oneLine(c.tokens) }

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

func (c *cursor) table() tableName {
	first := c.next()
	if !c.take(".") {
		return tableName{"", first.Value(), first.Start, first.End}
	}
	second := c.next()
	return tableName{first.Value(), second.Value(), first.Start, second.End}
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
	for c := scan(script); len(c.tokens) > 0; {
		if c.take(";", "PARALLEL WITH") {
			flush()
			continue
		}
		t := c.next()
		if end = t.End; start < 0 {
			start = t.Start
		}
	}
	flush()
	return found
}

func readStatement(sql string, line int) statement {
	c := scan(sql)
	s := statement{line: line, sql: sql, verb: strings.ToUpper(c.peek(0).Text)}
	target := func() {
		c.take("IF NOT EXISTS", "IF EXISTS")
		c.take("IF EMPTY")
		s.targets = append(s.targets, c.table())
		if c.take("ON CLUSTER") {
			s.cluster = c.next().Value()
		}
	}
	switch {
	case c.take("ALTER TABLE"):
		target()
		s.commands, s.settings = readCommands(c)
	case c.take("CREATE INDEX", "CREATE UNIQUE INDEX", "DROP INDEX"):
		var index []sqltext.Token
		for len(c.tokens) > 0 && !c.take("ON") {
			index = append(index, c.next())
		}
		if len(c.tokens) == 0 {
			return statement{line: line, sql: sql}
		}
		target()
		verb := strings.Replace(s.verb, "CREATE", "ADD", 1)
		s.verb = "ALTER"
		s.commands, _ = readCommands(scan(verb + " INDEX " + oneLine(index) + " " + c.rest()))
	case c.take("INSERT INTO TABLE", "INSERT INTO", "DELETE FROM", "UPDATE", "TRUNCATE TABLE", "TRUNCATE", "OPTIMIZE TABLE"):
		target()
		s.commands = []command{{verb: verb{words: s.verb, reach: rows}, rest: c.rest()}}
	case c.take("CREATE OR REPLACE", "CREATE", "REPLACE", "ATTACH", "DETACH", "DROP", "UNDROP", "RENAME", "EXCHANGE"):
		if !c.take("TABLE", "TABLES", "VIEW", "MATERIALIZED VIEW") && s.verb != "RENAME" || c.take("DATABASE", "COLUMN") {
			return statement{line: line, sql: sql}
		}
		several := slices.Contains([]string{"RENAME", "EXCHANGE", "DROP", "DETACH"}, s.verb)
		for target(); several && c.take(",", "TO", "AND"); {
			target()
		}
		if c.take("AS", "CLONE AS") && !c.take("SELECT", "WITH", "(") {
			s.model = new(c.table())
		}
		s.commands = []command{{verb: verb{words: s.verb + " TABLE", reach: structure}}}
	default:
		s.verb = ""
	}
	return s
}
