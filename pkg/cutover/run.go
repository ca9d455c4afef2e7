package cutover

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/state"
)

const (
	// tidyTimeout bounds what is still sent after Ctrl-C.
	tidyTimeout = 15 * time.Second
	// maxRelapses is how often in a row a connection may be lost within a minute of coming back.
	maxRelapses = 10
)

// Result is what a command did. It is filled in as far as the command got, also on an error.
type Result struct {
	State state.State `json:"state"`
	// Steps is empty if there was nothing to do.
	Steps []Timing `json:"steps"`
	// Rows is how many this run copied in bulk, as planned.
	Rows uint64 `json:"rows_copied"`
	// Proof is set if this run finished a swap.
	Proof   *Proof    `json:"proof,omitempty"`
	Repairs []Rewrite `json:"repairs,omitempty"`
	// Owed lists the gates at which the run stopped.
	Owed []Gate `json:"gates_owed,omitempty"`
	// Next lists the commands that are legal now.
	Next []string `json:"next"`
}

// Timing is how long one step took.
type Timing struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// run is the state of one writing command.
type run struct {
	lock   *ledger.Lock
	cancel context.CancelCauseFunc
	follow bool
	// shapes is the tables as the run's checks saw them.
	shapes []string
	// checked holds the report of a step that was checked before the ledger existed.
	checked *checked
	// offered is set once --confirm has been recorded, and verified once this run has compared in full.
	offered, verified bool
	result            Result
}

// planner lists the steps that a command still has to take, from the view and the progress.
type planner func() ([]step, error)

// write runs a command under the lock. Since every command resumes, a lost connection is met by running it again.
func (c *Cutover) write(ctx context.Context, command string, follow bool, steps planner) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.run, c.pulse, c.ledger.Run = run{cancel: cancel, follow: follow, result: Result{Steps: []Timing{}}}, ledger.Pulse{Command: command}, newID()
	var err error
	for relapses := 0; ; relapses++ {
		start := time.Now()
		if err = c.attempt(ctx, command, steps); time.Since(start) > time.Minute {
			relapses = 0
		}
		if !ch.Lost(err) || relapses == maxRelapses || !c.reconnect(ctx, err) {
			break
		}
	}
	c.unlock(ctx, err)
	c.run.result.State, c.run.result.Next = c.view.state, c.next()
	return c.run.result, err
}

func (c *Cutover) reconnect(ctx context.Context, cause error) bool {
	if c.opts.Reconnect == 0 {
		return false
	}
	c.events.Warnf("%v; trying again for up to %s", cause, c.opts.Reconnect)
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, c.cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error { return conn.Unfenced(ctx, "SELECT 1") })
	}, backoff.WithMaxElapsedTime(c.opts.Reconnect))
	return err == nil
}

// plot observes, and lists a command's steps if the first is legal.
func (c *Cutover) plot(ctx context.Context, planner planner) ([]step, error) {
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	if err := c.lost(); err != nil {
		return nil, err
	}
	steps, err := planner()
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	c.run.shapes = c.shapes(c.view.nodes, c.view.layouts)
	if err := c.legal(steps[0]); err != nil {
		return nil, err
	}
	return steps, c.samePlan(ctx, steps[0])
}

func (c *Cutover) attempt(ctx context.Context, command string, planner planner) error {
	steps, err := c.plot(ctx, planner)
	if err != nil || len(steps) == 0 && !c.unswapped() {
		return err
	}
	if c.run.lock == nil {
		err = c.lock(ctx, command, steps)
	} else {
		err = c.run.lock.Check(ctx) // it may have lapsed while the connection was lost
	}
	if err != nil {
		return err
	}
	if err := c.estate.AwaitOrphans(ctx, compare.OwnMark); err != nil {
		return err
	}
	// Only now does nothing else change the tables or the ledger.
	if steps, err = c.plot(ctx, planner); err != nil {
		return err
	}
	if err := c.abandon(ctx); err != nil {
		return err
	}
	if err := c.offer(ctx, steps); err != nil {
		return err
	}
	for _, s := range steps {
		if err := c.take(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// lock creates the ledger only for a run whose first checks pass.
func (c *Cutover) lock(ctx context.Context, command string, steps []step) error {
	if c.cluster.First().ReadOnly {
		return fault.Refused.Errorf("user %s has readonly=2, and can run plan, status and verify only", c.cluster.First().User)
	}
	exists, err := c.ledger.Exists(ctx)
	if err != nil {
		return err
	}
	if !exists {
		if c.run.checked, err = c.check(ctx, steps[0]); err != nil {
			return err
		}
		if len(c.opts.Confirm) == 0 && c.opts.Ask == nil && !c.run.follow && len(c.owed(steps[0])) > 0 {
			c.announce(steps)
			return c.pass(ctx, steps[0])
		}
		if err := c.ledger.Create(ctx); err != nil {
			return err
		}
	}
	lock, err := c.ledger.Acquire(ctx, cmp.Or(c.opts.Lease, ledger.DefaultLease), c.heartbeat, c.run.cancel, c.events)
	if err != nil {
		return err
	}
	c.run.lock = lock
	for _, conn := range c.cluster.Shards {
		conn.Fence = lock.Check
	}
	return c.record(ctx, invoked{command})
}

// detached outlives Ctrl-C, for a short while. It has no deadline, which the driver would turn into a setting.
func detached(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	timer := time.AfterFunc(tidyTimeout, cancel)
	return ctx, func() { timer.Stop(); cancel() }
}

func (c *Cutover) unlock(ctx context.Context, outcome error) {
	if c.run.lock == nil {
		return
	}
	ctx, done := detached(ctx)
	defer done()
	end := ended{Exit: int(fault.Of(outcome))}
	if outcome != nil {
		end.Error = outcome.Error()
		_ = c.look(ctx) // for the result's state
	}
	if !errors.Is(outcome, ledger.ErrLost) {
		_ = c.record(ctx, end) // the outcome stands without it
	}
	c.run.lock.Release(ctx)
	for _, conn := range c.cluster.Shards {
		conn.Fence = nil
	}
}

func (c *Cutover) notes(s step, notes []string) {
	for _, text := range notes {
		c.events.Emit(event.Note{Stage: s.name, Text: text})
	}
}
