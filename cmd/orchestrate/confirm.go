package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/report"
)

func (a *app) confirm() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "confirm PLAN GATE...",
		Short:   "Confirm the gates that `apply --follow` is waiting for",
		Example: "  orchestrate confirm plan.yaml maintenance",
	}
	t := a.reads(cmd)
	cmd.ValidArgsFunction = completeFrom(gateNames)
	confirm := t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		gates, err := c.Confirm(ctx)
		if err != nil {
			return output{}, err
		}
		return output{struct {
			Confirmed []cutover.Gate `json:"confirmed"`
		}{gates}, report.Confirmed(gates)}, nil
	})
	cmd.RunE = a.do(func(ctx context.Context, args []string) (output, error) {
		t.confirm = strings.Split(strings.Join(args[1:], ","), ",")
		return confirm(ctx, args)
	})
	return cmd
}
