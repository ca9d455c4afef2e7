package harness

import (
	"context"
	"time"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/plan"
)

// Command is what one process does with a cutover.
type Command func(context.Context, *cutover.Cutover) (cutover.Result, error)

// Run connects, runs the command and disconnects.
func (command Command) Run(ctx context.Context, p *plan.Plan, opts cutover.Options) (cutover.Result, error) {
	c, err := cutover.Open(ctx, p, opts)
	if err != nil {
		return cutover.Result{}, err
	}
	defer c.Close()
	return command(ctx, c)
}

// Apply runs the stages up to one.
func Apply(until string) Command {
	return func(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) {
		return c.Apply(ctx, cutover.ApplyOptions{Until: until})
	}
}

// Rollback goes back.
func Rollback(opts cutover.RollbackOptions) Command {
	return func(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) { return c.Rollback(ctx, opts) }
}

// The commands in their usual forms.
var (
	Exchange = Apply("exchange")
	Wrap     = Apply("wrap")
	Back     = Rollback(cutover.RollbackOptions{})
	Unwrap   = Rollback(cutover.RollbackOptions{Unwrap: true})
	Discard  = Rollback(cutover.RollbackOptions{DiscardWrites: true})
	Repair   = Rollback(cutover.RollbackOptions{Repair: true, From: time.Unix(1, 0), To: time.Unix(4e9, 0)})
	Finalize = Command(func(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) { return c.Finalize(ctx) })
)

// Observe reads the status, and gives its state.
func Observe(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) {
	status, err := c.Status(ctx)
	return cutover.Result{State: status.State}, err
}
