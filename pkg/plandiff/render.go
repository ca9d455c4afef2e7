package plandiff

import (
	"fmt"
	"strings"

	"orchestrate/pkg/sqltext"
)

// Text is the report for a terminal.
func (r Report) Text() string {
	var out strings.Builder
	out.WriteString(strings.Join(r.summary(), "\n") + "\n")
	for i, c := range r.Changes {
		if r.startsArea(i) {
			fmt.Fprintf(&out, "\n%s\n", c.Area)
		}
		fmt.Fprintf(&out, "  %s%s\n%s", sqltext.Printable(c.What), c.mark("  [loosens safety]"), c.lines("    "))
	}
	return out.String()
}

// Markdown is the report for a pull request. All text from a plan stands in
// code, where it can be neither markup, a link nor a mention.
func (r Report) Markdown() string {
	var out strings.Builder
	out.WriteString(strings.Join(r.summary(), "\n\n") + "\n")
	for i, c := range r.Changes {
		if r.startsArea(i) {
			fmt.Fprintf(&out, "\n### %s\n", c.Area)
		}
		fmt.Fprintf(&out, "\n%s%s\n\n```diff\n%s```\n", c.mark("**Loosens safety:** "), Code(c.What), c.lines(""))
	}
	return out.String()
}

func (r Report) startsArea(i int) bool { return i == 0 || r.Changes[i-1].Area != r.Changes[i].Area }

func (r Report) summary() []string {
	if !r.Changed() {
		return []string{"The plans mean the same."}
	}
	loosening := 0
	for _, c := range r.Changes {
		if c.Loosens {
			loosening++
		}
	}
	grants, resume := "Grants stay the same.", "A cutover in progress can resume."
	if r.GrantsChange {
		grants = "Grants may change: run `orchestrate grants` on the new plan."
	}
	if !r.Resumable {
		resume = "A cutover in progress cannot resume: its tables, conversions or copy template change."
	}
	return []string{fmt.Sprintf("Changes: %d. Loosening safety: %d.", len(r.Changes), loosening), grants, resume}
}

func (c Change) mark(text string) string {
	if c.Loosens {
		return text
	}
	return ""
}

// lines shows the old and the new value, less the lines with which both begin
// and end. Each line starts with a sign, so none can close a Markdown fence.
func (c Change) lines(indent string) string {
	split := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) }
	from, to := split(c.Old), split(c.New)
	for len(from) > 0 && len(to) > 0 && from[0] == to[0] {
		from, to = from[1:], to[1:]
	}
	for len(from) > 0 && len(to) > 0 && from[len(from)-1] == to[len(to)-1] {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	var out strings.Builder
	write := func(sign string, lines []string) {
		for _, line := range lines {
			fmt.Fprintf(&out, "%s%s %s\n", indent, sign, sqltext.Printable(line))
		}
	}
	write("-", from)
	write("+", to)
	return out.String()
}

// Code is a Markdown code span, with more backticks around it than any run inside.
func Code(text string) string {
	ticks := "`"
	if inside := strings.Count(text, "`"); inside > 0 {
		ticks, text = strings.Repeat("`", inside+1), " "+text+" "
	}
	return ticks + sqltext.Printable(text) + ticks
}
