package main

import (
	"context"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/report"
)

func (a *app) status() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status PLAN",
		Short: "Show where the cutover stands, and what may come next",
		Long:  "Shows the state, the tables, the running command and the proofs. It exits 6 if the tables match no state.",
		Example: `  orchestrate status plan.yaml --json
  orchestrate status plan.yaml --history --format markdown > go-no-go.md`,
	}
	t := a.reads(cmd)
	history := cmd.Flags().Bool("history", false, "add the checks, confirmations, timings and everything else in the ledger")
	var format report.Format
	choiceVar(cmd, &format, "format", "the output's form", report.Text, report.Markdown)
	cmd.RunE = a.do(t.with(func(ctx context.Context, c *cutover.Cutover) (_ output, err error) {
		var record report.Record
		if record.Status, err = c.Status(ctx); err == nil && *history {
			record.History, err = c.History(ctx)
		}
		if err != nil {
			return output{}, err
		}
		if record.Problem != "" {
			err = fault.Unknown.Errorf("no move is legal in state %s", record.State)
		}
		return output{record, record.Render(format)}, err
	}))
	return cmd
}
