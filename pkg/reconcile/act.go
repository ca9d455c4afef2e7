package reconcile

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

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
		notes = append(notes, Row{Key: key, Seen: Cleared})
		for _, row := range v.Claim {
			row.Seen = Removed
			notes = append(notes, row)
		}
		if v.Contested {
			notes = append(notes, Row{Key: key, Seen: Doubted})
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
