package cutover

import (
	"context"
	"slices"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// rename takes steps that leave the live name missing in between, and so are not cut short by Ctrl-C.
func (c *Cutover) rename(ctx context.Context, steps []swap.Step) error {
	if err := c.estate.Run(context.WithoutCancel(ctx), steps...); err != nil {
		return err
	}
	return c.look(ctx)
}

func (c *Cutover) wrapSteps(stage plan.Stage) []swap.Step {
	return c.estate.Wrap(c.plan.Cluster, stage.With.ShardingKey, c.liveHasViews())
}

func (c *Cutover) liveHasViews() bool {
	return slices.ContainsFunc(c.view.nodes, func(n catalog.Node) bool {
		return n.Tables[c.names.Live] != nil && len(n.Tables[c.names.Live].Views) > 0
	})
}

func (c *Cutover) wrap(ctx context.Context, stage plan.Stage) error {
	if err := c.rename(ctx, c.wrapSteps(stage)); err != nil {
		return err
	}
	// Only now does the wrapper's target exist, so only now can it be read.
	return c.cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		tables := c.view.nodes.Of(conn).Tables
		findings, err := parity.Wrapper(ctx, conn, tables[c.names.Live], tables[c.names.Local])
		if err == nil && len(findings) > 0 {
			return fault.Unknown.Errorf("the wrapper is in place, but cannot be read column for column: %s\nMend that and run the same command again, or run: %s",
				findings[0], state.Unwrap.Command(c.plan.Path))
		}
		return err
	})
}

func (c *Cutover) unwrapSteps() []swap.Step {
	for _, node := range c.view.nodes {
		for _, name := range []string{c.names.Live, c.names.Unwrapping} {
			if t := node.Tables[name]; t != nil && t.Distributed() {
				return c.estate.Unwrap(t.Arguments(), c.liveHasViews())
			}
		}
	}
	return c.estate.Unwrap(nil, false)
}

func (c *Cutover) unwrap(ctx context.Context) error { return c.rename(ctx, c.unwrapSteps()) }
