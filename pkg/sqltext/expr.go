package sqltext

import (
	"slices"
	"strings"
)

// Statements splits a script at its semicolons.
func Statements(script string) []string { return split(script, ";") }

// Split splits a list at the commas outside brackets.
func Split(list string) []string { return split(list, ",") }

// split leaves out empty pieces, and the comments around each piece.
func split(sql, separator string) []string {
	var pieces []string
	start, end := -1, 0
	for _, t := range append(Tokens(sql), Token{Text: separator}) {
		switch {
		case t.Depth != 0 || !t.Is(separator):
			if start < 0 {
				start = t.Start
			}
			end = t.End
		case start >= 0:
			pieces, start = append(pieces, sql[start:end]), -1
		}
	}
	return pieces
}

// Cut splits SQL around the first run of the given keywords outside brackets.
func Cut(sql string, keywords ...string) (before, after string, found bool) {
	tokens := Tokens(sql)
	for i := 0; i+len(keywords) <= len(tokens); i++ {
		run := tokens[i : i+len(keywords)]
		if run[0].Depth == 0 && slices.EqualFunc(run, keywords, Token.Is) {
			return strings.TrimSpace(sql[:run[0].Start]), strings.TrimSpace(sql[run[len(run)-1].End:]), true
		}
	}
	return sql, "", false
}

// Call splits SQL around its first pair of round brackets.
func Call(sql string) (before, inside, after string) {
	open := -1
	for _, t := range Tokens(sql) {
		switch {
		case t.Depth == 0 && t.Is("("):
			open = t.Start
		case t.Depth == 0 && t.Is(")") && open >= 0:
			return strings.TrimSpace(sql[:open]), sql[open+1 : t.Start], strings.TrimSpace(sql[t.End:])
		}
	}
	return sql, "", ""
}

// Elements lists the members of a key, which may be written bare, in brackets or as tuple(...).
func Elements(key string) []string {
	if name, inside, after := Call(key); after == "" && (name == "" || name == "tuple") {
		key = inside
	}
	return Split(key)
}

// Name is the column that an expression consists of, if it is nothing more.
func Name(expr string) (string, bool) {
	if t := Tokens(expr); len(t) == 1 && (t[0].Kind == Word || t[0].Kind == Quoted) {
		return t[0].Value(), true
	}
	return "", false
}

// Substitute replaces each name in an expression for which replace returns
// text. Function names, and what follows a dot, are not names.
func Substitute(expr string, replace func(name string) string) string {
	var out strings.Builder
	tokens, copied := Tokens(expr), 0
	for i, t := range tokens {
		call := i+1 < len(tokens) && tokens[i+1].Is("(")
		member := i > 0 && tokens[i-1].Is(".")
		if t.Kind != Word && t.Kind != Quoted || call || member {
			continue
		}
		if with := replace(t.Value()); with != "" {
			out.WriteString(expr[copied:t.Start] + with)
			copied = t.End
		}
	}
	return out.String() + expr[copied:]
}

// Names lists the names in an expression. Keywords are among them.
func Names(expr string) []string {
	var names []string
	Substitute(expr, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// Same reports whether two pieces of SQL differ only in spacing, comments and the quoting of names.
func Same(a, b string) bool {
	return slices.EqualFunc(Tokens(a), Tokens(b), func(x, y Token) bool {
		return (x.Kind == Literal) == (y.Kind == Literal) && x.Value() == y.Value()
	})
}

// SameKey is Same for keys and other lists, whether or not they stand in brackets.
func SameKey(a, b string) bool { return slices.EqualFunc(Elements(a), Elements(b), Same) }

// volatile are the prefixes of functions whose value depends on more than their arguments.
var volatile = []string{
	"now", "today", "yesterday", "current", "utc_timestamp", "utctimestamp", "rand", "generate", "dict", "joinget",
	"rownumberin", "blocknumber", "blocksize", "hostname", "getsetting", "getmacro", "uptime", "file",
}

// Repeatable reports whether an expression gives the same value for the same
// row at any time and in any table: it has no subquery, clock, chance or virtual column.
func Repeatable(expr string) bool {
	tokens := Tokens(expr)
	for i, t := range tokens {
		if t.Kind != Word {
			continue
		}
		word := strings.ToLower(t.Text)
		var following []Token
		if i+1 < len(tokens) {
			following = tokens[i+1:]
		}
		call := len(following) > 0 && following[0].Is("(")
		switch {
		case word == "select", strings.HasPrefix(word, "_part"), strings.HasPrefix(word, "_block_"),
			call && slices.ContainsFunc(volatile, func(prefix string) bool { return strings.HasPrefix(word, prefix) }),
			word == "in" && namesTable(following):
			return false
		}
	}
	return true
}

// namesTable reports whether the right side of an IN is a name, in brackets or not.
func namesTable(tokens []Token) bool {
	for len(tokens) > 0 && tokens[0].Is("(") {
		tokens = tokens[1:]
	}
	if len(tokens) == 0 || tokens[0].Kind != Word && tokens[0].Kind != Quoted || len(tokens) > 1 && tokens[1].Is("(") {
		return false
	}
	return !slices.ContainsFunc([]string{"null", "true", "false", "nan", "inf"}, tokens[0].Is)
}
