package cutover

import (
	"context"
	"time"

	"orchestrate/pkg/reconcile"
)

// adopt finishes a swap that has no snapshot, as one made by hand.
func (c *Cutover) adopt(ctx context.Context, d direction) error {
	c.events.Warnf("this swap has no snapshot, so its sweep goes by the hints and is recorded as unproven")
	if err := c.estate.Drop(ctx, c.names.Mirror, c.names.Witness); err != nil {
		return err
	}
	if err := c.estate.Run(ctx, c.estate.Exchange(c.way(d)), c.estate.Park(c.way(d))); err != nil {
		return err
	}
	moment := time.Now()
	if err := c.estate.Await(ctx, func() ([]string, error) { return c.estate.Writers(ctx, c.way(d).Parked, moment) }); err != nil {
		return err
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	if *c.progress.swap(d.back) == nil {
		// A rollback by hand is one that discards writes.
		if err := c.record(ctx, swapping{Back: d.back, Discard: d.back}); err != nil {
			return err
		}
	}
	writes := !(*c.progress.swap(d.back)).Discard
	err := c.eachShard(ctx, direction{back: d.back}, func(ctx context.Context, s shard) error {
		spans, err := s.spans(ctx)
		if err != nil {
			return err
		}
		if writes {
			if err := s.Conn.Exec(ctx, c.estate.StagingSQL(s.To.Table)); err != nil {
				return err
			}
		}
		tally, err := (&reconcile.Sweep{Feed: s.Feed, Staging: c.cluster.Table(c.names.Staging)}).Adopt(ctx, spans, writes)
		if err != nil {
			return err
		}
		return c.record(ctx, tallied(tally))
	})
	if err == nil && writes {
		err = c.estate.Drop(ctx, c.names.Staging)
	}
	if err != nil {
		return err
	}
	return c.record(ctx, proven{Back: d.back, Unproven: "the swap had no snapshot, so the sweep went by the hints"})
}
