package compare

import (
	"context"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/sqltmpl"
)

// Repair makes To equal to From on some keys. A mutation is slow, so it deletes
// only where an insert would not be enough.
func (p Pair) Repair(ctx context.Context, diffs []Diff) error {
	var stale []mapping.Key
	copies := map[mapping.Key]uint64{}
	for _, d := range diffs {
		switch {
		case !d.Outranks:
			stale = append(stale, d.Key)
			copies[d.Key] = d.Source
		case p.Keyed:
			copies[d.Key] = 1
		default:
			copies[d.Key] = d.Source - d.Target
		}
	}
	if len(stale) > 0 {
		rows, err := ch.Select[Located](ctx, p.Conn, sqltmpl.Render("repair.locate", side{Side: p.To, Where: p.To.Among(stale)}))
		if err != nil {
			return err
		}
		if err := DeleteRows(ctx, p, rows, func(rows []Located) string { return p.To.Listed(KeysOf(rows)) }); err != nil {
			return err
		}
	}
	return p.Carry(ctx, copies)
}

// Carry inserts into To the given number of copies of each key's current row in From.
func (p Pair) Carry(ctx context.Context, copies map[mapping.Key]uint64) error {
	byCount := map[uint64][]mapping.Key{}
	for key, n := range copies {
		if n > 0 {
			byCount[n] = append(byCount[n], key)
		}
	}
	for n, keys := range byCount {
		err := p.Conn.Exec(ctx, sqltmpl.Render("repair.carry", struct {
			mapping.Route
			Where  string
			Copies uint64
		}{p.Route, p.From.Among(keys), n}), ch.Set("optimize_on_insert", 1))
		if err != nil {
			return err
		}
	}
	return nil
}
