package main

import (
	"context"

	"github.com/spf13/cobra"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plandiff"
	"orchestrate/pkg/report"
)

func (a *app) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show how two plans differ in meaning",
		Long:  "OLD and NEW are each a file, a shipped plan, or REV:path in the git repository.",
		Example: `  orchestrate diff HEAD:plan.yaml plan.yaml
  orchestrate diff origin/main:plan.yaml plan.yaml --format markdown --exit-code`,
		ValidArgsFunction: completePlan,
	}
	var format report.Format
	choiceVar(cmd, &format, "format", "the output's form", report.Text, report.Markdown)
	exitCode := cmd.Flags().Bool("exit-code", false, "exit 5 if the plans differ")
	cmd.RunE = a.do(func(_ context.Context, args []string) (output, error) {
		before, err := loadPlanWith(plandiff.Load, args[0])
		if err != nil {
			return output{}, err
		}
		after, err := loadPlanWith(plandiff.Load, args[1])
		if err != nil {
			return output{}, err
		}
		changes := plandiff.Compare(before, after)
		if *exitCode && changes.Changed() {
			err = fault.Differs.Errorf("the plans do not mean the same")
		}
		if format == report.Markdown {
			return output{changes, changes.Markdown()}, err
		}
		return output{changes, changes.Text()}, err
	})
	return cmd
}
