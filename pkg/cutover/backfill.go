package cutover

import (
	"context"
	"sync/atomic"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/copier"
	"orchestrate/pkg/event"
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
	var copied atomic.Uint64
	defer func() { c.run.result.Rows += copied.Load() }()
	return c.do(ctx, job{stage.Name, direction{}, c.divideChunks, func(ctx context.Context, s shard, i int, meter *event.Meter) (uint64, error) {
		p, past := c.shardProgress(s.n), copier.Nothing
		if p.attempted[i] {
			past = copier.Attempt
		} else if p.planned.Foreign {
			past = copier.Foreign
		}
		if err := c.unaltered(ctx); err != nil {
			return 0, err
		}
		if err := c.record(ctx, attempted{s.n, i}); err != nil {
			return 0, err
		}
		err := c.copier(s, stage).Copy(ctx, p.planned.Chunks[i], past, meter)
		if err == nil {
			copied.Add(p.planned.Chunks[i].Rows)
		}
		return 0, err
	}})
}

func (c *Cutover) divideChunks(ctx context.Context, s shard) (sizes []uint64, err error) {
	if err := c.mark(ctx, s); err != nil {
		return nil, err
	}
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	if c.shardProgress(s.n).planned == nil {
		chunks, err := copier.Plan(ctx, s.Pair, c.plan.Pace)
		if err != nil {
			return nil, err
		}
		if err := c.record(ctx, planned{s.n, chunks, s.To.Table.Rows > 0}); err != nil {
			return nil, err
		}
	}
	for _, chunk := range c.shardProgress(s.n).planned.Chunks {
		sizes = append(sizes, chunk.Rows)
	}
	return sizes, nil
}
