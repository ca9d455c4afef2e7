package cutover

import (
	"context"
	"slices"
	"sync"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/reconcile"
)

// drainGrace is how long a sweep behind the mirror waits for the statements in flight. Most end
// within it, and one mutation then removes what would take two.
const drainGrace = 200 * time.Millisecond

// sweep is a shard's sweep, once the snapshot is taken.
func (c *Cutover) sweep(s shard, current swapping) *reconcile.Sweep {
	sweep := &reconcile.Sweep{
		Feed: s.Feed, Snapshot: current.Shards[s.n].Snapshot,
		Base: c.cluster.Table(c.names.Base), Staging: c.cluster.Table(c.names.Staging), Journal: c.cluster.Table(c.names.Journal),
		SharedJournal: c.cluster.Routing != ch.Direct && !s.Conn.ReadOnly,
	}
	if current.Discard {
		sweep.Only = sweep.Against().OnlyDeletes(c.cutoverMark(s.n))
	}
	return sweep
}

// gapClock measures a gap from the moment of the swap, over all shards.
type gapClock struct {
	mu   sync.Mutex
	swap time.Time
	Gap
}

func (g *gapClock) note(s *reconcile.Sweep) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Seconds = max(g.Seconds, s.Inserted.Sub(g.swap).Seconds())
	g.StaleSeconds = max(g.StaleSeconds, s.Removed.Sub(g.swap).Seconds())
}

func (c *Cutover) tally(ctx context.Context) func(reconcile.Tally) error {
	return func(t reconcile.Tally) error { return c.record(ctx, tallied(t)) }
}

// cross swaps, sweeps until the outgoing table is frozen, and parks it.
func (c *Cutover) cross(ctx context.Context, d direction) error {
	current, way := *c.progress.swap(d.back), c.way(d)
	clock := &gapClock{swap: current.at.Add(-c.skew)}
	send := c.estate.Run
	if !c.swapped(d) { // just prepared, and another look would only let the tail grow
		if err := c.estate.AwaitCalm(ctx); err != nil {
			return err
		}
		send, clock.swap = c.estate.Send, time.Now()
	}
	if err := send(ctx, c.estate.Exchange(way)); err != nil {
		return err
	}
	if current.Mirror {
		if err := c.estate.Drop(ctx, c.names.Mirror); err != nil {
			return err
		}
	}
	if err := c.estate.FlushQueue(ctx); err != nil {
		return err
	}
	moment := time.Now()
	if err := c.look(ctx); err != nil {
		return err
	}
	// The first rows are swept while older statements still run, since one of those may take long.
	err := c.estate.Await(ctx, func() ([]string, error) {
		writers, err := c.estate.Writers(ctx, c.holder(way.Outgoing), moment)
		if err != nil || len(writers) > 0 && current.Mirror && time.Since(moment) < drainGrace {
			return writers, err
		}
		return writers, c.eachShard(ctx, d, func(ctx context.Context, s shard) error {
			sweep, record := c.sweep(s, current.swapping), c.tally(ctx)
			if len(writers) > 0 {
				record = nil
			}
			defer clock.note(sweep)
			return sweep.Tail(ctx, current.Shards[s.n].Since, record)
		})
	})
	if err != nil {
		return err
	}
	return c.park(ctx, d, clock.Gap)
}

// park renames the frozen table, and records the sweep with whatever puts it in doubt.
func (c *Cutover) park(ctx context.Context, d direction, gap Gap) error {
	if err := c.estate.Drop(ctx, c.names.Witness); err != nil {
		return err
	}
	if err := c.estate.Run(ctx, c.estate.Park(c.way(d))); err != nil {
		return err
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	if err := c.doubtUnsafe(ctx, d); err != nil {
		return err
	}
	entry := swept{gap, make([]changes.Mark, len(c.cluster.Shards))}
	err := c.eachShard(ctx, d, func(ctx context.Context, s shard) (err error) {
		entry.Frozen[s.n], err = changes.Now(ctx, s.Conn, s.From.Table)
		return err
	})
	if err != nil {
		return err
	}
	return c.record(ctx, entry)
}

// doubtUnsafe records the operations since the last catch-up that the sweep cannot repeat on the tail.
func (c *Cutover) doubtUnsafe(ctx context.Context, d direction) error {
	current := *c.progress.swap(d.back)
	perShard := make([][]string, len(current.Shards))
	doubts, logged, err := changes.Dropped(ctx, c.cluster, c.estate.Tag, c.names.Own(), current.Shards[0].Since.At)
	if err != nil {
		return err
	}
	err = c.eachShard(ctx, d, func(ctx context.Context, s shard) error {
		before, err := s.Unsafe(ctx, s.From.Table, current.Shards[s.n].Since, logged)
		if err != nil {
			return err
		}
		after, err := s.Unsafe(ctx, s.To.Table, current.Shards[s.n].Snapshot, logged)
		perShard[s.n] = append(before, after...)
		return err
	})
	for _, key := range current.tally.Stuck {
		doubts = append(doubts, "the parked table's row could not be carried over unchanged: "+key)
	}
	doubts = slices.DeleteFunc(append(doubts, slices.Concat(perShard...)...), func(doubt string) bool { return slices.Contains(current.accepted, doubt) })
	if err != nil || len(doubts) == 0 {
		return err
	}
	return c.record(ctx, doubted{Doubts: doubts})
}
