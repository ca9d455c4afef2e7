package cutover

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/check"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// step is one move, with what the plan asks of it.
type step struct {
	name string
	move state.Move
	plan.Step
	direction
	// resumed is set once names have changed. It is then too late for checks and gates.
	resumed bool
	// would says what the step does, for an operator who has yet to confirm it.
	would string
	run   func(context.Context) error
}

// resume marks a step that is half done, whose only gates are those that accept a doubt.
func (c *Cutover) resume(s step) step {
	s.resumed, s.Confirm, s.Before = true, nil, nil
	if swap := c.progress.latest(); swap != nil && len(swap.doubts) > 0 {
		s.Confirm = c.plan.Accept
	}
	return s
}

// resumeIfBegun resumes a step whose move is half done, or done and not yet recorded.
func (c *Cutover) resumeIfBegun(s step) step {
	if _, err := c.view.state.Next(s.move); c.view.state.HalfDone() && err == nil || c.unrecorded(s.name) {
		return c.resume(s)
	}
	return s
}

func (c *Cutover) unrecorded(step string) bool {
	end, _ := c.progress.last.From.Next(c.progress.last.Move)
	return c.progress.resuming(step) && c.view.state == end && end != c.progress.last.From
}

func (c *Cutover) legal(s step) error {
	if s.resumed {
		return nil
	}
	return c.allow(s.move)
}

func (c *Cutover) allow(move state.Move) error {
	if _, err := c.view.state.Next(move); err != nil {
		return fault.Refused.Errorf("%w. Legal now: %s", err, strings.Join(c.next(), "; "))
	}
	return nil
}

// take makes one move: checks, then gates, then the intent, the work and the outcome.
func (c *Cutover) take(ctx context.Context, s step) error {
	if err := c.legal(s); err != nil {
		return err
	}
	if err := c.clear(ctx, s); err != nil {
		return err
	}
	if err := c.begin(ctx, s); err != nil {
		return err
	}
	if !s.resumed || !c.progress.resuming(s.name) {
		if err := c.record(ctx, started{s.name, s.move, c.view.state, s.discard}); err != nil {
			return err
		}
	}
	c.events.Emit(event.Started{Stage: s.name})
	start := time.Now()
	if err := s.run(ctx); err != nil {
		return err
	}
	took := time.Since(start)
	if err := c.record(ctx, finished{s.name, took.Seconds()}); err != nil {
		return err
	}
	c.run.result.Steps = append(c.run.result.Steps, Timing{s.name, took.Seconds()})
	c.events.Emit(event.Finished{Stage: s.name, Took: took})
	c.notes(s, s.After)
	return c.look(ctx)
}

// clear runs a step's checks and passes its gates. Checks go stale while a gate is waited for, and are then run again.
func (c *Cutover) clear(ctx context.Context, s step) (err error) {
	c.notes(s, s.Before)
	for {
		report := c.run.checked
		if c.run.checked = nil; report == nil || report.Step != s.name {
			report, err = c.check(ctx, s)
		}
		if report != nil {
			if err := c.record(ctx, *report); err != nil {
				return err
			}
		}
		if err != nil || len(c.owed(s)) == 0 {
			return err
		}
		if err := c.pass(ctx, s); err != nil {
			return err
		}
	}
}

// check gives the report also when it refuses.
func (c *Cutover) check(ctx context.Context, s step) (*checked, error) {
	if s.resumed {
		return nil, nil
	}
	report, err := c.report(ctx, s, false)
	if err != nil {
		return nil, err
	}
	for _, result := range report {
		if result.Outcome == check.Audit {
			c.events.Infof("%s: %s", result.Name, result.Detail)
		}
	}
	return &checked{s.name, report}, report.Err(s.name)
}

func (c *Cutover) report(ctx context.Context, s step, dryRun bool) (check.Report, error) {
	report, err := check.Run(ctx, check.Target{
		Plan: c.plan, Cluster: c.cluster, Nodes: c.view.nodes, Names: c.names, State: c.view.state,
		Old: c.holder(state.Old), New: c.holder(state.New), Begun: c.progress.shard(0).planned != nil,
		Scope: c.scope(), DiscardWrites: s.discard, DryRun: dryRun,
	}, s.move, s.Step)
	if err != nil || report.Err(s.name) != nil || s.move != state.Copy && s.move != state.Exchange && !isRollback(s.move) {
		return report, err
	}
	// Proven before the copy too, so that a plan is not found wanting after days.
	m, err := c.mapping(ctx, c.cluster.First())
	if err != nil {
		return nil, err
	}
	if one := c.shard(c.cluster.First(), m, s.direction); c.mirrors(one, s.direction) {
		result := check.Result{Name: "mirror", Outcome: check.Passed}
		if result.Detail, err = swap.MirrorFault(ctx, one.Conn, one.Route); result.Detail != "" {
			result.Outcome = check.Failed
		}
		report = append(report, result)
	}
	return report, err
}

// content is what decides the content of the rows: in the plan and, before the swap, in the tables.
func (c *Cutover) content(ctx context.Context) (planned, columns []string, err error) {
	if c.view.state != state.Original {
		return c.plan.Content(), nil, nil
	}
	m, err := c.mapping(ctx, c.cluster.First())
	if err != nil {
		return nil, nil, err
	}
	return c.plan.Content(), m.Content(), nil
}

// begin opens a cutover in the ledger, unless one is open.
func (c *Cutover) begin(ctx context.Context, s step) (err error) {
	if c.progress.begun != nil || s.move == state.RollbackA {
		return nil
	}
	b := begun{Plan: c.plan.Name, State: c.view.state}
	if b.Content, b.Columns, err = c.content(ctx); err != nil {
		return err
	}
	b.Hash = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Concat(b.Content, b.Columns), "\n"))))
	for i, node := range c.view.nodes {
		for role, uuids := range map[state.Role]*[]string{state.Old: &b.UUIDs.Old, state.New: &b.UUIDs.New} {
			if t := node.Tables[c.view.layouts[i].Holder(c.names, role)]; t != nil {
				*uuids = append(*uuids, t.UUID)
			}
		}
	}
	return c.record(ctx, b)
}

// samePlan refuses to mix rows of two conversions.
func (c *Cutover) samePlan(ctx context.Context, s step) error {
	b := c.progress.begun
	if b == nil || !slices.Contains([]state.Move{state.Copy, state.CatchUp, state.Verify, state.Exchange, state.RollbackB, state.RollbackC}, s.move) {
		return nil
	}
	planned, columns, err := c.content(ctx)
	if err != nil {
		return err
	}
	before := b.Content
	if columns != nil {
		before = slices.Concat(before, b.Columns)
	}
	changed := difference(before, slices.Concat(planned, columns))
	switch {
	case changed == "":
		return nil
	case c.view.state == state.Original:
		changed += "\nUndo that, or start again with: " + state.RollbackA.Command(c.plan.Path)
	default:
		changed += "\nUse the plan as it was"
	}
	return fault.Refused.Errorf("what decides the rows' content has changed since this cutover began; nothing was changed\n%s", changed)
}
