package reconcile

import (
	"context"
	"slices"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/mapping"
	"orchestrate/sqltmpl"
)

type source struct {
	mapping.Side
	Place      string
	Where      string
	Conditions []string
}

// facts reads the rows first and the deletes second, so that a row is never seen
// to be missing without the delete that removed it.
func (s *Sweep) facts(ctx context.Context, keys []mapping.Key) (map[mapping.Key]*Facts, error) {
	all := make(map[mapping.Key]*Facts, len(keys))
	for _, key := range keys {
		all[key] = &Facts{}
	}
	err := ch.Each(ctx, s.Conn, sqltmpl.Render("sweep.facts", struct {
		Tables   []source
		Journal  string
		Literals []string
	}{[]source{
		{Side: s.From, Place: string(InParked), Where: s.From.Among(keys)},
		{Side: s.To.Named(s.Base), Place: string(InBase), Where: s.To.Among(keys)},
		{Side: s.To, Place: string(InLive), Where: s.To.Among(keys)},
	}, s.Journal, literals(keys)}), func(row Row) error {
		switch f := all[row.Key]; {
		case f == nil: // a note on another row with the same literal
		case row.Seen == InParked:
			f.Parked = append(f.Parked, row)
		case row.Seen == InBase:
			f.Base = append(f.Base, row)
		case row.Seen == InLive:
			f.Live = append(f.Live, LiveRow{Row: row, Late: s.Snapshot.After(row.Partition, row.Last)})
		default:
			f.Notes = append(f.Notes, row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, s.matchDeletes(ctx, keys, all)
}

// matchDeletes evaluates the deletes that the live table has had since the snapshot.
func (s *Sweep) matchDeletes(ctx context.Context, keys []mapping.Key, all map[mapping.Key]*Facts) error {
	history, err := changes.Since(ctx, s.Conn, s.To.Table, s.Snapshot)
	if err != nil {
		return err
	}
	type later struct {
		changes.Mutation
		condition string
	}
	var deletes []later
	for _, m := range history.Mutations {
		if effect, condition := changes.Read(m.Command, s.To.Table, s.Aliases); effect == changes.Delete {
			deletes = append(deletes, later{m, condition})
		}
	}
	for some := range slices.Chunk(deletes, changes.PerQuery) {
		parked, live := source{Side: s.From, Where: s.From.Among(keys)}, source{Side: s.To, Where: s.To.Among(keys)}
		for _, d := range some {
			parked.Conditions = append(parked.Conditions, s.Express(d.condition))
			live.Conditions = append(live.Conditions, d.condition)
		}
		err := ch.Each(ctx, s.Conn, sqltmpl.Render("sweep.matches", []source{parked, live}), func(match struct {
			Key     mapping.Key
			Hash    uint64
			Deletes []uint64
		}) error {
			f := all[match.Key]
			f.Deleted = f.Deleted || current(f.Parked).Hash == match.Hash
			for i, row := range f.Live {
				precedes := func(n uint64) bool { return some[n].Precedes(row.Partition, row.First) }
				if row.Hash == match.Hash && slices.ContainsFunc(match.Deletes, precedes) {
					f.Live[i].Outlived = true
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
