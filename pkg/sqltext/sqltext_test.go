package sqltext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var awkward = []string{"", "it's", "a`b", `"`, `\`, `\x41`, "''", "? {a:b} $1", "line\nbreak", "\x00\xff\xc3", "é\u202e\ufeff", "/* -- # ", "f(a, [b)]; 'c"}

func FuzzQuotedTextIsOneTokenAndReadsBack(f *testing.F) {
	for _, s := range awkward {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for kind, quoted := range map[Kind]string{Literal: String(s), Quoted: Ident(s)} {
			if tokens := Tokens(quoted + ")"); len(tokens) != 2 || tokens[0].Kind != kind || tokens[0].Value() != s {
				t.Errorf("%q is quoted as %s, which reads as %+v", s, quoted, tokens)
			}
			if !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, unicode.IsControl) {
				t.Errorf("%q is not safe to print", quoted)
			}
		}
	})
}

func FuzzTokensLieInOrderWithinTheText(f *testing.F) {
	for _, s := range awkward {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		end := 0
		for _, token := range Tokens(sql) {
			if token.Start < end || token.End <= token.Start || sql[token.Start:token.End] != token.Text {
				t.Fatalf("%+v after offset %d of %q", token, end, sql)
			}
			end = token.End
		}
		if !Same(sql, sql) || Substitute(sql, func(string) string { return "" }) != sql {
			t.Errorf("%q is not itself", sql)
		}
		c := Cursor{SQL: sql, Tokens: Tokens(sql)}
		for len(c.Tokens) > 0 {
			c.Engine()
			name := c.Table()
			c.Replace(name.Start, sql[name.Start:name.End])
		}
		if c.Rewritten() != sql {
			t.Errorf("%q is rewritten as %q", sql, c.Rewritten())
		}
		for _, piece := range slices.Concat(Statements(sql), Elements(sql)) {
			if piece == "" || !strings.Contains(sql, piece) {
				t.Errorf("%q is no piece of %q", piece, sql)
			}
		}
	})
}

func TestSplittingRespectsQuotesBracketsAndComments(t *testing.T) {
	for _, c := range []struct{ got, want []string }{
		{Statements("\uFEFFa ';' -- b;\r\n; /* ; */ ;c(;)"), []string{"a ';'", "c(;)"}},
		{Statements("/* /* a; */ b; */ c // it's; d\n; #! e;\nf"), []string{"c", "f"}},
		{Statements("/* db/*.sql */ a; /* b; */ c"), []string{"a", "c"}},
		{Names("f(a,\u00a0b\u200b+ é)"), []string{"a", "b", "é"}},
		{Elements("tuple(a, f(b, c), `d,e`)"), []string{"a", "f(b, c)", "`d,e`"}},
		{Elements("(a + b) * c, d"), []string{"(a + b) * c", "d"}},
		{Elements("tuple()"), nil},
		{Names("f(a) + t.b + `c d` + 'e' + 1"), []string{"a", "t", "c d"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestEnginesAreReadWithoutReplication(t *testing.T) {
	for sql, want := range map[string]string{
		"MergeTree ORDER BY k":                                   "MergeTree [] ORDER",
		"SharedMergeTree() ORDER BY k":                           "MergeTree [] ORDER",
		"ReplicatedReplacingMergeTree('/a)', '{r}', v) ORDER BY": "ReplacingMergeTree [v] ORDER",
		"ReplicatedReplacingMergeTree(v, gone) ORDER BY":         "ReplacingMergeTree [v gone] ORDER",
		"Distributed('c', 'd', f(a, b)":                          "Distributed ['c' 'd' f(a, b)] ",
	} {
		c := Cursor{SQL: sql, Tokens: Tokens(sql)}
		family, args := c.Engine()
		if got := fmt.Sprintf("%s %s %s", family, args, c.Next().Text); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestAHeredocIsOneString(t *testing.T) {
	got := Statements("SELECT $$a;'$$, $x$ $$; $x$; SELECT $1, ${b}; SELECT $$")
	if len(got) != 3 || got[0] != "SELECT $$a;'$$, $x$ $$; $x$" {
		t.Errorf("the statements are %q", got)
	}
}
