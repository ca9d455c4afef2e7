package migration

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// ReplayOptions tune Replay.
type ReplayOptions struct {
	// Baseline overrides the plan's.
	Baseline string
	// Properties are values for ${name}, by name. They win over the changelog's own.
	Properties map[string]string
	// Events is as in sandbox.Options.
	Events event.Sink
}

// replayed are the three layouts. Those after the exchange have no backup, which any change leaves behind.
var replayed = []state.Layout{original, finalized, finalizedWrapped}

// Replay builds the plan's tables in a sandbox, once for each layout, runs the migrations after the
// baseline on them, and checks what they leave. Statements on other tables are not run.
// The program must have called sandbox.Main.
func Replay(ctx context.Context, p *plan.Plan, dir string, opts ReplayOptions) (_ Report, err error) {
	log, err := open(p, dir, opts.Baseline)
	if err != nil {
		return Report{}, err
	}
	for name, value := range opts.Properties {
		log.properties.define("${"+name+"}", value)
	}
	files, err := log.read(slices.Concat(log.history, log.later))
	if err != nil {
		return Report{}, err
	}
	s, later := scope{p}, files[len(log.history):]
	origin, err := s.origin(files[:len(log.history)])
	if err != nil {
		return Report{}, err
	}
	server, err := sandbox.Start(ctx, sandbox.Options{Eager: true, Events: opts.Events})
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	report := Report{Baseline: log.baseline(), Files: len(later)}
	findings := log.misplaced()
	for _, f := range later {
		findings = append(findings, f.malformed...)
	}
	var first *replay
	for _, layout := range replayed {
		r := &replay{scope: s, dir: dir, layout: layout, Layout: label(layout)}
		if err := r.inScratch(ctx, server, func() error { return r.run(ctx, origin, later) }); err != nil {
			return Report{}, err
		}
		if r.result != nil {
			first = cmp.Or(first, r)
			r.matches(first)
		}
		report.Runs, report.Changesets = append(report.Runs, r.Run), max(report.Changesets, len(r.Ran)+len(r.Skipped))
		findings = append(findings, r.findings...)
	}
	report.Findings = sorted(findings)
	return report, nil
}

// label names a layout as if it still had its backup, so that Lint and Replay use the same words.
func label(l state.Layout) state.State {
	if l.Successor == state.Absent && l.RollbackBackup == state.Absent {
		l.Backup = state.Old
	}
	return l.State()
}

// replay is the changelog's run in one layout.
type replay struct {
	scope
	Run
	dir      string
	layout   state.Layout
	cluster  *ch.Cluster
	findings []Finding
	// result is the new table, if the changelog ran to its end.
	result *catalog.Table
}

func (r *replay) add(code Code, format string, args ...any) {
	r.findings = append(r.findings, Finding{Code: code, File: r.dir, Layout: r.Layout, Message: fmt.Sprintf(format, args...)})
}

// inScratch runs f with r connected to a database of its own.
func (r *replay) inScratch(ctx context.Context, server *sandbox.Server, f func() error) (err error) {
	admin, err := ch.Dial(ctx, server.DSN("system"), ch.Options{})
	if err != nil {
		return err
	}
	defer admin.Close()
	database := "replay_" + strings.ToLower(rand.Text()[:10])
	if err := admin.Exec(ctx, "CREATE DATABASE "+database+" ENGINE = Atomic"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, admin.Exec(context.WithoutCancel(ctx), "DROP DATABASE "+database)) }()
	if r.cluster, err = ch.Connect(ctx, []string{server.DSN(database)}, database, sandbox.Cluster, ch.Options{}); err != nil {
		return err
	}
	defer r.cluster.Close()
	return f()
}

func (r *replay) run(ctx context.Context, origin, later []*file) error {
	if _, halted, err := r.update(ctx, origin); err != nil {
		return err
	} else if halted != nil {
		halted.Layout = ""
		return fault.Usage.Errorf("the tables cannot be built: %s", halted)
	}
	if err := r.arrange(ctx); err != nil {
		return fault.Usage.Errorf("the tables cannot be put in the %s layout: %w", r.Layout, err)
	}
	run, halted, err := r.update(ctx, r.pending(later))
	if r.Run = run; halted != nil {
		r.findings = append(r.findings, *halted)
	}
	if err != nil || halted != nil {
		return err
	}
	return r.judge(ctx)
}

// arrange takes the tables from the original layout to r's.
func (r *replay) arrange(ctx context.Context) error {
	if r.layout.Successor != state.Absent {
		return nil
	}
	live, successor, local := sqltext.Ident(r.Tables.Live), sqltext.Ident(r.Tables.Successor), sqltext.Ident(r.Tables.Local)
	steps := []string{"DROP TABLE " + live, "RENAME TABLE " + successor + " TO " + live}
	if r.layout.Local != state.Absent {
		wrap, _ := r.Stage(plan.Wrap)
		steps = append(steps, "RENAME TABLE "+live+" TO "+local, fmt.Sprintf("CREATE TABLE %s AS %s ENGINE = Distributed(%s, %s\n)", live, local,
			sqltext.Strings([]string{sandbox.Cluster, r.cluster.Database, r.Tables.Local}), cmp.Or(wrap.With.ShardingKey, "rand()")))
	}
	for _, step := range steps {
		if err := r.cluster.First().Exec(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) judge(ctx context.Context) error {
	names := state.NamesOf(r.Tables)
	nodes, err := catalog.Read(ctx, r.cluster, names.All()...)
	if err != nil {
		return err
	}
	var known state.UUIDs // without a signature, nothing else identifies a table that stands alone
	if live := nodes[0].Tables[names.Live]; live != nil && r.Signature == nil && r.layout.Live == state.New {
		known.New = []string{live.UUID}
	}
	seen := state.Observe(nodes[0], names, known, r.Signature)
	if seen != r.layout {
		r.add(ReplayDrift, "the tables no longer fit the plan's names and signature: they are now in the state %s", seen.State())
		return nil
	}
	scratch := *r.Plan
	scratch.Database, scratch.Cluster = r.cluster.Database, sandbox.Cluster
	drift, err := parity.Check(ctx, r.cluster, &scratch, nodes, []state.Layout{seen})
	if err != nil {
		return err
	}
	for _, f := range drift {
		r.findings = append(r.findings, Finding{Code: ReplayDrift, File: r.dir, Layout: r.Layout, Message: fmt.Sprintf("%s (%s)", f.Seen, f.Code), Fix: f.Fix})
	}
	r.result = nodes[0].Tables[seen.Holder(names, state.New)]
	return nil
}

// matches reports where the new table came out unlike that of another run. Parity cannot see it, having one layout at a time.
func (r *replay) matches(other *replay) {
	parts := func(t *catalog.Table) []string {
		_, inside, _ := sqltext.Call(t.Create)
		return append(sqltext.Split(inside), t.EngineFull)
	}
	mine, theirs := parts(r.result), parts(other.result)
	for _, part := range theirs {
		if !slices.Contains(mine, part) {
			r.add(BranchesDiffer, "the new table lacks %q, which it has in the %s layout", part, other.Layout)
		}
	}
	for _, part := range mine {
		if !slices.Contains(theirs, part) {
			r.add(BranchesDiffer, "the new table has %q, which it lacks in the %s layout", part, other.Layout)
		}
	}
}
