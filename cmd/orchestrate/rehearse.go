package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/report"
)

// insertsPerDelete is the mix of the rehearsal's application.
const insertsPerDelete = 10

func (a *app) rehearse() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rehearse PLAN",
		Short: "Run the whole cutover on generated rows, under live traffic",
		Long: `Creates the plan's tables in a local ClickHouse, runs the real commands while an application
writes and deletes, and judges the result by that application's record. It exits 5 if a row is wrong.
Only --dsn can point it at another server: CLICKHOUSE_DSN and CLICKHOUSE_HOST are ignored.`,
		Example: `  orchestrate rehearse plan.yaml --schema tables.sql
  orchestrate rehearse plan.yaml --scenario all --rows 200000 --load 100 --bridge lossy
  orchestrate rehearse plan.yaml --dsn clickhouse://staging.internal:9000`,
		ValidArgsFunction: completePlan,
	}
	var opts rehearse.Options
	shapeFlags(cmd, &opts.Shape)
	choiceVar(cmd, &opts.Scenario, "scenario", "the path to take", rehearse.Scenarios...)
	choiceVar(cmd, &opts.Traffic.Bridge, "bridge", "how well deletes are announced", rehearse.BridgeModes...)
	flags := cmd.Flags()
	load := flags.Uint("load", 20, "`inserts` a second, with a delete for every ten; 0 for no traffic")
	schema := flags.String("schema", "", "a `file` of CREATE statements, in place of the plan's rehearsal.schema")
	rows := flags.String("rows-sql", "", "a `file` with the SELECT that makes values, in place of the plan's rehearsal.rows")
	dsns := flags.StringArray("dsn", nil, "rehearse in a scratch database at this `DSN`, once for each shard")
	cmd.RunE = a.do(offline(func(ctx context.Context, p *plan.Plan, _ []string) (_ output, err error) {
		if err := errors.Join(replace(&p.Rehearsal.Schema, *schema), replace(&p.Rehearsal.Rows, *rows)); err != nil {
			return output{}, fault.Usage.Wrap(err)
		}
		opts.Plan, opts.DSNs, opts.Events = p, complete(*dsns, false), a.log.Events()
		if opts.Traffic.Writes = float64(*load); *load == 0 {
			opts.Traffic.Writes = -1 // none; zero would be the default
		}
		opts.Traffic.Deletes = opts.Traffic.Writes / insertsPerDelete
		outcome, err := rehearse.Run(ctx, opts)
		if len(outcome.Scenarios) == 0 {
			return output{}, err
		}
		return output{outcome, report.Safe(outcome.Text())}, err
	}))
	return cmd
}

func shapeFlags(cmd *cobra.Command, shape *rehearse.Shape) {
	cmd.Flags().IntVar(&shape.Rows, "rows", rehearse.DefaultRows, "how many keys to load")
	cmd.Flags().Uint64Var(&shape.Seed, "seed", 1, "decides the generated values")
}

// replace reads a template from a file, if one is named.
func replace(template *plan.Template, file string) (err error) {
	if file != "" {
		if *template, err = plan.LoadTemplate(file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}
