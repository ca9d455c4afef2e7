package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
)

// RollbackOptions tune Rollback.
type RollbackOptions struct {
	// Stage is A, B or C. If set, it must be the one that the tables call for.
	Stage string
	// Unwrap undoes only the wrap.
	Unwrap bool
	// DiscardWrites carries deletes back, and leaves writes in the parked table.
	DiscardWrites bool
	// Repair runs the plan's follow-up on the rows written From one time To another.
	Repair   bool
	From, To time.Time
}

// Rollback goes back by the way that the tables call for.
func (c *Cutover) Rollback(ctx context.Context, opts RollbackOptions) (Result, error) {
	steps, err := c.rollingBack(opts)
	if err != nil {
		return Result{}, err
	}
	result, err := c.write(ctx, "rollback", false, steps)
	if err == nil && c.repairOwed() {
		c.events.Emit(event.Note{Stage: "rollback", Text: "The plan's repair is owed. Run: " + c.repairCommand()})
	}
	return result, err
}

func (c *Cutover) rollingBack(opts RollbackOptions) (planner, error) {
	opts.Stage = strings.ToUpper(opts.Stage)
	switch {
	case !slices.Contains([]string{"", "A", "B", "C"}, opts.Stage):
		return nil, fault.Usage.Errorf("--stage is A, B or C, not %q", opts.Stage)
	case opts.Unwrap && (opts.Repair || opts.DiscardWrites || opts.Stage != ""), opts.Repair && (opts.DiscardWrites || opts.Stage != ""):
		return nil, fault.Usage.Errorf("--unwrap and --repair each stand alone")
	case !opts.Repair && (!opts.From.IsZero() || !opts.To.IsZero()):
		return nil, fault.Usage.Errorf("--from and --to belong to --repair")
	case opts.Repair:
		return func() ([]step, error) { return c.repairing(opts.From, opts.To) }, nil
	case opts.Unwrap:
		return c.unwrapping, nil
	}
	return func() ([]step, error) { return c.restoring(opts) }, nil
}

func (c *Cutover) unwrapStep() step {
	return step{name: string(state.Unwrap), move: state.Unwrap, Step: c.plan.Rollback.Unwrap, run: c.unwrap}
}

func (c *Cutover) unwrapping() ([]step, error) {
	if last := c.progress.last; last.Move == state.Unwrap && !c.progress.open && (c.view.state == state.Exchanged || c.view.state == state.Finalized) {
		return nil, nil
	}
	return []step{c.resumeIfBegun(c.unwrapStep())}, c.resharded()
}

// rollbackMove is the way back that the tables call for.
func (c *Cutover) rollbackMove() state.Move {
	switch now := c.view.state; {
	case now == state.Original:
		return state.RollbackA
	case now == state.Wrapped || now == state.Unwrapping:
		return state.RollbackC
	case c.progress.last.Step == string(state.RollbackC) && (c.progress.open || now == state.RolledBack):
		return state.RollbackC // it has unwrapped already
	}
	return state.RollbackB
}

func (c *Cutover) restoring(opts RollbackOptions) ([]step, error) {
	move, now := c.rollbackMove(), c.view.state
	if named := state.Move("rollback-" + opts.Stage); opts.Stage != "" && named != move && (now != state.RolledBack || named == state.RollbackA) {
		return nil, fault.Refused.Errorf("stage %s does not fit state %s; nothing was changed. Legal now: %s", opts.Stage, now, strings.Join(c.next(), "; "))
	}
	if move == state.RollbackA {
		if c.progress.begun == nil && c.rows(state.New) == 0 && !c.progress.resuming(string(move)) {
			return nil, nil
		}
		return []step{{
			name: string(move), move: move, Step: c.plan.Rollback.A, would: fmt.Sprintf("empty %s (%d rows)", c.names.Successor, c.rows(state.New)),
			run: func(ctx context.Context) error { return c.estate.Run(ctx, c.estate.Empty()) },
		}}, nil
	}
	if now == state.RolledBack && c.progress.restored() {
		return nil, nil
	}
	if err := c.resharded(); err != nil {
		return nil, err
	}
	s := c.restore(move, opts.DiscardWrites)
	if now == state.RollingBack || now == state.RolledBack {
		return []step{c.resume(s)}, nil
	}
	var first []step
	if now == state.Unwrapping {
		if c.progress.resuming(s.name) {
			return []step{c.resume(s)}, nil
		}
		// That unwrap was no part of a rollback, whose checks and gates are therefore still to come.
		first, s.move = []step{c.resume(c.unwrapStep())}, state.RollbackB
	}
	if now == state.Unwrapping && c.progress.forward == nil || now != state.Exchanging && c.proofOwed() {
		// Until it is proven, the backup may hold rows that exist nowhere else.
		exchange, _ := c.plan.Stage(plan.Exchange)
		first = append(first, c.resume(c.stage(exchange)))
	}
	return append(first, s), nil
}

// restore is rollback B or C: the forward path with the tables' places changed.
func (c *Cutover) restore(move state.Move, discard bool) step {
	if c.progress.back != nil && c.swapped(direction{back: true}) {
		discard = c.progress.back.Discard
	}
	s := step{name: string(move), move: move, Step: c.plan.Rollback.B, back: true, discard: discard}
	if move == state.RollbackC {
		s.Step = c.plan.Rollback.C
	}
	if now := c.view.state; now != state.Wrapped && now != state.Unwrapping {
		s.move = state.RollbackB
	}
	s.would = fmt.Sprintf("restore %s as %s, with all changes made since the cutover", c.names.Backup, c.names.Live)
	if discard {
		s.Confirm = slices.Concat(s.Confirm, c.plan.Rollback.DiscardWrites)
		s.would = fmt.Sprintf("restore %s as %s, without the writes made since the cutover", c.names.Backup, c.names.Live)
		s.After = append(slices.Clone(s.After), fmt.Sprintf("The writes made since the cutover are only in %s, which finalize will empty.", c.names.RollbackBackup))
	}
	s.run = func(ctx context.Context) error {
		if c.view.state == state.Unwrapping { // the live name may be missing, so that comes first
			if err := c.unwrap(ctx); err != nil {
				return err
			}
		}
		if !c.swapped(s.direction) {
			if err := c.verify(ctx, s.direction, 0); err != nil {
				return err
			}
			// That may have outlasted a confirmation.
			if err := c.pass(ctx, s); err != nil {
				return err
			}
			if err := c.unwrap(ctx); err != nil {
				return err
			}
		}
		return c.exchange(ctx, s.direction)
	}
	return s
}
