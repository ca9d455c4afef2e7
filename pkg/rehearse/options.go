package rehearse

import (
	"cmp"
	"fmt"
	"slices"

	"orchestrate/pkg/event"
	"orchestrate/pkg/plan"
)

// Scenario is a path through the lifecycle.
type Scenario string

// The scenarios. All but RollbackA end with finalize.
const (
	Exchange      Scenario = "exchange"
	Wrap          Scenario = "wrap"
	Unwrap        Scenario = "unwrap"
	RollbackA     Scenario = "rollback-a"
	RollbackB     Scenario = "rollback-b"
	RollbackC     Scenario = "rollback-c"
	DiscardWrites Scenario = "discard-writes"
	// All is each of the others that the plan allows, on fresh tables.
	All Scenario = "all"
)

// Scenarios lists the scenarios.
var Scenarios = []Scenario{Exchange, Wrap, Unwrap, RollbackA, RollbackB, RollbackC, DiscardWrites, All}

func (s Scenario) wraps() bool { return s == Wrap || s == Unwrap || s == RollbackC }

// DefaultRows is a size at which a scenario takes seconds, and still spans many granules.
const DefaultRows = 30_000

// Options describe a rehearsal.
type Options struct {
	Plan *plan.Plan
	// Scenario defaults to Exchange.
	Scenario Scenario
	// Shape holds the rows and the seed. Zero rows is an empty table; see DefaultRows.
	Shape Shape
	// Traffic holds the load and the bridge mode.
	Traffic Traffic
	// DSNs has an address for each shard of a server on which each scenario gets a scratch database.
	// Without one, a sandbox is started.
	DSNs []string
	// Events receives the progress of the commands. It may be nil.
	Events event.Sink
}

// stage finds the plan's stage of a kind, or -1.
func stage(p *plan.Plan, kind plan.Kind) int {
	return slices.IndexFunc(p.Stages, func(s plan.Stage) bool { return s.Uses == kind })
}

// prepare validates the options, before any server is started. It returns the scenarios to run and the
// report's heading.
func (o Options) prepare() (scenarios []Scenario, report Report, err error) {
	report.Plan = o.Plan.Name
	if report.Shape, err = o.Shape.withDefaults(); err != nil {
		return nil, report, err
	}
	if report.Traffic, err = o.Traffic.withDefaults(); err != nil {
		return nil, report, err
	}
	if err := needsSchema(o.Plan); err != nil {
		return nil, report, err
	}
	exchange := stage(o.Plan, plan.Exchange)
	if exchange < 1 {
		return nil, report, fmt.Errorf("%s has no exchange stage, so there is no cutover to rehearse", o.Plan.Path)
	}
	if mirror := o.Plan.Stages[exchange].With.Mirror; mirror != nil && !*mirror {
		report.Traffic.NoUpdates = true
		report.NotExercised = append(report.NotExercised, "updates that read the existing row: with the mirror off, one that falls in the gap writes a wrong row")
	}
	if len(o.DSNs) == 0 {
		report.NotExercised = append(report.NotExercised, "replicated tables, ON CLUSTER and the async insert queue: the sandbox is one node without Keeper; use --dsn on a staging cluster")
	}
	report.NotExercised = append(report.NotExercised, "rows on more than one shard")

	noWrap := ""
	switch {
	case stage(o.Plan, plan.Wrap) < 0:
		noWrap = "the plan has no wrap stage"
	case len(o.DSNs) > 1:
		noWrap = "the rows all lie on the first shard, which no sharding key agrees with"
	}
	switch scenario := cmp.Or(o.Scenario, Exchange); {
	case !slices.Contains(Scenarios, scenario):
		return nil, report, fmt.Errorf("the scenario %q is not one of %v", scenario, Scenarios)
	case scenario.wraps() && noWrap != "":
		return nil, report, fmt.Errorf("the scenario %q cannot run: %s", scenario, noWrap)
	case scenario != All:
		return []Scenario{scenario}, report, nil
	case noWrap != "":
		report.NotExercised = append(report.NotExercised, "wrap, unwrap and rollback C: "+noWrap)
	}
	return slices.DeleteFunc(slices.Clone(Scenarios), func(s Scenario) bool { return s == All || s.wraps() && noWrap != "" }), report, nil
}

func needsSchema(p *plan.Plan) error {
	if p.Rehearsal.Schema.Text == "" {
		return fmt.Errorf("%s has no rehearsal.schema: name a file with the CREATE TABLE statements of both tables", p.Path)
	}
	return nil
}
