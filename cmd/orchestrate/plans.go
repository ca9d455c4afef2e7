package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"orchestrate"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

// shippedPlans names the plans inside the binary.
func shippedPlans() (names []string) {
	files, _ := fs.Glob(orchestrate.Files, "plans/*.yaml") // the pattern is well formed
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	return names
}

// loadPlan reads a file or, if there is none, the shipped plan of that name.
func loadPlan(arg string) (*plan.Plan, error) { return loadPlanWith(plan.Load, arg) }

func loadPlanWith(load func(string) (*plan.Plan, error), arg string) (*plan.Plan, error) {
	info, err := os.Stat(arg)
	if (err != nil || info.IsDir()) && slices.Contains(shippedPlans(), arg) {
		p, err := plan.LoadFS(orchestrate.Files, "plans/"+arg+".yaml")
		if err == nil {
			p.Path = arg // the commands that a run suggests must work as typed
		}
		return p, err
	}
	if errors.Is(err, fs.ErrNotExist) && !strings.Contains(arg, ":") {
		return nil, fault.Usage.Errorf("there is no file %q. Name a plan's file, or a shipped plan: %s. `orchestrate export` writes those to plans/",
			arg, strings.Join(shippedPlans(), ", "))
	}
	p, err := load(arg)
	return p, fault.Usage.Wrap(err)
}

// offline makes an action that loads the plan named first, and passes on the other arguments.
func offline(f func(context.Context, *plan.Plan, []string) (output, error)) action {
	return func(ctx context.Context, args []string) (output, error) {
		p, err := loadPlan(args[0])
		if err != nil {
			return output{}, err
		}
		return f(ctx, p, args[1:])
	}
}
