package main

import (
	"context"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
)

func (a *app) finalize() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "finalize PLAN",
		Short: "Retire the parked table",
		Long: `Drops the backup after a cutover, or empties the parked table after a rollback. There is
no way back from it. Without its gates it says what it would do, and exits 4.`,
		Example: `  orchestrate finalize plan.yaml
  orchestrate finalize plan.yaml --confirm soak-complete`,
	}
	cmd.RunE = a.do(a.writes(cmd).with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		return moved(c.Finalize(ctx))
	}))
	return cmd
}
