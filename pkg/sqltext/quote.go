// Package sqltext quotes and reads ClickHouse SQL as text. It knows tokens and
// brackets, not grammar.
package sqltext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	identEscaper  = strings.NewReplacer(`\`, `\\`, "`", "\\`")
	stringEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
)

// Ident quotes a name.
func Ident(name string) string { return "`" + Printable(identEscaper.Replace(name)) + "`" }

// Table quotes a table's full name.
func Table(database, name string) string { return Ident(database) + "." + Ident(name) }

// String quotes a value.
func String(value string) string { return "'" + Printable(stringEscaper.Replace(value)) + "'" }

// Strings quotes values and joins them with commas.
func Strings(values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = String(v)
	}
	return strings.Join(quoted, ", ")
}

// Printable writes control characters and invalid UTF-8 as \xNN. Inside SQL
// quotes the result means the same bytes, and it is safe in JSON and on a terminal.
func Printable(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			for _, b := range []byte(s[:size]) {
				fmt.Fprintf(&out, `\x%02X`, b)
			}
		}
		s = s[size:]
	}
	return out.String()
}
