package plan

import (
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/sqltext"
)

// Content lists, a sorted line each, what decides the rows' content. A cutover
// can resume only under a plan with the same lines. Ledgers store them, so their
// wording is part of the ledger's format. `back` is not among them: rows are judged
// by `forward` alone, and a rollback may need `back` corrected.
func (p *Plan) Content() []string {
	var lines []string
	for _, t := range p.Tables.Roles() {
		lines = append(lines, fmt.Sprintf("table %s: %s", t.Key, t.Name))
	}
	add := func(what, sql string) {
		if sql = Normalize(sql); sql != "" {
			lines = append(lines, what+": "+sql)
		}
	}
	for name, c := range p.Columns {
		add(fmt.Sprintf("column %q forward", name), c.Forward)
	}
	stage, _ := p.Stage(Copy)
	add("copy template", stage.SQL.Text)
	slices.Sort(lines)
	return lines
}

// Normalize lays SQL out in one way, so that texts which differ only in comments and
// spacing are equal. Quoted text is untouched. The result is for comparing and showing,
// never for running.
func Normalize(sql string) string {
	is := func(t sqltext.Token, symbols string) bool {
		return t.Kind == sqltext.Symbol && strings.Contains(symbols, t.Text)
	}
	var out strings.Builder
	var last sqltext.Token
	for i, token := range sqltext.Tokens(sql) {
		opens, closes := is(last, "([{."), is(token, ")]},.;")
		call := is(token, "([") && last.Kind != sqltext.Symbol
		operator := is(last, "<>=!|:-") && is(token, "<>=|:")
		if i > 0 && !opens && !closes && !call && !operator {
			out.WriteByte(' ')
		}
		out.WriteString(token.Text)
		last = token
	}
	return out.String()
}
