package main

import (
	"context"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/report"
)

func (a *app) apply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply PLAN",
		Short: "Run or resume the plan's stages",
		Long: `Runs the stages that are left, up to the exchange unless --until names another. It goes
as far as the confirmed gates allow. After any stop, the same command resumes.`,
		Example: `  orchestrate apply plan.yaml --until backfill --confirm backup-taken
  orchestrate apply plan.yaml --workers 1 --pause 5s --follow
  orchestrate apply plan.yaml --until wrap`,
	}
	t := a.writes(cmd)
	t.pace.addFlags(cmd)
	var opts cutover.ApplyOptions
	untilVar(cmd, &opts.Until, "the last `stage` to run (default: the exchange)")
	cmd.Flags().BoolVar(&opts.Follow, "follow", false, "at an owed gate, keep the successor caught up until 'orchestrate confirm'")
	cmd.RunE = a.do(t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		return moved(c.Apply(ctx, opts))
	}))
	return cmd
}

// moved is the output of a command that changes the tables, as far as it got.
func moved(result cutover.Result, err error) (output, error) {
	if result.State == "" {
		return output{}, err
	}
	return output{result, report.Result(result, err == nil)}, err
}
