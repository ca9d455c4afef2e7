package cutover

import (
	"context"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/reconcile"
)

// The limits on looking for a moment with no delete outstanding.
// A pass that finds none only leaves more held parts for the sweep to visit.
const (
	lullPasses = 2
	// lullParts keeps the mirrored parts well under the number at which merges are let go.
	lullParts = 100
)

func (c *Cutover) exchangeOptions() plan.Options {
	stage, _ := c.plan.Stage(plan.Exchange)
	return stage.With
}

func (c *Cutover) mirrors(s shard, d direction) bool {
	return *c.exchangeOptions().Mirror && s.Versioned && !d.discard
}

// mirror has every insert reach both tables, and carries those that came too early for that.
func (c *Cutover) mirror(ctx context.Context, shards []shard, intent swapping) error {
	for _, statement := range c.estate.MirrorSQL(shards[0].Route) {
		if err := c.cluster.DDL(ctx, statement); err != nil {
			return err
		}
	}
	if err := c.estate.AwaitInserts(ctx, time.Now(), c.exchangeOptions().DrainTimeout); err != nil {
		return err
	}
	return c.cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		s, since := shards[conn.Shard], intent.Shards[conn.Shard].Since
		if err := s.Sync(ctx); err != nil {
			return err
		}
		// The witness notes these inserts. From the snapshot on, only the sweep may delete, since it keeps the journal true.
		err := s.Differing(ctx, []string{s.Written(since, nil)}, func(diffs []compare.Diff) error {
			copies := map[mapping.Key]uint64{}
			for _, d := range diffs {
				if !d.Newer {
					copies[d.Key] = d.Source
				}
			}
			return s.Carry(ctx, copies)
		})
		if err != nil {
			return err
		}
		return c.awaitLull(ctx, c.sweep(s, intent), since)
	})
}

// awaitLull sweeps deletes, which no view can mirror, until it finds none outstanding.
// A swap at that moment shows no deleted row. Under a steady stream it gives up, and the sweep after the swap does the rest.
func (c *Cutover) awaitLull(ctx context.Context, sweep *reconcile.Sweep, since changes.Mark) error {
	for range lullPasses {
		history, err := changes.Since(ctx, sweep.Conn, sweep.From.Table, since)
		if err != nil || len(history.Mutations) != 1 { // with more, they come faster than passes end
			return err
		}
		growth, err := sweep.Snapshot.Growth(ctx, sweep.Conn, sweep.To.Table)
		if err != nil || growth.FreshParts > lullParts {
			return err
		}
		mark, err := changes.Now(ctx, sweep.Conn, sweep.From.Table)
		if err != nil {
			return err
		}
		n, err := sweep.Nominate(ctx, since, nil)
		if err != nil {
			return err
		}
		if err := compare.Batches(ctx, sweep.Pair, n.Deleted, func(keys []mapping.Key) error { return sweep.Mend(ctx, keys, nil) }); err != nil {
			return err
		}
		since = mark
	}
	return nil
}
