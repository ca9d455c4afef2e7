package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
)

const (
	// repairAttempts allows for a key that was changed and changed back between two looks.
	repairAttempts = 3
	// budgetFloor keeps a small table's budget above what traffic alone can cause.
	budgetFloor = 1000
	// examples is how many keys a message names.
	examples = 10
)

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
	err := c.scan(ctx, "verify", d, func(ctx context.Context, s shard, scope compare.Scope) (count uint64, err error) {
		if err := c.unaltered(ctx); err != nil {
			return 0, err
		}
		err = s.Scan(ctx, scope, func(diffs []compare.Diff) error {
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
