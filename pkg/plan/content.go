package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Stage returns the first stage of a kind. Only sql stages can be several.
func (p *Plan) Stage(kind Kind) (Stage, bool) {
	for _, s := range p.Stages {
		if s.Uses == kind {
			return s, true
		}
	}
	return Stage{}, false
}

// Content lists, a sorted line each, what decides the rows' content. A cutover
// can resume only under a plan with the same lines. Ledgers store them, so their
// wording is part of the ledger's format.
func (p *Plan) Content() []string {
	var lines []string
	for _, t := range p.Tables.roles() {
		lines = append(lines, fmt.Sprintf("table %s: %s", t.key, t.name))
	}
	add := func(what, sql string) {
		if sql = Normalize(sql); sql != "" {
			lines = append(lines, what+": "+sql)
		}
	}
	for name, c := range p.Columns {
		add(fmt.Sprintf("column %q forward", name), c.Forward)
		add(fmt.Sprintf("column %q back", name), c.Back)
	}
	stage, _ := p.Stage(Copy)
	add("copy template", stage.SQL.Text)
	slices.Sort(lines)
	return lines
}

type role struct{ key, name string }

func (t Tables) roles() []role {
	return []role{
		{"live", t.Live}, {"successor", t.Successor}, {"local", t.Local},
		{"backup", t.Backup}, {"rollback_backup", t.RollbackBackup},
	}
}

// sqlToken matches quoted text, a run of space and comments (group 1), or any one character.
var sqlToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`\\\\]|\\\\.)*`" +
	`|\$\w*\$.*?\$\w*\$|((?:\s|(?:--|//|#[ !])[^\n]*|/\*.*?\*/)+)|\w+|.`)

// Normalize lays SQL out in one way, so that texts which differ only in comments,
// line breaks, indentation and the space around brackets and commas are equal.
// Quoted text is untouched. The result is for comparing and showing, never for running.
func Normalize(sql string) string {
	var out strings.Builder
	var previous string
	spaced := false
	for _, match := range sqlToken.FindAllStringSubmatch(sql, -1) {
		token := match[0]
		if match[1] != "" {
			spaced = true
			continue
		}
		tight := previous == "" || previous == "(" || previous == "[" || token == ")" || token == "]" || token == ","
		if !tight && (spaced || previous == ",") {
			out.WriteByte(' ')
		}
		out.WriteString(token)
		previous, spaced = token, false
	}
	return out.String()
}
