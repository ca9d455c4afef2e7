// Package check decides whether a move may begin. It changes nothing, and reports every failure at once.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

// Target is what the checks look at.
type Target struct {
	Plan    *plan.Plan
	Cluster *ch.Cluster
	// Nodes holds Names.All, the bridge and the ledger.
	Nodes catalog.Nodes
	Names state.Names
	State state.State
	// Old and New are the names that the two tables have now. Old is empty once finalized.
	Old, New string
	// Begun is set once the ledger shows that this cutover's copy has begun.
	Begun bool
	// Scope renders the plan's own checks.
	Scope         sqltmpl.Scope
	DiscardWrites bool
	// DryRun sends nothing that a readonly=2 user may not send.
	DryRun bool
}

// sideBySide keeps the checks well within a restricted account's limit on concurrent queries.
const sideBySide = 4

// A check adds what it finds to its verdict. An error means that it could not tell.
type check struct {
	name string
	run  func(*inspection, context.Context, *verdict) error
}

// applies lists the built-in checks of each move. The copy has all that can be known
// so early, so that nothing is learnt only after days; the others have what can go stale.
var applies = map[state.Move][]string{
	state.Copy:      plan.BuiltInChecks,
	state.CatchUp:   {plan.CheckSchemaParity},
	state.Verify:    {plan.CheckSchemaParity},
	state.Exchange:  append([]string{plan.CheckBridge}, swapping...),
	state.RollbackB: append([]string{plan.CheckConversions}, swapping...),
	state.RollbackC: append([]string{plan.CheckConversions}, swapping...),
	state.Wrap:      {plan.CheckShardingKey, plan.CheckDependents},
	state.Unwrap:    {plan.CheckDependents},
}

var swapping = []string{plan.CheckSchemaParity, plan.CheckStorageParity, plan.CheckDependents, plan.CheckCluster, plan.CheckReplicationSettled}

var builtIn = []check{
	{plan.CheckServerVersion, (*inspection).serverVersion},
	{plan.CheckDatabaseEngine, (*inspection).databaseEngine},
	{plan.CheckPrivileges, (*inspection).privileges},
	{plan.CheckCluster, (*inspection).cluster},
	{plan.CheckEngine, paired((*inspection).engine)},
	{plan.CheckSchemaParity, paired((*inspection).schemaParity)},
	{plan.CheckStorageParity, paired((*inspection).storageParity)},
	{plan.CheckSplitVersions, paired((*inspection).splitVersions)},
	{plan.CheckEmptySuccessor, paired((*inspection).emptySuccessor)},
	{plan.CheckConversions, paired((*inspection).conversions)},
	{plan.CheckFreeDisk, paired((*inspection).freeDisk)},
	{plan.CheckBridge, paired((*inspection).bridge)},
	{plan.CheckDependents, (*inspection).dependents},
	{plan.CheckReplicationSettled, (*inspection).replicationSettled},
	{plan.CheckShardingKey, (*inspection).shardingKey},
}

// inspection is one run of the checks.
type inspection struct {
	Target
	move state.Move
	step plan.Step
	// old and next are the tables on the first shard. Either may be nil.
	old, next *catalog.Table
	mapping   func() (*mapping.Mapping, error)
}

// Run runs the built-in checks that apply to a move or that its step lists, and the step's own.
func Run(ctx context.Context, t Target, move state.Move, step plan.Step) (Report, error) {
	first := t.Nodes.Of(t.Cluster.First())
	in := &inspection{Target: t, move: move, step: step, old: first.Tables[t.Old], next: first.Tables[t.New]}
	in.mapping = sync.OnceValues(func() (*mapping.Mapping, error) { return mapping.Read(ctx, t.Cluster.First(), t.Plan, in.old, in.next) })
	checks := in.checks()
	report := make(Report, len(checks))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for i, c := range checks {
		group.Go(func() error {
			v := verdict{outcome: Passed}
			switch err := c.run(in, running, &v); {
			case errors.Is(err, errUnmapped):
				v.note(Skipped, "%s", err)
			case fault.Of(err) == fault.Refused && ch.Code(err) != 0:
				v.fail("it could not run: %s. See: orchestrate grants %s", parity.Brief(err), t.Plan.Path)
			case err != nil:
				return fmt.Errorf("check %s: %w", c.name, err)
			}
			report[i] = Result{c.name, v.outcome, strings.Join(v.lines, "\n")}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return report, nil
}

func (in *inspection) checks() []check {
	names := append([]string{plan.CheckPrivileges}, applies[in.move]...)
	var own []check
	for _, c := range in.step.Requires {
		if names = append(names, c.Name); c.SQL.Text != "" {
			own = append(own, check{c.Name, func(in *inspection, ctx context.Context, v *verdict) error { return in.own(ctx, v, c) }})
		}
	}
	return append(slices.DeleteFunc(slices.Clone(builtIn), func(c check) bool { return !slices.Contains(names, c.name) }), own...)
}

// back reports whether the move puts the old table live again.
func (in *inspection) back() bool { return in.move == state.RollbackB || in.move == state.RollbackC }

// paired skips a check that needs both tables on every node where they are not; the cluster check says so.
func paired(run func(*inspection, context.Context, *verdict) error) func(*inspection, context.Context, *verdict) error {
	return func(in *inspection, ctx context.Context, v *verdict) error {
		if slices.ContainsFunc(in.Nodes, func(n catalog.Node) bool { return n.Tables[in.Old] == nil || n.Tables[in.New] == nil }) {
			v.note(Skipped, "it needs both tables on every node")
			return nil
		}
		return run(in, ctx, v)
	}
}

var errUnmapped = errors.New("the rows of the two tables cannot be matched")

// mapped is the mapping for checks that leave it to the engine check to say why there is none.
func (in *inspection) mapped() (*mapping.Mapping, error) {
	m, err := in.mapping()
	if unmappable(err) {
		return nil, errUnmapped
	}
	return m, err
}

// unmappable tells the mapping's own refusal from the server's.
func unmappable(err error) bool { return fault.Of(err) == fault.Refused && ch.Code(err) == 0 }

// rejected reports whether the server turned a query down for its text or for a value in it, and would do so again.
func rejected(err error) bool {
	const tooManyQueries, cancelled = 202, 394
	return fault.Of(err) == fault.Failed && !slices.Contains([]int{0, ch.Timeout, ch.OutOfMemory, ch.NodeDown, tooManyQueries, cancelled}, ch.Code(err))
}

// on names a node, where there are several.
func (in *inspection) on(node string) string {
	if len(in.Nodes) == 1 {
		return ""
	}
	return " on " + node
}
