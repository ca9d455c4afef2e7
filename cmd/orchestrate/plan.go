package main

import (
	"context"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/report"
)

func (a *app) plan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan PLAN",
		Short: "Show what apply or rollback would do, and how long it would take",
		Long:  "A dry run: the steps that are left, their checks and gates, and an estimate. It exits 3 if a check fails.",
		Example: `  orchestrate plan plan.yaml --until wrap
  orchestrate plan plan.yaml --sql --rate 200000
  orchestrate plan plan.yaml --rollback`,
	}
	t := a.reads(cmd)
	t.pace.addFlags(cmd)
	var opts cutover.PreviewOptions
	back := rollbackFlags(cmd)
	untilVar(cmd, &opts.Apply.Until, "the last `stage` to show (default: the exchange)")
	rollback := cmd.Flags().Bool("rollback", false, "show the rollback instead")
	cmd.Flags().BoolVar(&opts.SQL, "sql", false, "show the statements")
	cmd.Flags().Float64Var(&opts.Rate, "rate", 0, "`rows` a second to assume for the copy (default: measured)")
	cmd.MarkFlagsMutuallyExclusive("until", "rollback")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case opts.Rate < 0 || math.IsNaN(opts.Rate) || math.IsInf(opts.Rate, 0):
			return errors.New("--rate must be a positive number")
		case *rollback:
			opts.Rollback = back
		case *back != cutover.RollbackOptions{}:
			return errors.New("--stage, --unwrap, --discard-writes, --repair, --from and --to need --rollback")
		}
		return nil
	}
	cmd.RunE = a.do(t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		preview, err := c.Preview(ctx, opts)
		if err != nil && len(preview.Steps) == 0 {
			return output{}, err
		}
		return output{preview, report.Preview(preview)}, err
	}))
	return cmd
}
