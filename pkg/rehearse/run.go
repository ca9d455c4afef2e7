package rehearse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
)

// Run rehearses a plan with the real commands, every gate confirmed. If a scenario does not pass, the
// report is complete and the error is of kind fault.Differs. After any other error, the report holds the
// scenarios that ended before it.
func Run(ctx context.Context, o Options) (Report, error) {
	scenarios, report, err := o.prepare()
	if err != nil {
		return report, fault.Usage.Wrap(err)
	}
	if len(o.DSNs) == 0 {
		server, err := sandbox.Start(ctx, sandbox.Options{Events: o.Events})
		if err != nil {
			return report, err
		}
		defer server.Close()
		o.DSNs = []string{server.DSN("default")}
	}
	o.Shape, o.Traffic = report.Shape, report.Traffic
	for _, scenario := range scenarios {
		r := rehearsal{Options: o, Outcome: Outcome{Scenario: scenario, Contested: []string{}}}
		if err := inScratch(ctx, o.Plan, o.DSNs, func(p *plan.Plan) error { return r.run(ctx, p) }); err != nil {
			return report, fmt.Errorf("scenario %s: %w", scenario, err)
		}
		report.Scenarios = append(report.Scenarios, r.Outcome)
	}
	if !report.Passed() {
		return report, fault.Differs.Errorf("the rehearsal did not pass: the report names the keys")
	}
	return report, nil
}

// rehearsal is one scenario under way.
type rehearsal struct {
	Options
	Outcome
	app *App
}

func (r *rehearsal) run(ctx context.Context, p *plan.Plan) error {
	r.Events.Infof("scenario %s: loading %d keys into %s", r.Outcome.Scenario, r.Shape.Rows, p.Database)
	estate, err := Create(ctx, p, r.DSNs, p.Database, r.Shape)
	if err != nil {
		return err
	}
	defer estate.Close()
	began := estate.now()
	if r.app, err = estate.Start(ctx, r.Traffic); err != nil {
		return err
	}
	defer r.app.Stop()
	var discarded Window
	exchange := stage(p, plan.Exchange)
	c, err := cutover.Open(ctx, p, cutover.Options{DSNs: r.DSNs, Database: p.Database, Confirm: slices.Sorted(maps.Keys(p.Gates)),
		Events: func(e event.Event) {
			if e, ok := e.(event.Started); ok && e.Stage == p.Stages[exchange].Name {
				discarded.From = time.Now()
			}
			r.Events.Emit(e)
		}})
	if err != nil {
		return err
	}
	defer c.Close()

	apply := func(stage int) command {
		return func() (cutover.Result, error) { return c.Apply(ctx, cutover.ApplyOptions{Until: p.Stages[stage].Name}) }
	}
	rollback := func(o cutover.RollbackOptions) command {
		return func() (cutover.Result, error) { return c.Rollback(ctx, o) }
	}
	finalize := func() (cutover.Result, error) { return c.Finalize(ctx) }
	repair := func() (cutover.Result, error) {
		if p.Rollback.Repair == nil {
			return cutover.Result{}, nil
		}
		// The repair presumes that nobody writes the new form any more, and this application knows no other.
		r.app.Stop()
		return c.Rollback(ctx, cutover.RollbackOptions{Repair: true, From: began, To: estate.now()})
	}
	discard := func() (cutover.Result, error) {
		defer func() { discarded.To = time.Now() }()
		return c.Rollback(ctx, cutover.RollbackOptions{Stage: "B", DiscardWrites: true})
	}
	wrap := stage(p, plan.Wrap)
	commands := map[Scenario][]command{
		Exchange:      {apply(exchange), finalize},
		Wrap:          {apply(wrap), finalize},
		Unwrap:        {apply(wrap), rollback(cutover.RollbackOptions{Unwrap: true}), finalize},
		RollbackA:     {apply(exchange - 1), rollback(cutover.RollbackOptions{Stage: "A"})},
		RollbackB:     {apply(exchange), rollback(cutover.RollbackOptions{Stage: "B"}), repair, finalize},
		RollbackC:     {apply(wrap), rollback(cutover.RollbackOptions{Stage: "C"}), repair, finalize},
		DiscardWrites: {apply(exchange), discard, repair, finalize},
	}
	for _, next := range commands[r.Outcome.Scenario] {
		if err := r.do(ctx, next); err != nil {
			return err
		}
	}
	r.Application = r.app.Stop()
	if discarded.To.IsZero() {
		discarded = Window{}
	}
	r.Verdict, err = estate.Judge(ctx, discarded)
	return err
}

type command func() (cutover.Result, error)

// do lets the application work on the tables as they are, then runs a command and notes its result.
func (r *rehearsal) do(ctx context.Context, next command) error {
	if err := r.app.Await(ctx, min(20, int(r.Traffic.Writes)), min(2, int(r.Traffic.Deletes))); err != nil {
		return err
	}
	result, err := next()
	if err != nil || result.State == "" {
		return err
	}
	for _, step := range result.Steps {
		r.Stages = append(r.Stages, Timing{Name: step.Name, Took: duration(step.Seconds)})
	}
	r.State, r.RowsCopied = string(result.State), max(r.RowsCopied, result.Rows)
	if proof := result.Proof; proof != nil {
		r.Gap, r.Contested = max(r.Gap, duration(proof.Seconds)), append(r.Contested, proof.Contested...)
		slices.Sort(r.Contested)
		r.Contested = slices.Compact(r.Contested)
	}
	return nil
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
