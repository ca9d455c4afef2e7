package migration

import (
	"slices"
	"strings"

	"orchestrate/pkg/sqltext"
)

// reach says which tables a command belongs on.
type reach int

const (
	unknown   reach = iota
	columns         // what readers see: every table, the wrapper too
	storage         // the old table and the new, never the wrapper
	tuning          // as storage, but the old table may go without: it decides no row and no query plan
	rows            // the table that holds the live rows
	structure       // none: it takes a new table
)

const (
	ifExists    = "IF EXISTS"
	ifNotExists = "IF NOT EXISTS"
)

// verb is how a command of ALTER TABLE starts.
type verb struct {
	words string
	reach reach
	// condition makes the command safe to run again. A verb that has one is followed by a name.
	condition string
	// list is set where commas may go on with the same command.
	list bool
}

// verbs are tried in order.
var verbs = []verb{
	{"ADD COLUMN", columns, ifNotExists, false},
	{"DROP COLUMN", columns, ifExists, false},
	{"RENAME COLUMN", columns, ifExists, false},
	{"MODIFY COLUMN", columns, ifExists, true},
	{"ALTER COLUMN", columns, ifExists, false},
	{"COMMENT COLUMN", columns, ifExists, false},
	{"ADD INDEX", storage, ifNotExists, false},
	{"DROP INDEX", storage, ifExists, false},
	{"ADD PROJECTION", storage, ifNotExists, false},
	{"DROP PROJECTION", storage, ifExists, false},
	{"ADD CONSTRAINT", storage, ifNotExists, false},
	{"DROP CONSTRAINT", storage, ifExists, false},
	{"MODIFY TTL", storage, "", true},
	{"REMOVE TTL", storage, "", false},
	{"ADD STATISTICS", tuning, ifNotExists, true},
	{"DROP STATISTICS", tuning, ifExists, true},
	{"MODIFY STATISTICS", tuning, "", true},
	{"MODIFY SETTING", tuning, "", true},
	{"RESET SETTING", tuning, "", true},
	{"MODIFY COMMENT", tuning, "", false},
	{"MODIFY ORDER BY", structure, "", true},
	{"MODIFY PRIMARY KEY", structure, "", true},
	{"MODIFY PARTITION BY", structure, "", true},
	{"MODIFY SAMPLE BY", structure, "", false},
	{"REMOVE SAMPLE BY", structure, "", false},
	{"MODIFY ENGINE", structure, "", false},
	{"MATERIALIZE", rows, "", true},
	{"CLEAR", rows, "", true},
	{"UPDATE", rows, "", true},
	{"DELETE", rows, "", false},
	{"APPLY", rows, "", false},
	{"DROP PARTITION", rows, "", false},
	{"DROP PART", rows, "", false},
	{"DROP DETACHED", rows, "", false},
	{"DETACH", rows, "", false},
	{"ATTACH", rows, "", false},
	{"REPLACE PARTITION", rows, "", false},
	{"MOVE", rows, "", false},
	{"FETCH", rows, "", false},
	{"FREEZE", rows, "", false},
	{"UNFREEZE", rows, "", false},
}

// command is one step of an ALTER.
type command struct {
	verb
	// conditional is set if the verb's condition was written.
	conditional bool
	// name is the column, index or the like, as SQL.
	name string
	rest string
}

// readCommands reads what follows the table's name in an ALTER.
func readCommands(c *sqltext.Cursor) (commands []command, settings string) {
	for i, t := range c.Tokens {
		if t.Depth == 0 && t.Is("SETTINGS") && c.Peek(i+2).Is("=") {
			settings, c.Tokens = oneLine(c.Tokens[i:]), c.Tokens[:i]
			break
		}
	}
	var pieces [][]string
	var starts []verb
	for _, piece := range sqltext.Split(oneLine(c.Tokens)) {
		if before, inside, after := sqltext.Call(piece); before == "" && after == "" {
			piece = inside // the server prints each command in brackets
		}
		p, v := scan(piece), verb{}
		if i := slices.IndexFunc(verbs, func(v verb) bool { return p.Take(v.words) }); i >= 0 {
			v = verbs[i]
		} else if last := len(starts) - 1; last >= 0 && starts[last].list {
			pieces[last] = append(pieces[last], piece)
			continue
		}
		pieces, starts = append(pieces, []string{oneLine(p.Tokens)}), append(starts, v)
	}
	for i, v := range starts {
		commands = append(commands, readCommand(v, scan(strings.Join(pieces[i], ", "))))
	}
	if len(commands) == 0 {
		commands = []command{{}}
	}
	return commands, settings
}

