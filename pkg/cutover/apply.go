package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// ApplyOptions tune Apply.
type ApplyOptions struct {
	// Until is the last stage to run, by name or kind. The default is the exchange.
	Until string
	// Follow keeps the successor caught up while a gate is owed, instead of stopping.
	Follow bool
}

// Apply runs or resumes the plan's stages.
func (c *Cutover) Apply(ctx context.Context, opts ApplyOptions) (Result, error) {
	steps, err := c.applying(opts)
	if err != nil {
		return Result{}, err
	}
	return c.write(ctx, "apply", opts.Follow, steps)
}

// StageIndex finds a stage by name or kind. The empty name is the exchange.
func StageIndex(p *plan.Plan, name string) (int, error) {
	if name == "" {
		return slices.IndexFunc(p.Stages, func(s plan.Stage) bool { return s.Uses == plan.Exchange }), nil
	}
	var names []string
	for _, stage := range p.Stages {
		names = append(names, stage.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(p.Stages, func(s plan.Stage) bool { return string(s.Uses) == name })
	}
	if i < 0 {
		return 0, fault.Usage.Errorf("%s has no stage %q. Its stages are: %s", p.Path, name, strings.Join(names, ", "))
	}
	return i, nil
}

func (c *Cutover) applying(opts ApplyOptions) (planner, error) {
	last, err := StageIndex(c.plan, opts.Until)
	return func() (steps []step, err error) {
		if s := c.view.state; s == state.RollingBack || s == state.RolledBack || s == state.Finalizing {
			return nil, c.allow(state.Copy)
		}
		for i, stage := range c.plan.Stages[:last+1] {
			if !c.stageDone(i) {
				steps = append(steps, c.stage(stage))
			}
		}
		if len(steps) == 0 && c.view.state.HalfDone() {
			return nil, c.allow(state.Copy)
		}
		return steps, nil
	}, err
}

// stageDone goes by the tables wherever they can tell.
func (c *Cutover) stageDone(i int) bool {
	stage, now := c.plan.Stages[i], c.view.state
	exchange, _ := StageIndex(c.plan, "")
	switch {
	case i < exchange:
		return now != state.Original || c.progress.done[stage.Name]
	case stage.Uses == plan.Exchange:
		return now != state.Original && !c.proofOwed()
	case stage.Uses == plan.Wrap:
		return (now == state.Wrapped || now == state.FinalizedWrapped) && !c.unrecorded(stage.Name)
	}
	return c.progress.done[stage.Name]
}

// proofOwed reports whether the exchange has happened and is not finished.
func (c *Cutover) proofOwed() bool {
	finished := c.progress.forward != nil && c.progress.forward.proven != nil && c.progress.pending().Move != state.Exchange
	return !finished && slices.Contains([]state.State{state.Exchanging, state.Exchanged, state.Wrapped}, c.view.state)
}

func (c *Cutover) stage(stage plan.Stage) step {
	s := step{name: stage.Name, move: state.Move(stage.Uses), Step: stage.Step}
	switch stage.Uses {
	case plan.Copy:
		s.run = func(ctx context.Context) error { return c.backfill(ctx, stage) }
	case plan.CatchUp:
		s.run = c.catchUp
	case plan.Verify:
		s.run = func(ctx context.Context) error { return c.verify(ctx, direction{}, stage.With.RepairBudget) }
	case plan.SQL:
		s.run = func(ctx context.Context) error { return c.script(ctx, stage) }
	case plan.Exchange:
		s.run = func(ctx context.Context) error { return c.exchange(ctx, direction{}) }
		if c.proofOwed() {
			return c.resume(s)
		}
	case plan.Wrap:
		s.run = func(ctx context.Context) error { return c.wrap(ctx, stage) }
		return c.resumeIfBegun(s)
	}
	return s
}

func (c *Cutover) statements(stage plan.Stage) ([]string, error) {
	text, err := c.scope().Render(stage.SQL.Name, stage.SQL.Text)
	return sqltext.Statements(text), fault.Usage.Wrap(err)
}

// script runs an sql stage. A statement with ON CLUSTER is sent once, and any other to each shard.
func (c *Cutover) script(ctx context.Context, stage plan.Stage) error {
	statements, err := c.statements(stage)
	if err != nil {
		return err
	}
	for i, statement := range statements {
		_, _, once := sqltext.Cut(statement, "ON", "CLUSTER")
		err := c.cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
			if once && conn.Shard > 0 || c.shardProgress(conn.Shard).completed[i] {
				return nil
			}
			if err := conn.Exec(ctx, statement); err != nil {
				return fmt.Errorf("statement %d of %s: %w", i+1, stage.SQL.Name, ch.Queued(err))
			}
			return c.record(ctx, completed{piece: piece{conn.Shard, i}})
		})
		if err != nil {
			return err
		}
	}
	err = c.look(ctx)
	c.run.shapes = c.shapes(c.view.nodes, c.view.layouts) // its own DDL is intended
	return err
}
