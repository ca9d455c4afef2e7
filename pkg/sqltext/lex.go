package sqltext

import (
	"regexp"
	"strconv"
	"strings"
)

// Kind classifies a token.
type Kind int

// The kinds of token.
const (
	Symbol  Kind = iota
	Word         // a keyword or a bare name
	Quoted       // a name in backticks or double quotes
	Literal      // a string or a number
)

// Token is one piece of SQL.
type Token struct {
	Kind       Kind
	Text       string
	Start, End int // byte offsets in the source
	Depth      int // brackets around it; a bracket itself counts as outside
}

// Is reports whether the token is the given keyword or symbol, in any letter case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && strings.EqualFold(t.Text, text)
}

var (
	escape  = regexp.MustCompile("(?s)\\\\x[0-9A-Fa-f]{2}|\\\\.|``|\"\"|''")
	control = map[byte]string{'0': "\x00", 'a': "\a", 'b': "\b", 'e': "\x1b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v"}
)

// Value is the token without quotes and escapes.
func (t Token) Value() string {
	if len(t.Text) < 2 || !isQuote(t.Text[0]) {
		return t.Text
	}
	return escape.ReplaceAllStringFunc(t.Text[1:len(t.Text)-1], func(m string) string {
		if m[0] != '\\' {
			if m[0] == t.Text[0] {
				return m[:1]
			}
			return m
		}
		if b, err := strconv.ParseUint(m[2:], 16, 8); m[1] == 'x' && err == nil {
			return string([]byte{byte(b)})
		}
		if c, ok := control[m[1]]; ok {
			return c
		}
		return m[1:]
	})
}

// Tokens splits SQL into tokens and drops spaces and comments. It accepts any
// input: an unclosed quote or comment runs to the end.
func Tokens(sql string) []Token {
	var tokens []Token
	depth := 0
	for at := 0; at < len(sql); {
		rest := sql[at:]
		if n := blank(rest); n > 0 {
			at += n
			continue
		}
		kind, n := next(rest)
		if kind == Symbol && strings.ContainsAny(rest[:1], ")]}") {
			depth--
		}
		tokens = append(tokens, Token{kind, rest[:n], at, at + n, depth})
		if kind == Symbol && strings.ContainsAny(rest[:1], "([{") {
			depth++
		}
		at += n
	}
	return tokens
}

// blank measures the space or comment at the start of s.
func blank(s string) int {
	through := func(from int, end string) int {
		if i := strings.Index(s[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(s)
	}
	switch {
	case s[0] <= ' ':
		return 1
	case strings.HasPrefix(s, "\uFEFF"):
		return len("\uFEFF")
	case strings.HasPrefix(s, "--"), strings.HasPrefix(s, "# "):
		return through(1, "\n")
	case strings.HasPrefix(s, "/*"):
		return through(2, "*/")
	}
	return 0
}

func next(s string) (Kind, int) {
	n := 1
	switch c := s[0]; {
	case isQuote(c):
		for ; n < len(s); n++ {
			if s[n] == '\\' || s[n] == c && n+1 < len(s) && s[n+1] == c {
				n++
			} else if s[n] == c {
				break
			}
		}
		if c == '\'' {
			return Literal, min(n+1, len(s))
		}
		return Quoted, min(n+1, len(s))
	case isWord(c):
		for n < len(s) && isWord(s[n]) {
			n++
		}
		if c >= '0' && c <= '9' {
			return Literal, n
		}
		return Word, n
	}
	return Symbol, 1
}

func isQuote(c byte) bool { return c == '\'' || c == '`' || c == '"' }

func isWord(c byte) bool {
	return c == '_' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}