func readCommand(v verb, c *sqltext.Cursor) command {
	cmd := command{verb: v}
	if v.condition != "" {
		cmd.conditional = c.Take(v.condition)
		name := c.Tokens
		for c.Next(); c.Take("."); { // a part of a Nested column
			c.Next()
		}
		cmd.name = oneLine(name[:len(name)-len(c.Tokens)])
	}
	if v.words == "ALTER COLUMN" && c.Take("TYPE") {
		cmd.words = "MODIFY COLUMN"
	}
	cmd.rest = oneLine(c.Tokens)
	switch {
	case v.condition != "" && (cmd.name == "" || cmd.rest == "" && !strings.HasPrefix(v.words, "DROP")):
		cmd.reach = unknown
	case cmd.words == "MODIFY COLUMN" && cmd.visible().rest == "":
		if cmd.reach = tuning; cmd.expires() {
			cmd.reach = storage
		}
	}
	return cmd
}

// SQL spells the command with its condition.
func (c command) SQL() string {
	return strings.Join(slices.DeleteFunc([]string{c.words, c.condition, c.name, c.rest}, func(s string) bool { return s == "" }), " ")
}

// subject is the name without quotes.
func (c command) subject() string {
	var name strings.Builder
	for _, t := range scan(c.name).Tokens {
		name.WriteString(t.Value())
	}
	return name.String()
}

// keywords may be written in any case. Names, types and most functions may not.
var keywords = strings.Fields(`AFTER ALIAS AND AS BY CHECK CODEC COLUMN COMMENT DAY DEFAULT DELETE DISK EPHEMERAL FIRST GRANULARITY GROUP
	HOUR IN INDEX INTERVAL IS MATERIALIZED MONTH NOT NULL OR ORDER PROJECTION REMOVE SELECT SET TO TTL TYPE VOLUME WEEK WHERE YEAR`)

// meaning is equal for commands that differ only in spacing, quoting, the case of keywords and their condition.
func (c command) meaning() string {
	parts := []string{c.words, c.subject()}
	for _, t := range scan(c.rest).Tokens {
		switch upper := strings.ToUpper(t.Text); {
		case t.Kind == sqltext.Word && slices.Contains(keywords, upper):
			parts = append(parts, upper)
		case t.Kind == sqltext.Literal:
			parts = append(parts, t.Text)
		default:
			parts = append(parts, t.Value())
		}
	}
	return strings.Join(parts, "\x00")
}

// visible is a column's command without what concerns only storage: codec, TTL, statistics and settings.
func (c command) visible() command {
	if c.reach == columns {
		c.rest, _ = c.withoutStorage()
	}
	return c
}

// expires reports whether a column's command sets or removes its TTL.
func (c command) expires() bool {
	_, ttl := c.withoutStorage()
	return c.reach == columns && ttl
}

func (c command) withoutStorage() (rest string, ttl bool) {
	var kept []sqltext.Token
	var previous sqltext.Token
	dropping := false
	for p := scan(c.rest); len(p.Tokens) > 0; {
		t := p.Next()
		// Where an operand is due, these words are names of columns.
		operand := previous.Kind == sqltext.Symbol && previous.Text != "" && !previous.Is(")") && !previous.Is("]") ||
			slices.ContainsFunc([]string{"DEFAULT", "MATERIALIZED", "ALIAS", "AFTER", "TO", "AND", "OR", "NOT"}, previous.Is)
		switch following := p.Peek(0); {
		case t.Depth > 0 || operand:
		case t.Is("TTL"):
			dropping, ttl = true, true
		case following.Is("(") && (t.Is("CODEC") || t.Is("STATISTICS") || t.Is("SETTINGS")),
			t.Is("REMOVE") && (following.Is("CODEC") || following.Is("TTL") || following.Is("SETTINGS")),
			following.Is("SETTING") && (t.Is("MODIFY") || t.Is("RESET")):
			dropping = true
		case t.Is("FIRST") || t.Is("AFTER"):
			dropping = false
		}
		if previous = t; !dropping {
			kept = append(kept, t)
		}
	}
	return oneLine(kept), ttl
}

// undo lists the commands that reverse this one. They are unknown where it takes the former definition to write them.
func (c command) undo() (_ []command, known bool) {
	var sql string
	switch what, adds := strings.CutPrefix(c.words, "ADD "); {
	case adds && !c.list:
		sql = "DROP " + what + " " + c.name
	case c.words == "RENAME COLUMN":
		to := scan(c.rest)
		to.Take("TO")
		sql = c.words + " " + oneLine(to.Tokens) + " TO " + c.name
	default:
		return nil, c.words == "MATERIALIZE"
	}
	commands, _ := readCommands(scan(sql))
	return commands, true
}
