package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/grants"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/report"
	"orchestrate/pkg/state"
)

// ways are the moves that --stage can name besides the plan's stages.
var ways = map[string][]state.Move{
	"rollback": {state.RollbackA, state.RollbackB, state.RollbackC}, "unwrap": {state.Unwrap},
	"rollback-a": {state.RollbackA}, "rollback-b": {state.RollbackB}, "rollback-c": {state.RollbackC},
	"repair": {state.Repair}, "finalize": {state.Finalize},
}

func (a *app) grants() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grants PLAN",
		Short: "Print the least GRANT statements for the plan",
		Long:  "Prints a set of statements for each kind of work. The server is only asked how its tables are replicated.",
		Example: `  orchestrate grants plan.yaml --user migrator --until verify
  orchestrate grants plan.yaml --user migrator --stage exchange --revoke
  orchestrate grants plan.yaml --ledger`,
	}
	t := a.reads(cmd)
	var until string
	untilVar(cmd, &until, "only what the stages up to this `stage` need")
	flags := cmd.Flags()
	stages := flags.StringSlice("stage", nil, "only what these `stages` need; also "+strings.Join(slices.Sorted(maps.Keys(ways)), ", "))
	completeFlag(cmd, "stage", func(p *plan.Plan) []string { return append(stageNames(p), slices.Sorted(maps.Keys(ways))...) })
	user := flags.String("user", "orchestrate", "the user or role `name` to grant to")
	revoke := flags.Bool("revoke", false, "print the REVOKE statements instead")
	ledger := flags.Bool("ledger", false, "print the CREATE statement of the ledger instead")
	for _, other := range []string{"until", "stage", "revoke"} {
		cmd.MarkFlagsMutuallyExclusive("ledger", other)
	}
	cmd.RunE = a.do(t.with(func(ctx context.Context, c *cutover.Cutover) (output, error) {
		if *ledger {
			return document("sql", c.LedgerSQL()+";\n"), nil
		}
		moves, err := chosenMoves(t.plan, until, *stages)
		if err != nil {
			return output{}, err
		}
		nodes, _, err := c.Observe(ctx)
		if err != nil {
			return output{}, err
		}
		replicated := slices.ContainsFunc(slices.Collect(maps.Values(nodes[0].Tables)), (*catalog.Table).Replicated)
		sets := grants.For(t.plan, c.Cluster().Database, moves, grants.Options{User: *user, Routing: c.Cluster().Routing, Replicated: replicated})
		if *revoke && (until != "" || len(*stages) > 0) {
			sets = sets[1:] // the sets that are kept still need the first, which reads
		}
		return output{struct {
			Sets []grants.Set `json:"sets"`
		}{sets}, report.Grants(sets, *revoke)}, nil
	}))
	return cmd
}

// chosenMoves are those of the named stages or, if none is named, all that the plan has.
func chosenMoves(p *plan.Plan, until string, names []string) (moves []state.Move, err error) {
	var stages []plan.Stage
	if until == "" && len(names) == 0 {
		stages, names = p.Stages, []string{"rollback", "finalize"}
		if _, wraps := p.Stage(plan.Wrap); wraps {
			names = append(names, "unwrap")
		}
		if p.Rollback.Repair != nil {
			names = append(names, "repair")
		}
	}
	if until != "" {
		last, err := cutover.StageIndex(p, until)
		if err != nil {
			return nil, err
		}
		stages = slices.Clone(p.Stages[:last+1])
	}
	for _, name := range names {
		i, err := cutover.StageIndex(p, name)
		switch way := ways[strings.ToLower(name)]; {
		case err == nil:
			stages = append(stages, p.Stages[i])
		case way == nil:
			return nil, err
		case way[0] == state.Repair && p.Rollback.Repair == nil:
			return nil, fault.Usage.Errorf("%s has no rollback.repair", p.Path)
		default:
			moves = append(moves, way...)
		}
	}
	for _, stage := range stages {
		moves = append(moves, state.Move(stage.Uses))
	}
	return moves, nil
}
