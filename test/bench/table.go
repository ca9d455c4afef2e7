package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

type table struct {
	title string
	rows  [][]string
}

func newTable(title string, header ...string) table {
	return table{title, [][]string{header, slices.Repeat([]string{"---"}, len(header))}}
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func render(tables []table, caption string) string {
	var b strings.Builder
	for _, t := range tables {
		b.WriteString(t.title + "\n\n")
		for _, row := range t.rows {
			b.WriteString("| " + strings.Join(row, " | ") + " |\n")
		}
		b.WriteString("\n")
	}
	return b.String() + caption + "\n"
}

// replace puts text between a section's two markers.
func replace(path, name, text string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	begin, end := "<!-- bench:"+name+" -->\n", "<!-- /bench:"+name+" -->"
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s has no line %s followed by %s", path, strings.TrimSpace(begin), end)
	}
	return os.WriteFile(path, []byte(before+begin+text+end+after), 0o644)
}

func verdict(measured string, met bool) string {
	if met {
		return measured + ", met"
	}
	return measured + ", **missed**"
}

func atLeast(ratio, target float64) string { return verdict(times(ratio), ratio >= target) }
func atMost(ratio, target float64) string  { return verdict(times(ratio), ratio <= target) }

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }
func seconds(s float64) string   { return fmt.Sprintf("%.2f s", s) }
func count(n int) string         { return humanize.Comma(int64(n)) }

// series writes the figures of several methods in one cell.
func series(format string, values ...float64) string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = fmt.Sprintf(format, v)
	}
	return strings.Join(cells, " / ")
}

// quantile of an even count takes the higher of the two values in the middle.
func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}
