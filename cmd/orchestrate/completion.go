package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchestrate/pkg/plan"
)

// completePlan offers the shipped plans, and else files.
func completePlan(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(shippedPlans(), func(name string) bool { return len(args) > 0 || typed == "" || !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveDefault
}

// completeFrom offers words from the plan that the line names, also as the next of a list with commas.
func completeFrom(words func(*plan.Plan) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return completePlan(cmd, args, typed)
		}
		p, err := loadPlan(args[0])
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var offers []string
		listed := typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range words(p) {
			offers = append(offers, listed+word)
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlag makes a flag complete to words from the plan that the line names.
func completeFlag(cmd *cobra.Command, name string, words func(*plan.Plan) []string) {
	_ = cmd.RegisterFlagCompletionFunc(name, completeFrom(words)) // the flag exists
}

func gateNames(p *plan.Plan) []string { return slices.Sorted(maps.Keys(p.Gates)) }

func stageNames(p *plan.Plan) (names []string) {
	for _, stage := range p.Stages {
		names = append(names, stage.Name)
	}
	return names
}
