package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
)

func (a *app) rollback() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback PLAN",
		Short: "Go back to the old table",
		Long: `Goes back by the way that the tables call for:
  A  before the exchange: empties the successor
  B  after the exchange: restores the old table, with every write and delete made since
  C  after the wrap: unwraps, and then does the same`,
		Example: `  orchestrate rollback plan.yaml --stage B
  orchestrate rollback plan.yaml --unwrap
  orchestrate rollback plan.yaml --repair --from 2027-01-02T09:00:00Z --to 2027-01-02T17:30:00Z`,
	}
	t := a.writes(cmd)
	t.pace.addFlags(cmd)
	opts := rollbackFlags(cmd)
	cmd.RunE = a.do(t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		return moved(c.Rollback(ctx, *opts))
	}))
	return cmd
}

func rollbackFlags(cmd *cobra.Command) *cutover.RollbackOptions {
	var opts cutover.RollbackOptions
	// A time without a zone is refused: the window would be hours off where the guess is wrong.
	zoned := []string{time.RFC3339, "2006-01-02 15:04:05Z07:00"}
	flags := cmd.Flags()
	flags.StringVar(&opts.Stage, "stage", "", "refuse unless the way back is this `letter`: A, B or C")
	flags.BoolVar(&opts.Unwrap, "unwrap", false, "undo only the wrap")
	flags.BoolVar(&opts.DiscardWrites, "discard-writes", false, "carry deletes back, but leave writes in the parked table")
	flags.BoolVar(&opts.Repair, "repair", false, "run the plan's follow-up on the restored table")
	flags.TimeVar(&opts.From, "from", time.Time{}, zoned, "start of the repair's window, such as 2027-01-02T09:00:00Z")
	flags.TimeVar(&opts.To, "to", time.Time{}, zoned, "end of the repair's window")
	return &opts
}
