package cutover

import (
	"context"
	"sync/atomic"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/copier"
	"orchestrate/pkg/plan"
)

func (c *Cutover) copier(s shard, stage plan.Stage) copier.Copier {
	return copier.Copier{Pair: s.Pair, Pace: c.plan.Pace, Template: stage.SQL, Scope: s.pacer.Scope, Events: c.events}
}

// mark records where a shard's catch-up will start, unless that is known.
func (c *Cutover) mark(ctx context.Context, s shard) error {
	if c.shardProgress(s.n).mark != nil {
		return nil
	}
	mark, err := changes.Now(ctx, s.Conn, s.From.Table)
	if err != nil {
		return err
	}
	return c.record(ctx, marked{s.n, mark})
}

// backfill copies the chunks that are not yet copied.
func (c *Cutover) backfill(ctx context.Context, stage plan.Stage) error {
	var done, total, copied atomic.Uint64
	err := c.eachShard(ctx, direction{}, func(ctx context.Context, s shard) error {
		if err := c.planChunks(ctx, s); err != nil {
			return err
		}
		p := c.shardProgress(s.n)
		for i, chunk := range p.planned.Chunks {
			if total.Add(chunk.Rows); p.completed[i] {
				done.Add(chunk.Rows)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	meter := c.events.Meter(stage.Name, done.Load(), total.Load())
	err = c.eachShard(ctx, direction{}, func(ctx context.Context, s shard) error {
		p, copies := c.shardProgress(s.n), c.copier(s, stage)
		return s.pacer.Each(ctx, p.left(len(p.planned.Chunks)), func(ctx context.Context, i int) error {
			past := copier.Nothing
			if p.attempted[i] {
				past = copier.Attempt
			} else if p.planned.Foreign {
				past = copier.Foreign
			}
			if err := c.unaltered(ctx); err != nil {
				return err
			}
			if err := c.record(ctx, attempted{s.n, i}); err != nil {
				return err
			}
			if err := copies.Copy(ctx, p.planned.Chunks[i], past, meter); err != nil {
				return err
			}
			copied.Add(p.planned.Chunks[i].Rows)
			return c.record(ctx, completed{piece: piece{s.n, i}})
		})
	})
	c.run.result.Rows += copied.Load()
	return err
}

func (c *Cutover) planChunks(ctx context.Context, s shard) error {
	if err := c.mark(ctx, s); err != nil {
		return err
	}
	if err := s.Sync(ctx); err != nil || c.shardProgress(s.n).planned != nil {
		return err
	}
	chunks, err := copier.Plan(ctx, s.Pair, c.plan.Pace)
	if err != nil {
		return err
	}
	return c.record(ctx, planned{s.n, chunks, s.To.Table.Rows > 0})
}
