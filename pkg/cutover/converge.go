package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
)

const (
	// shortPass is a catch-up after which another would gain little.
	shortPass = time.Second
	// repairAttempts allows for a key that was changed and changed back between two looks.
	repairAttempts = 3
	// budgetFloor keeps a small table's budget above what traffic alone can cause.
	budgetFloor = 1000
	// examples is how many keys a message names.
	examples = 10
)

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

// scan compares the spans that are not yet completed. each returns how many of its keys count against the budget.
func (c *Cutover) scan(ctx context.Context, task string, d direction, each func(context.Context, shard, compare.Span) (uint64, error)) error {
	var done, total atomic.Uint64
	err := c.eachShard(ctx, d, func(ctx context.Context, s shard) error {
		if c.shardProgress(s.n).spans == nil {
			spans, err := s.spans(ctx)
			if err != nil {
				return err
			}
			if err := c.record(ctx, divided{s.n, spans}); err != nil {
				return err
			}
		}
		p := c.shardProgress(s.n)
		for i, span := range p.spans {
			if total.Add(span.Rows); p.completed[i] {
				done.Add(span.Rows)
			}
		}
		return s.Sync(ctx)
	})
	if err != nil {
		return err
	}
	meter := c.events.Meter(task, done.Load(), total.Load())
	return c.eachShard(ctx, d, func(ctx context.Context, s shard) error {
		p := c.shardProgress(s.n)
		if task == proofTask {
			s.pacer = s.pacer.Unthrottled()
		}
		return s.pacer.Each(ctx, p.left(len(p.spans)), func(ctx context.Context, i int) error {
			unexplained, err := each(ctx, s, p.spans[i])
			if err != nil {
				return err
			}
			meter.Add(p.spans[i].Rows)
			return c.record(ctx, completed{piece{s.n, i}, unexplained})
		})
	})
}

// verify compares every row, repairs what differs and compares that again.
// budget is the percentage of rows that may differ for no reason that is known.
func (c *Cutover) verify(ctx context.Context, d direction, budget float64) error {
	if err := c.eachShard(ctx, d, c.mark); err != nil {
		return err
	}
	limit := uint64(budget / 100 * float64(c.rows(state.Old)))
	if budget > 0 {
		limit = max(limit, budgetFloor)
	}
	var spent atomic.Uint64
	for n := range c.cluster.Shards {
		spent.Add(c.shardProgress(n).unexplained)
	}
	err := c.scan(ctx, "verify", d, func(ctx context.Context, s shard, span compare.Span) (count uint64, err error) {
		if err := c.unaltered(ctx); err != nil {
			return 0, err
		}
		err = s.Scan(ctx, s.Within(span.Range), func(diffs []compare.Diff) error {
			if !d.back { // on the way back, every change since the cutover is expected
				strange, err := unexplained(ctx, s.Feed, *c.shardProgress(s.n).mark, diffs)
				if count += uint64(len(strange)); err != nil {
					return err
				}
				if spent.Add(uint64(len(strange))) > limit {
					return fault.Differs.Errorf("more than %d keys differ that no recent change explains, which is past the verify stage's repair_budget\n%s\n"+
						"Find out what changed the successor. Then raise the budget, or start again with: %s", limit, list(strange), state.RollbackA.Command(c.plan.Path))
				}
			}
			return repair(ctx, s.Pair, diffs)
		})
		return count, err
	})
	if n := spent.Load(); err == nil && n > 0 {
		c.events.Infof("repaired %d keys besides recent changes. A few are normal: the copy may pick the other of two rows with equal versions", n)
	}
	c.run.verified = err == nil
	return err
}

// unexplained leaves out the differences whose keys changed since a mark.
func unexplained(ctx context.Context, feed changes.Feed, mark changes.Mark, diffs []compare.Diff) ([]compare.Diff, error) {
	n, err := feed.Nominate(ctx, mark, compare.Keys(diffs))
	if err != nil {
		return nil, err
	}
	changed, err := feed.Set(ctx, n.Queries()...)
	return slices.DeleteFunc(slices.Clone(diffs), func(d compare.Diff) bool { return changed[d.Key] }), err
}

func repair(ctx context.Context, pair compare.Pair, diffs []compare.Diff) (err error) {
	for range repairAttempts {
		if err := pair.Repair(ctx, diffs); err != nil {
			return err
		}
		if diffs, err = pair.Persisting(ctx, diffs); err != nil || len(diffs) == 0 {
			return err
		}
	}
	return fault.Differs.Errorf("%d keys still differ in %s after their repair\n%s\nCheck that each conversion gives the same value every time, and that nothing else writes to that table",
		len(diffs), pair.To.Table.Name, list(diffs))
}

func list(diffs []compare.Diff) string {
	var lines []string
	for _, d := range diffs[:min(len(diffs), examples)] {
		lines = append(lines, fmt.Sprintf("  %-8s %s", d.Kind(), compare.Label(d.Key)))
	}
	return strings.Join(lines, "\n")
}
