// Package reconcile carries the tail of a swap into the live table: whatever the
// parked table received after the snapshot was taken. It serves both directions.
package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/ch"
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
	rest := append(n.Deleted, "SELECT DISTINCT literal, id FROM "+s.Journal)
	return compare.Batches(ctx, s.Pair, []string{s.without(Settled, strings.Join(rest, " UNION DISTINCT "))}, mend)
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
	if record == nil {
		return nil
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
			settled = append(settled, Row{Located: compare.Located{Key: key}, Seen: Settled})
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

// act inserts and deletes side by side. A stale row that is about to be replaced
// is deleted only in the next round, so that no key vanishes even briefly.
func (s *Sweep) act(ctx context.Context, work map[mapping.Key]Verdict) error {
	copies := map[mapping.Key]uint64{}
	var remove, notes []Row
	for key, v := range work {
		if v.Insert > 0 {
			copies[key] = v.Insert
			continue
		}
		remove = append(remove, v.Remove...)
		notes = append(notes, Row{Located: compare.Located{Key: key}, Seen: Cleared})
		for _, row := range v.Claim {
			row.Seen = Removed
			notes = append(notes, row)
		}
		if v.Contested {
			notes = append(notes, Row{Located: compare.Located{Key: key}, Seen: Doubted})
		}
	}
	var group errgroup.Group
	if len(copies) > 0 {
		group.Go(func() error { return s.insert(ctx, copies) })
	}
	if len(remove) > 0 {
		group.Go(func() error { return s.remove(ctx, remove, notes) })
	}
	return group.Wait()
}

// insert notes its rows in the journal. The extra merge gives them the level by which Decide knows them.
func (s *Sweep) insert(ctx context.Context, copies map[mapping.Key]uint64) error {
	return s.stage(ctx, func(staged compare.Pair) error {
		if err := staged.Carry(ctx, copies); err != nil {
			return err
		}
		if err := s.Conn.Exec(ctx, "INSERT INTO "+s.Journal+" "+Describe(staged.To, Swept, "")); err != nil {
			return err
		}
		return s.Conn.Exec(ctx, "OPTIMIZE TABLE "+s.Staging+" FINAL", ch.Set("optimize_skip_merged_partitions", 0), ch.Set("optimize_throw_if_noop", 0))
	})
}

// stage adds rows to the live table through the staging table, since attached parts fire no materialized view a second time.
func (s *Sweep) stage(ctx context.Context, fill func(staged compare.Pair) error) error {
	staged := s.Pair
	staged.To = s.To.Named(s.Staging)
	if err := s.Conn.Exec(ctx, "TRUNCATE TABLE "+s.Staging); err != nil {
		return err
	}
	if err := fill(staged); err != nil {
		return err
	}
	attach, err := s.attachSQL(ctx)
	if err != nil || attach == "" {
		return err
	}
	if err := s.Conn.Exec(ctx, attach); err != nil {
		return err
	}
	s.Inserted = time.Now()
	return nil
}

// attachSQL hands the staged parts to the live table, if there are any. On an unreplicated table ATTACH
// cancels running mutations, which fails the application's deletes. MOVE does not, but needs two tables of one kind.
func (s *Sweep) attachSQL(ctx context.Context) (string, error) {
	partitions, err := ch.Select[string](ctx, s.Conn, "SELECT DISTINCT toString(_partition_id) FROM "+s.Staging)
	if err != nil || len(partitions) == 0 {
		return "", err
	}
	return sqltmpl.Render("sweep.attach", struct {
		Live, Staging string
		Replicated    bool
		Partitions    []string
	}{s.To.Name, s.Staging, s.To.Table.Replicated(), partitions}), nil
}

func (s *Sweep) remove(ctx context.Context, rows, notes []Row) error {
	if err := s.note(ctx, notes); err != nil {
		return err
	}
	err := compare.DeleteRows(ctx, s.Pair, rows, func(rows []Row) string {
		refs := make([]string, len(rows))
		for i, row := range rows {
			refs[i] = strconv.FormatUint(row.Ref, 10)
		}
		return fmt.Sprintf("%s AND %s IN (%s)", s.To.Listed(compare.KeysOf(rows)), sqltmpl.Render("sweep.ref", s.To), strings.Join(refs, ", "))
	})
	s.Removed = time.Now()
	return err
}

func (s *Sweep) note(ctx context.Context, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = fmt.Sprintf("('%s', %s, %d, %d, 0, %d)", row.Seen, sqltext.String(row.Literal), row.ID, row.Hash, row.First)
	}
	return s.Conn.Exec(ctx, "INSERT INTO "+s.Journal+" VALUES "+strings.Join(values, ", "))
}

// Describe is the query that writes a journal note for each row of a table. A row that meets the condition stray, if there is one, fails it.
func Describe(side mapping.Side, note Place, stray string) string {
	return sqltmpl.Render("sweep.describe", struct {
		mapping.Side
		Note, Stray string
	}{side, string(note), stray})
}
