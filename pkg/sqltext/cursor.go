package sqltext

import (
	"slices"
	"strings"
)

// Cursor reads SQL from the front, and can replace what it has read.
type Cursor struct {
	SQL string
	// Tokens are those of SQL that are still to be read.
	Tokens []Token

	out strings.Builder
	// read and copied are the bytes of SQL that were read, and that out accounts for.
	read, copied int
}

// Peek returns a blank token past the end.
func (c *Cursor) Peek(ahead int) Token {
	if ahead < len(c.Tokens) {
		return c.Tokens[ahead]
	}
	return Token{Start: len(c.SQL), End: len(c.SQL)}
}

// Next reads one token.
func (c *Cursor) Next() Token {
	t := c.Peek(0)
	c.Tokens, c.read = c.Tokens[min(1, len(c.Tokens)):], t.End
	return t
}

// match counts the tokens of the first phrase that comes next.
func (c *Cursor) match(phrases []string) int {
	for _, phrase := range phrases {
		words := strings.Fields(phrase)
		if len(words) <= len(c.Tokens) && slices.EqualFunc(c.Tokens[:len(words)], words, Token.Is) {
			return len(words)
		}
	}
	return 0
}

// Sees reports whether one of the phrases comes next. A phrase has a space between each two tokens.
func (c *Cursor) Sees(phrases ...string) bool { return c.match(phrases) > 0 }

// Take reads the first of the phrases that comes next.
func (c *Cursor) Take(phrases ...string) bool {
	n := c.match(phrases)
	for range n {
		c.Next()
	}
	return n > 0
}

// TableName is a table as a statement names it.
type TableName struct {
	Database, Name string
	Start, End     int // byte offsets in the source
}

// Table reads a table's name, with its database if it has one.
func (c *Cursor) Table() TableName {
	first := c.Next()
	if !c.Take(".") {
		return TableName{"", first.Value(), first.Start, first.End}
	}
	second := c.Next()
	return TableName{first.Value(), second.Value(), first.Start, second.End}
}

// Engine reads an engine with its arguments, and returns it as it would be without replication.
func (c *Cursor) Engine() (family string, args []string) {
	name := c.Next().Value()
	if open := c.Peek(0); c.Take("(") {
		for c.Peek(0).Depth > open.Depth && len(c.Tokens) > 0 {
			c.Next()
		}
		args = Split(c.SQL[open.End:c.Next().Start])
	}
	family = strings.TrimPrefix(strings.TrimPrefix(name, "Replicated"), "Shared")
	if family != name && len(args) >= 2 && strings.HasPrefix(args[0], "'") {
		args = args[2:] // the Keeper path and the replica's name
	}
	return family, args
}

// DropPlacement removes the next clause if it ties a statement to one installation, as a UUID and ON CLUSTER do.
func (c *Cursor) DropPlacement() bool {
	first := c.Peek(0)
	found := first.Depth == 0 && (c.Take("ON CLUSTER", "TO INNER UUID") || c.Peek(1).Kind == Literal && c.Take("UUID"))
	if found {
		c.Next()
		c.Replace(first.Start, "")
	}
	return found
}

// Replace puts text in place of all that was read from the offset start on. Replacements cannot overlap.
func (c *Cursor) Replace(start int, text string) {
	c.out.WriteString(c.SQL[c.copied:start] + text)
	c.copied = c.read
}

// Rewritten is the whole SQL, with the replacements.
func (c *Cursor) Rewritten() string { return c.out.String() + c.SQL[c.copied:] }
