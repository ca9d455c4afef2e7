package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"orchestrate/pkg/plandiff"
	"orchestrate/pkg/sqltext"
)

// Format is a form of text.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
)

// inert is text that no Markdown reader takes for markup, a link, an emoji or a mention.
var inert = regexp.MustCompile(`^([A-Za-z0-9 ,;%()-]|\d[.:]\d|[.:]( |$))*$`)

// page lays out headings and tables in either format. It escapes every cell, so its callers need not.
type page struct {
	strings.Builder
	format Format
}

type row []string

// heading takes only the program's own words in Markdown.
func (p *page) heading(title string) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	if p.format == Markdown {
		fmt.Fprintf(p, "## %s\n\n", title)
	} else {
		fmt.Fprintln(p, sqltext.Printable(title))
	}
}

// section is a table under a heading, or nothing if it has no rows.
func (p *page) section(title string, header row, rows []row) {
	if len(rows) > 0 {
		p.heading(title)
		p.table("  ", header, rows)
	}
}

// table takes a nil header where the first column names the rows.
func (p *page) table(indent string, header row, rows []row) {
	if len(rows) == 0 {
		return
	}
	if p.format == Markdown {
		p.markdownTable(header, rows)
		return
	}
	if header != nil {
		rows = slices.Insert(rows, 0, header)
	}
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintln(w, indent+strings.Join(each(cells, sqltext.Printable), "\t"))
	}
	_ = w.Flush() // it writes to memory
	for line := range strings.Lines(aligned.String()) {
		p.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

func (p *page) markdownTable(header row, rows []row) {
	if header == nil {
		header = make(row, len(rows[0]))
	}
	for _, cells := range slices.Concat([]row{header, slices.Repeat(row{"---"}, len(header))}, rows) {
		fmt.Fprintf(p, "| %s |\n", strings.Join(each(cells, markdownCell), " | "))
	}
}

func markdownCell(text string) string {
	if inert.MatchString(text) {
		return text
	}
	// A pipe ends a cell even inside code, and readers disagree on one that follows a backslash.
	return strings.ReplaceAll(plandiff.Code(strings.ReplaceAll(text, `\|`, `\\x7C`)), "|", `\|`)
}

// listed gives a row to each value, and the label to the first.
func listed(label string, values ...string) (rows []row) {
	for _, value := range values {
		rows, label = append(rows, row{label, value}), ""
	}
	return rows
}

func each[T, U any](values []T, f func(T) U) []U {
	mapped := make([]U, len(values))
	for i, value := range values {
		mapped[i] = f(value)
	}
	return mapped
}
