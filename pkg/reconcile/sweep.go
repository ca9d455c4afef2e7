// Package reconcile carries the tail of a swap into the live table: whatever the
// parked table received after the snapshot was taken. It serves both directions.
package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// maxRounds is far more than a batch needs: one to act, one to see it done, and one for each race lost.
const maxRounds = 12

// Sweep works on one shard. Its From is the parked table, and its To the live one.
type Sweep struct {
	changes.Feed
	// Base, Staging and Journal are quoted names.
	Base, Staging, Journal string
	// SharedJournal is set if other replicas write to the journal too.
	SharedJournal bool
	// Snapshot marks the live table as Base holds it.
	Snapshot changes.Mark
	// Inserted and Removed are when the sweep last added and deleted a row.
	Inserted, Removed time.Time
}

// Tally counts the keys that changed in the tail, by how they stand in the live table.
type Tally struct {
	Present    uint64 `json:"present"`
	Superseded uint64 `json:"superseded"`
	Deleted    uint64 `json:"deleted"`
	// Contested lists the keys that were written on both sides of the swap while the live table was wrong about them.
	Contested []string `json:"contested,omitempty"`
	// Stuck lists the keys that would not settle, such as those whose value the live table cannot hold.
	Stuck []string `json:"stuck,omitempty"`
}

// Add adds another tally.
func (t *Tally) Add(other Tally) {
	t.Present += other.Present
	t.Superseded += other.Superseded
	t.Deleted += other.Deleted
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	t.Contested, t.Stuck = union(t.Contested, other.Contested), union(t.Stuck, other.Stuck)
}

// Against is the parked table against the snapshot. Both stand still, so their differences are the tail, exactly.
func (s *Sweep) Against() changes.Feed {
	feed := s.Feed
	feed.To = feed.To.Named(s.Base)
	return feed
}

// Sync waits for what other replicas wrote to the two tables and to the journal.
// The journal comes last, so that it is at least as recent as the rows that it explains.
func (s *Sweep) Sync(ctx context.Context) error {
	if err := s.Feed.Sync(ctx); err != nil || !s.SharedJournal {
		return err
	}
	return s.Conn.Sync(ctx, s.Journal)
}

// Tail mends the keys that are cheap to find: those in new parts and mutations of the parked table.
// Pass record only once that table is frozen. Mirrored writes are in place already, so they come last, and only then.
func (s *Sweep) Tail(ctx context.Context, since changes.Mark, record func(Tally) error) error {
	if err := s.Sync(ctx); err != nil {
		return err
	}
	n, err := s.Nominate(ctx, since, nil)
	if err != nil {
		return err
	}
	mend := func(keys []mapping.Key) error {
		if s.Only != nil {
			diffs, err := s.Against().Diffs(ctx, keys)
			if err != nil {
				return err
			}
			keys = compare.Keys(diffs)
		}
		return s.Mend(ctx, keys, record)
	}
	n.Written = s.without(Mirrored, n.Written)
	if err := compare.Batches(ctx, s.Pair, n.Queries(), mend); err != nil || record == nil {
		return err
	}
	// A row that was deleted on both sides is left only in the snapshot.
	if n, err = s.Against().Nominate(ctx, since, nil); err != nil {
		return err
	}
	rest := strings.Join(append(n.Deleted, "SELECT DISTINCT literal, id FROM "+s.Journal), " UNION DISTINCT ")
	return compare.Batches(ctx, s.Pair, []string{s.without(Settled, rest)}, mend)
}

// without leaves out of a query's keys those that have a note.
func (s *Sweep) without(note Place, query string) string {
	return sqltmpl.Render("sweep.without", struct{ Query, Journal, Note string }{query, s.Journal, string(note)})
}

// Unsettled leaves out the keys on which the sweep is done.
func (s *Sweep) Unsettled(ctx context.Context, keys []mapping.Key) ([]mapping.Key, error) {
	settled, err := s.Set(ctx, fmt.Sprintf("SELECT literal, id FROM %s WHERE note = '%s' AND literal IN (%s)", s.Journal, Settled, sqltext.Strings(literals(keys))))
	return slices.DeleteFunc(keys, func(key mapping.Key) bool { return settled[key] }), err
}

func literals(keys []mapping.Key) []string {
	all := make([]string, len(keys))
	for i, key := range keys {
		all[i] = key.Literal
	}
	return all
}

// Mend decides and acts on some keys until the live table shows that nothing is left
// to do. Given record, it hands that the tally and then settles the keys for good,
// since merges will soon erase the block numbers that the decision rests on.
func (s *Sweep) Mend(ctx context.Context, keys []mapping.Key, record func(Tally) error) error {
	verdicts := map[mapping.Key]Verdict{}
	for round := 0; len(keys) > 0 && round < maxRounds; round++ {
		if err := s.Sync(ctx); err != nil {
			return err
		}
		all, err := s.facts(ctx, keys)
		if err != nil {
			return err
		}
		work := map[mapping.Key]Verdict{}
		keys = nil
		for key, facts := range all {
			v := Decide(*facts, Rules{Keyed: s.Keyed, Exclusive: s.Exclusive, LastWins: s.LastWins(), DeletesOnly: s.Only != nil})
			if verdicts[key] = v; v.Insert > 0 || len(v.Remove) > 0 {
				work[key], keys = v, append(keys, key)
			}
		}
		if err := s.act(ctx, work); err != nil {
			return err
		}
	}
	if err := s.redo(ctx); err != nil || record == nil {
		return err
	}
	return s.settle(ctx, verdicts, record)
}

func (s *Sweep) settle(ctx context.Context, verdicts map[mapping.Key]Verdict, record func(Tally) error) error {
	counts := map[Outcome]uint64{}
	var settled []Row
	var contested, stuck []string
	for key, v := range verdicts {
		if v.Insert > 0 || len(v.Remove) > 0 {
			stuck, v.Outcome = append(stuck, compare.Label(key)), ""
		}
		if counts[v.Outcome]++; v.Outcome != Unchanged {
			settled = append(settled, Row{Key: key, Seen: Settled})
		}
		if v.Contested {
			contested = append(contested, compare.Label(key))
		}
	}
	if len(settled) == 0 {
		return nil
	}
	if err := record(Tally{counts[Present], counts[Superseded], counts[Deleted], contested, stuck}); err != nil {
		return err
	}
	return s.note(ctx, settled)
}
