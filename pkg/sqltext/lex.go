package sqltext

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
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
// input: an unclosed quote or comment runs to the end. Comments nest, as on the
// server, unless that leaves one open: a migration tool strips /* db/*.sql */ itself.
func Tokens(sql string) []Token {
	var tokens []Token
	depth, nesting := 0, true
	for at := 0; at < len(sql); {
		rest := sql[at:]
		n := blank(rest)
		if nesting && strings.HasPrefix(rest, "/*") {
			whole := nested(rest)
			n, nesting = max(n, whole), whole > 0
		}
		if n > 0 {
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
	case strings.HasPrefix(s, "--"), strings.HasPrefix(s, "//"), strings.HasPrefix(s, "# "), strings.HasPrefix(s, "#!"):
		return through(1, "\n")
	case strings.HasPrefix(s, "/*"):
		return through(2, "*/")
	}
	return oddSpace(s)
}

// oddSpaces are what the server skips beyond ASCII. They come with text pasted from a web page.
const oddSpaces = "\u0085\u00A0\u180E\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u200B\u200C\u200D" +
	"\u2028\u2029\u202F\u205F\u2060\u3000\uFEFF"

// oddSpace measures the one of oddSpaces at the start of s.
func oddSpace(s string) int {
	if r, size := utf8.DecodeRuneInString(s); size > 1 && strings.ContainsRune(oddSpaces, r) {
		return size
	}
	return 0
}

// nested measures the block comment at the start of s, with those inside it. It is 0 if one stays open.
func nested(s string) int {
	open := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			open, i = open+1, i+1
		case "*/":
			if open, i = open-1, i+1; open == 0 {
				return i + 1
			}
		}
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
	case c == '$' && heredoc(s) > 0:
		return Literal, heredoc(s)
	case isWord(c):
		for n < len(s) && isWord(s[n]) && oddSpace(s[n:]) == 0 {
			n++
		}
		if c >= '0' && c <= '9' {
			return Literal, n
		}
		return Word, n
	}
	return Symbol, 1
}

var heredocTag = regexp.MustCompile(`^\$\w*\$`)

// heredoc measures the string between two $tag$ at the start of s. It is 0 if there is none.
func heredoc(s string) int {
	tag := heredocTag.FindString(s)
	if i := strings.Index(s[len(tag):], tag); tag != "" && i >= 0 {
		return i + 2*len(tag)
	}
	return 0
}

func isQuote(c byte) bool { return c == '\'' || c == '`' || c == '"' }

func isWord(c byte) bool {
	return c == '_' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}
