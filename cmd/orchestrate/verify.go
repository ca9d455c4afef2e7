package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/report"
)

func (a *app) verify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify PLAN",
		Short: "Compare the old table with the new",
		Long:  "Compares the two tables and repairs nothing. After a swap it tells later changes from damage.\nIt exits 5 if keys differ.",
		Example: `  orchestrate verify plan.yaml
  orchestrate verify plan.yaml --sample 100
  orchestrate verify plan.yaml --where "tenant = 'acme'" --keys 500`,
	}
	t := a.reads(cmd)
	var opts cutover.VerifyOptions
	flags := cmd.Flags()
	flags.StringVar(&opts.Old, "old", "", "a `table` to take as the old one")
	flags.StringVar(&opts.New, "new", "", "a `table` to take as the new one")
	flags.Uint64Var(&opts.Sample, "sample", 1, "compare one key in `N`")
	flags.IntVar(&opts.Stride, "stride", 1, "compare one range of keys in `N`")
	flags.StringVar(&opts.Where, "where", "", "compare only where this `condition` on the new table's key holds")
	flags.IntVar(&opts.Keys, "keys", 20, "name at most `N` differing keys")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if opts.Sample < 1 || opts.Stride < 1 || opts.Keys < 0 {
			return errors.New("--sample and --stride must be at least 1, and --keys at least 0")
		}
		return nil
	}
	cmd.RunE = a.do(t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		comparison, err := c.Verify(ctx, opts)
		if !concluded(err) {
			return output{}, err
		}
		return output{comparison, report.Comparison(comparison)}, err
	}))
	return cmd
}

// concluded reports whether a comparison ran to its end. The counts of one that did not would mislead.
func concluded(err error) bool { return err == nil || fault.Of(err) == fault.Differs }
