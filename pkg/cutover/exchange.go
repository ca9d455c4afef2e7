package cutover

import (
	"context"
	"fmt"
	"slices"
	"time"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// exchange puts the other table live, in either direction. Each part looks at
// the ledger for whether it is done, so a run may have been cut anywhere.
func (c *Cutover) exchange(ctx context.Context, d direction) error {
	current := c.progress.swap(d.back)
	if *current == nil && !c.swapped(d) {
		if err := c.prepare(ctx, d); err != nil {
			tidy, done := detached(ctx)
			defer done()
			if altered := c.unaltered(tidy); fault.Of(altered) == fault.Refused {
				err = altered // the cause, of which the server's error is only a symptom
			}
			_ = c.abandon(tidy) // or the next run does
			return err
		}
	}
	if err := c.onSnapshotNodes(*current); err != nil {
		return err
	}
	if *current == nil || (*current).proven == nil && !c.hasSnapshot() {
		if err := c.adopt(ctx, d); err != nil {
			return err
		}
	}
	if (*current).swept == nil && (*current).proven == nil {
		// From here to the end of the sweep nothing waits for a person, not even for Ctrl-C.
		if err := c.cross(context.WithoutCancel(ctx), d); err != nil {
			return fmt.Errorf("%w\nThe swap may be made and its tail not swept, so run the same command again soon. "+
				"If a conversion threw, first correct that row in the table that is no longer live", err)
		}
	}
	if (*current).proven == nil {
		if err := c.prove(ctx, d); err != nil {
			return err
		}
	}
	c.run.result.Proof = (*current).proof()
	return c.release(ctx, false)
}

// swapped reports whether any node has made the swap.
func (c *Cutover) swapped(d direction) bool {
	return slices.ContainsFunc(c.view.layouts, c.estate.Exchange(c.way(d)).Done)
}

func (c *Cutover) hasSnapshot() bool {
	return !slices.ContainsFunc(c.cluster.Shards, func(conn *ch.Conn) bool { return c.view.nodes.Of(conn).Tables[c.names.Base] == nil })
}

// onSnapshotNodes refuses to go on from another replica than the one that took the snapshot.
// A Replicated database gives the others one too, but of whichever parts they had fetched.
func (c *Cutover) onSnapshotNodes(s *swapProgress) error {
	if s == nil || s.proven != nil {
		return nil
	}
	for i, one := range s.Shards {
		elsewhere := func(n catalog.Node) bool { return n.ID == one.Node && n.Tables[c.names.Base] != nil }
		if i < len(c.cluster.Shards) && c.cluster.Shards[i].Node != one.Node && slices.ContainsFunc(c.view.nodes, elsewhere) {
			return fault.Refused.Errorf("the swap's snapshot is on %s. Connect to that replica to finish it", one.Node)
		}
	}
	return nil
}

// prepare does everything up to the intent to swap. All of it can be abandoned.
func (c *Cutover) prepare(ctx context.Context, d direction) error {
	if err := c.approach(ctx, d); err != nil {
		return err
	}
	intent := swapping{Back: d.back, Discard: d.discard, Shards: make([]shardSwap, len(c.cluster.Shards))}
	shards := make([]shard, len(c.cluster.Shards))
	if err := c.cluster.DDL(ctx, c.estate.JournalSQL(c.keeperPath(c.names.Journal)+"-"+newID())); err != nil {
		return err
	}
	err := c.eachShard(ctx, d, func(ctx context.Context, s shard) (err error) {
		shards[s.n] = s
		intent.Shards[s.n], err = c.snapshot(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	if intent.Mirror = c.mirrors(shards[0], d); intent.Mirror {
		if err := c.mirror(ctx, shards, intent); err != nil {
			return err
		}
	}
	if err := c.unaltered(ctx); err != nil {
		return err
	}
	return c.record(ctx, intent)
}

// approach catches up a last time, with both tables' mutations kept on record, and then holds the
// incoming table's merges. That hold is as late and as narrow as it can be: every delete visits every part.
func (c *Cutover) approach(ctx context.Context, d direction) error {
	old, next := c.table(c.cluster.First(), state.Old), c.table(c.cluster.First(), state.New)
	if err := c.record(ctx, held{swap.Saved(old), swap.Saved(next)}); err != nil {
		return err
	}
	for _, t := range []*catalog.Table{old, next} {
		if err := c.cluster.DDL(ctx, c.estate.HoldSQL(t, swap.Mutations)); err != nil {
			return err
		}
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	err := c.eachShard(ctx, d, func(ctx context.Context, s shard) error {
		if !c.run.verified {
			s.Least = changes.Shallow // anything may have happened to the table since another run verified it
		}
		return c.converge(ctx, s)
	})
	if err != nil {
		return err
	}
	return c.cluster.DDL(ctx, c.estate.HoldSQL(c.table(c.cluster.First(), c.way(d).Incoming), swap.Merges))
}

// snapshot freezes a copy of the incoming table.
func (c *Cutover) snapshot(ctx context.Context, s shard) (one shardSwap, err error) {
	for _, statement := range append(c.estate.ScratchSQL(s.To.Table), c.estate.SnapshotSQL(s.To.Table)) {
		if err := s.Conn.Exec(ctx, statement); err != nil {
			return one, err
		}
	}
	one = shardSwap{Node: s.Conn.Node, Since: *c.shardProgress(s.n).mark}
	one.Snapshot, err = changes.Now(ctx, s.Conn, s.To.Table)
	return one, err
}

// unswapped reports whether a swap was prepared that no node has made.
func (c *Cutover) unswapped() bool {
	return c.progress.held != nil && !c.swapped(direction{back: isRollback(c.progress.last.Move)})
}

// abandon takes back the preparations for a swap that no node has made.
func (c *Cutover) abandon(ctx context.Context) error {
	if c.progress.held == nil {
		return nil
	}
	if err := c.look(ctx); err != nil || !c.unswapped() {
		return err
	}
	return c.release(ctx, true)
}

// release drops what a swap made and puts the tables' settings back.
func (c *Cutover) release(ctx context.Context, abandoned bool) error {
	if c.progress.held == nil {
		return nil
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(c.view.nodes, func(n catalog.Node) bool { return n.Tables[c.names.Witness] != nil }) {
		// An insert that has found the mirror must still find the journal.
		if err := c.estate.Drop(ctx, c.names.Mirror); err != nil {
			return err
		}
		if err := c.estate.AwaitInserts(ctx, time.Now(), time.Second); err != nil && fault.Of(err) != fault.Refused {
			return err
		}
	}
	if err := c.estate.Drop(ctx, c.names.Scratch()...); err != nil {
		return err
	}
	if err := c.unhold(ctx, swap.Both); err != nil {
		return err
	}
	if err := c.record(ctx, released{abandoned}); err != nil {
		return err
	}
	return c.look(ctx)
}

func (c *Cutover) unhold(ctx context.Context, hold swap.Hold) error {
	if err := c.estate.Release(ctx, c.holder(state.Old), hold, c.progress.held.Old); err != nil {
		return err
	}
	return c.estate.Release(ctx, c.holder(state.New), hold, c.progress.held.New)
}
