package cutover

import (
	"context"
	"sync/atomic"

	"orchestrate/pkg/compare"
	"orchestrate/pkg/event"
)

// job is work in pieces, each of which is recorded once done, so that a later run leaves it out.
type job struct {
	name string
	direction
	// divide gives the rows of each of a shard's pieces, the same in every run.
	divide func(context.Context, shard) ([]uint64, error)
	// work does one piece, and returns how many of its keys count against the repair budget.
	work func(ctx context.Context, s shard, piece int, meter *event.Meter) (uint64, error)
}

// do works through the pieces that are not yet completed, at the shards' pace.
func (c *Cutover) do(ctx context.Context, j job) error {
	var done, total atomic.Uint64
	counts := make([]int, len(c.cluster.Shards))
	err := c.eachShard(ctx, j.direction, func(ctx context.Context, s shard) error {
		sizes, err := j.divide(ctx, s)
		counts[s.n] = len(sizes)
		p := c.shardProgress(s.n)
		for i, rows := range sizes {
			if total.Add(rows); p.completed[i] {
				done.Add(rows)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	meter := c.events.Meter(j.name, done.Load(), total.Load())
	return c.eachShard(ctx, j.direction, func(ctx context.Context, s shard) error {
		return s.pacer.Each(ctx, c.shardProgress(s.n).left(counts[s.n]), func(ctx context.Context, i int) error {
			unexplained, err := j.work(ctx, s, i, meter)
			if err != nil {
				return err
			}
			return c.record(ctx, completed{piece{s.n, i}, unexplained})
		})
	})
}

// left lists the pieces that are not completed.
func (p shardProgress) left(count int) (pieces []int) {
	for i := range count {
		if !p.completed[i] {
			pieces = append(pieces, i)
		}
	}
	return pieces
}

// scan is the job of comparing a whole table, span by span.
func (c *Cutover) scan(ctx context.Context, name string, d direction, each func(context.Context, shard, compare.Scope) (uint64, error)) error {
	return c.do(ctx, job{name, d, c.divideSpans, func(ctx context.Context, s shard, i int, meter *event.Meter) (uint64, error) {
		span := c.shardProgress(s.n).spans[i]
		unexplained, err := each(ctx, s, s.Within(span.Range))
		if err == nil {
			meter.Add(span.Rows)
		}
		return unexplained, err
	}})
}

func (c *Cutover) divideSpans(ctx context.Context, s shard) (sizes []uint64, err error) {
	if c.shardProgress(s.n).spans == nil {
		spans, err := s.spans(ctx)
		if err != nil {
			return nil, err
		}
		if err := c.record(ctx, divided{s.n, spans}); err != nil {
			return nil, err
		}
	}
	for _, span := range c.shardProgress(s.n).spans {
		sizes = append(sizes, span.Rows)
	}
	return sizes, s.Sync(ctx)
}
