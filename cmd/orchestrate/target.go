package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

// target is a plan on a server, as a command's flags give it.
type target struct {
	connection
	app       *app
	pace      pace
	confirm   []string
	reconnect time.Duration
	// plan is set before the command's body runs.
	plan *plan.Plan
}

// reads gives a command the flags of a connection.
func (a *app) reads(cmd *cobra.Command) *target {
	t := &target{app: a}
	t.addFlags(cmd)
	cmd.ValidArgsFunction = completePlan
	return t
}

// writes gives a command the flags of a connection and of gates.
func (a *app) writes(cmd *cobra.Command) *target {
	t := a.reads(cmd)
	cmd.Flags().StringSliceVar(&t.confirm, "confirm", nil, "confirm these `gates`, separated by commas")
	completeFlag(cmd, "confirm", gateNames)
	cmd.Flags().DurationVar(&t.reconnect, "reconnect", 2*time.Minute, "how long to wait for a server that was lost")
	cmd.PreRun = func(*cobra.Command, []string) { a.resumable = true }
	return t
}

// with makes an action that loads the plan named first, and connects.
func (t *target) with(f func(context.Context, *cutover.Cutover) (output, error)) action {
	return func(ctx context.Context, args []string) (_ output, err error) {
		if t.reconnect < 0 {
			return output{}, fault.Usage.Errorf("--reconnect cannot be negative")
		}
		if t.plan, err = loadPlan(args[0]); err != nil {
			return output{}, err
		}
		if err := t.pace.override(&t.plan.Pace); err != nil {
			return output{}, err
		}
		dsns, err := t.resolve()
		if err != nil {
			return output{}, err
		}
		c, err := cutover.Open(ctx, t.plan, cutover.Options{
			DSNs: dsns, Database: t.database, Events: t.app.log.Events(), Confirm: t.confirm,
			Ask: t.app.log.Asker(os.Stdin), Invocation: invocation(t.app.args), Reconnect: t.reconnect,
		})
		if err != nil {
			return output{}, err
		}
		defer c.Close()
		return f(ctx, c)
	}
}
