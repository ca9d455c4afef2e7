package cutover

import (
	"context"
	"errors"
	"slices"

	"orchestrate/pkg/check"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// PreviewOptions pick the command to preview.
type PreviewOptions struct {
	Apply ApplyOptions
	// Rollback, if set, takes the place of Apply.
	Rollback *RollbackOptions
	// SQL asks for the statements.
	SQL bool
	// Rate is the rows a second to assume for the copy. Zero measures it.
	Rate float64
}

// Preview is a dry run.
type Preview struct {
	State state.State   `json:"state"`
	Steps []PreviewStep `json:"steps"`
	// Estimate is set if rows would be copied or compared.
	Estimate *Estimate `json:"estimate,omitempty"`
}

// PreviewStep is one step that the command would take.
type PreviewStep struct {
	Name  string     `json:"name"`
	Move  state.Move `json:"move"`
	Would string     `json:"would,omitempty"`
	// Checks is empty for a step that can be checked only once an earlier one has changed the tables.
	Checks check.Report `json:"checks"`
	Gates  []Gate       `json:"gates_owed"`
	Notes  []string     `json:"notes,omitempty"`
	// SQL leaves out the statements that depend on which keys differ. Of the renames, those not needed are skipped.
	SQL []string `json:"sql,omitempty"`
}

// Preview says what a command would do, and writes nothing. If checks fail, it returns the preview and their refusal.
func (c *Cutover) Preview(ctx context.Context, opts PreviewOptions) (p Preview, err error) {
	planner, err := c.applying(opts.Apply)
	if opts.Rollback != nil {
		planner, err = c.rollingBack(*opts.Rollback)
	}
	if err != nil {
		return p, err
	}
	steps, err := c.plot(ctx, planner)
	if p = (Preview{State: c.view.state, Steps: []PreviewStep{}}); err != nil {
		return p, err
	}
	var refusals []error
	for _, s := range steps {
		one := PreviewStep{Name: s.name, Move: s.move, Would: s.would, Gates: c.owed(s), Notes: slices.Concat(s.Before, s.After)}
		if !s.resumed && c.allow(s.move) == nil {
			if one.Checks, err = c.report(ctx, s, true); err != nil {
				return p, err
			}
			refusals = append(refusals, one.Checks.Err(s.name))
		}
		p.Steps = append(p.Steps, one)
	}
	refusal := errors.Join(refusals...)
	if p.Estimate, err = c.estimate(ctx, steps, opts.Rate); err != nil && refusal == nil {
		return p, err
	}
	for i, s := range steps {
		if opts.SQL && err == nil {
			if p.Steps[i].SQL, err = c.statementsOf(ctx, s, opts); err != nil {
				return p, err
			}
		}
	}
	return p, refusal
}

// statementsOf lists a step's statements on the first shard.
func (c *Cutover) statementsOf(ctx context.Context, s step, opts PreviewOptions) ([]string, error) {
	var stage plan.Stage
	if i, err := StageIndex(c.plan, s.name); err == nil {
		stage = c.plan.Stages[i]
	}
	switch s.move {
	case state.SQL:
		return c.statements(stage)
	case state.Wrap:
		return sqlOf(c.wrapSteps(stage)[1:]...), nil
	case state.Unwrap:
		return sqlOf(c.unwrapSteps()...), nil
	case state.RollbackA:
		return sqlOf(c.estate.Empty()), nil
	case state.Repair:
		return []string{c.repairSQL("followup.update", opts.Rollback.From, opts.Rollback.To)}, nil
	}
	m, err := c.mapping(ctx, c.cluster.First())
	if err != nil {
		return nil, err
	}
	one := c.shard(c.cluster.First(), m, s.direction)
	comparison := one.SQL(one.Within(mapping.Range{}))
	switch s.move {
	case state.Copy:
		return c.copySQL(ctx, one, stage)
	case state.CatchUp:
		return []string{one.Written(c.markOrBeginning(), nil)}, nil
	case state.Verify:
		return []string{comparison}, nil
	case state.Exchange:
		return c.exchangeSQL(one, s.direction), nil
	case state.RollbackC:
		return slices.Concat([]string{comparison}, sqlOf(c.unwrapSteps()...), c.exchangeSQL(one, s.direction)), nil
	}
	return append([]string{comparison}, c.exchangeSQL(one, s.direction)...), nil
}

func (c *Cutover) copySQL(ctx context.Context, s shard, stage plan.Stage) (statements []string, err error) {
	chunks, err := c.chunksLeft(ctx, s)
	for i := 0; i < len(chunks) && err == nil; i++ {
		var statement string
		statement, err = c.copier(s, stage).SQL(chunks[i])
		statements = append(statements, statement)
	}
	return statements, err
}

func (c *Cutover) exchangeSQL(s shard, d direction) []string {
	statements := slices.Concat(
		[]string{c.estate.HoldSQL(s.From.Table, swap.Mutations), c.estate.HoldSQL(s.To.Table, swap.Both), c.estate.JournalSQL(c.keeperPath(c.names.Journal))},
		c.estate.ScratchSQL(s.To.Table), []string{c.estate.SnapshotSQL(s.To.Table)})
	if c.mirrors(s, d) {
		statements = append(statements, c.estate.MirrorSQL(s.Route)...)
	}
	way := c.way(d)
	return slices.Concat(statements, sqlOf(c.estate.Exchange(way), c.estate.Park(way)),
		c.estate.ReleaseSQL(way.Parked, swap.Both, swap.Saved(s.From.Table)), c.estate.ReleaseSQL(c.names.Live, swap.Both, swap.Saved(s.To.Table)))
}

func sqlOf(steps ...swap.Step) (statements []string) {
	for _, s := range steps {
		statements = append(statements, s.SQL)
	}
	return statements
}
