package cutover

import (
	"context"
	"time"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
)

// shortPass is a catch-up after which another would gain little.
const shortPass = time.Second

// catchUp is the stage of that name.
func (c *Cutover) catchUp(ctx context.Context) error {
	return c.eachShard(ctx, direction{}, func(ctx context.Context, s shard) error {
		if err := s.pacer.Wait(ctx); err != nil {
			return err
		}
		return c.converge(ctx, s)
	})
}

// converge carries changes, pass after pass, until a pass is short or no shorter than the one before.
func (c *Cutover) converge(ctx context.Context, s shard) error {
	for previous := time.Duration(0); ; s.Least = changes.Nominated {
		if err := c.unaltered(ctx); err != nil {
			return err
		}
		start := time.Now()
		pass, err := s.CatchUp(ctx, *c.shardProgress(s.n).mark, func() ([]compare.Span, error) { return s.spans(ctx) })
		if err != nil {
			return err
		}
		took := time.Since(start)
		if pass.Repaired > 0 {
			c.events.Infof("caught up %d keys in %s", pass.Repaired, took.Round(time.Millisecond))
		}
		if err := c.record(ctx, marked{s.n, pass.Mark}); err != nil || took < shortPass || previous > 0 && took > previous*2/3 {
			return err
		}
		previous = took
	}
}
