package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// scan is some trials on some rows of one shard.
type scan struct {
	Name, Final, Where string
	Trials             []trial
	conn               *ch.Conn
	side               mapping.Side
}

// count gives the rows that each trial loses.
func (s scan) count(ctx context.Context) ([]uint64, error) {
	row, err := ch.One[struct {
		Ignored uint64
		Lost    []uint64
	}](ctx, s.conn, sqltmpl.Render("check.conversions", s), ch.Set("empty_result_for_aggregation_by_empty_set", 0))
	return row.Lost, err
}

// examples shows a few of the rows by their key, with what the first trial reads in them.
func (s scan) examples(ctx context.Context) (string, error) {
	var shown []string
	for _, name := range sqltext.Names(s.Trials[0].Value + " " + s.Trials[0].Lost) {
		if _, isColumn := s.side.Table.Column(name); isColumn && !slices.Contains(shown, sqltext.Ident(name)) {
			shown = append(shown, sqltext.Ident(name))
		}
	}
	rows, err := ch.Select[string](ctx, s.conn, sqltmpl.Render("check.examples", struct {
		scan
		Key, Shown string
	}{s, "toString(tuple(" + s.side.Table.SortingKey + "))", strings.Join(shown, ", ")}), ch.Set("optimize_move_to_prewhere_if_final", 0))
	return strings.Join(rows, "; "), err
}

// thrower finds one row on which the scan throws, by halving first the parts and then one part's rows.
// Both prune, so it reads the column about once more. It finds none for invalid SQL, or if a merge takes the part away.
func (s scan) thrower(ctx context.Context) (_ string, err error) {
	s.Final = ""
	throws := func(where string) bool {
		if s.Where = where; err != nil {
			return false
		}
		if _, err = s.count(ctx); rejected(err) {
			err = nil
			return true
		}
		return false
	}
	// halve narrows down [0, n) to one index, given that the whole throws.
	halve := func(n int, within func(from, to int) string) int {
		from, to := 0, n
		for to-from > 1 {
			if middle := (from + to) / 2; throws(within(from, middle)) {
				to = middle
			} else {
				from = middle
			}
		}
		return from
	}
	parts, err := ch.One[struct {
		Names []string
		Rows  []int64
	}](ctx, s.conn, fmt.Sprintf("SELECT groupArray(name), groupArray(toInt64(rows)) FROM system.parts WHERE database = %s AND table = %s AND active",
		sqltext.String(s.side.Table.Database), sqltext.String(s.side.Table.Name)))
	if len(parts.Names) == 0 || throws("_part = ''") {
		return "", err
	}
	among := func(from, to int) string { return "_part IN (" + sqltext.Strings(parts.Names[from:to]) + ")" }
	part := halve(len(parts.Names), among)
	between := func(from, to int) string {
		return fmt.Sprintf("%s AND _part_offset >= %d AND _part_offset < %d", among(part, part+1), from, to)
	}
	if row := halve(int(parts.Rows[part]), between); !throws(between(row, row+1)) {
		return "", err
	}
	example, err := s.examples(ctx)
	return "; for one, " + example, err
}
