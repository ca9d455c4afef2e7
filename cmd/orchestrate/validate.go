package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// validity is the verdict on one plan.
type validity struct {
	Plan     string         `json:"plan"`
	Valid    bool           `json:"valid"`
	Problems []plan.Problem `json:"problems,omitempty"`
}

func (a *app) validate() *cobra.Command {
	return &cobra.Command{
		Use:               "validate PLAN...",
		Short:             "Check plans without a server",
		Example:           "  orchestrate validate plans/*.yaml",
		ValidArgsFunction: completePlan,
		RunE: a.do(func(_ context.Context, args []string) (output, error) {
			var verdicts []validity
			var failures []error
			var text strings.Builder
			for _, arg := range args {
				_, err := loadPlan(arg)
				verdict := validity{Plan: arg, Valid: err == nil}
				if invalid, ok := errors.AsType[*plan.Error](err); ok {
					verdict.Problems = invalid.Problems
				} else if err == nil {
					fmt.Fprintf(&text, "%s is valid\n", sqltext.Printable(arg))
				}
				verdicts, failures = append(verdicts, verdict), append(failures, err)
			}
			return output{struct {
				Plans []validity `json:"plans"`
			}{verdicts}, text.String()}, fault.Usage.Wrap(errors.Join(failures...))
		}),
	}
}
