package main

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/migration"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/report"
)

const baselineUsage = "the last `migration` to leave alone, in place of the plan's"

func (a *app) schemaCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PLAN",
		Short: "Compare the tables' schemas, on every node and in any state",
		Long:  "With --migrations it needs no server: it replays a changelog in the sandbox, in each layout.\nIt exits 5 on findings.",
		Example: `  orchestrate schema check plan.yaml
  orchestrate schema check plan.yaml --migrations db/migrations`,
	}
	t := a.reads(cmd)
	var opts migration.ReplayOptions
	dir := cmd.Flags().String("migrations", "", "replay the changelog in this `directory`")
	cmd.Flags().StringVar(&opts.Baseline, "baseline", "", baselineUsage)
	cmd.Flags().StringToStringVar(&opts.Properties, "property", nil, "a `name=value` for the changelog's ${name}")
	for _, other := range []string{"dsn", "host", "port"} {
		cmd.MarkFlagsMutuallyExclusive("migrations", other)
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *dir == "" && (opts.Baseline != "" || opts.Properties != nil) {
			return errors.New("name the changelog's directory with --migrations")
		}
		return nil
	}
	replay := offline(func(ctx context.Context, p *plan.Plan, _ []string) (output, error) {
		opts.Events = a.log.Events()
		return linted(migration.Replay(ctx, p, *dir, opts))
	})
	inspect := t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		nodes, layouts, err := c.Observe(ctx)
		if err != nil {
			return output{}, err
		}
		findings, err := parity.Check(ctx, c.Cluster(), t.plan, nodes, layouts)
		if err != nil {
			return output{}, err
		}
		return output{struct {
			Findings []parity.Finding `json:"findings"`
		}{append([]parity.Finding{}, findings...)}, report.Findings(findings)}, found(len(findings))
	})
	cmd.RunE = a.do(func(ctx context.Context, args []string) (output, error) {
		if *dir != "" {
			return replay(ctx, args)
		}
		return inspect(ctx, args)
	})
	return cmd
}

func (a *app) schemaLint() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "lint PLAN DIR",
		Short:             "Check that a Liquibase changelog is right in every layout",
		Long:              "Reads the migrations after the baseline, without a server. It exits 5 on findings.",
		Example:           "  orchestrate schema lint plan.yaml db/migrations --base origin/main",
		ValidArgsFunction: completePlan,
	}
	var opts migration.LintOptions
	cmd.Flags().StringVar(&opts.Baseline, "baseline", "", baselineUsage)
	cmd.Flags().StringVar(&opts.Base, "base", "", "a git `revision` whose migrations must be unedited")
	cmd.RunE = a.do(offline(func(_ context.Context, p *plan.Plan, args []string) (output, error) {
		return linted(migration.Lint(p, args[0], opts))
	}))
	return cmd
}

func (a *app) schemaChange() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "change PLAN ALTER",
		Short: "Turn one ALTER into guarded Liquibase changesets",
		Example: `  orchestrate schema change plan.yaml --id 000118_add_zone "ADD COLUMN zone String" > 000118_add_zone.sql
  orchestrate schema change plan.yaml "DROP COLUMN zone" --rollback "ADD COLUMN zone String"`,
		ValidArgsFunction: completePlan,
	}
	var opts migration.ChangeOptions
	cmd.Flags().StringVar(&opts.ID, "id", "", "the `text` that starts each changeset's id (default: made from the ALTER)")
	cmd.Flags().StringVar(&opts.Author, "author", "", "the changesets' author `name`, in place of the plan's")
	cmd.Flags().StringVar(&opts.Rollback, "rollback", "", "the `ALTER` that undoes the change, or \"empty\"")
	cmd.RunE = a.do(offline(func(_ context.Context, p *plan.Plan, args []string) (output, error) {
		text, err := migration.Change(p, args[0], opts)
		return document("migration", text), err
	}))
	return cmd
}

func linted(r migration.Report, err error) (output, error) {
	if err != nil {
		return output{}, err
	}
	return output{r, report.Safe(r.Text())}, found(len(r.Findings))
}

func found(findings int) error {
	if findings == 0 {
		return nil
	}
	return fault.Differs.Errorf("%s", english.Plural(findings, "finding", ""))
}
