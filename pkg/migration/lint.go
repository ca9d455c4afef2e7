package migration

import (
	"fmt"
	"slices"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// LintOptions tune Lint.
type LintOptions struct {
	// Baseline overrides the plan's.
	Baseline string
	// Base is a git revision. Migrations that it holds must be unedited.
	Base string
}

const (
	useChange = "`orchestrate schema change` writes the guarded changesets."
	// whyStructural follows the command.
	whyStructural = "changes the structure that the cutover relies on: keys and engine decide which rows replace each other, and the names tell the layouts apart"
	fixStructural = "Put it in the successor's definition, or in a cutover of its own."
)

// Lint checks, without a server, that the migrations after the baseline are right in every layout.
// Broken rules are findings. The error is for a changelog that cannot be scanned, and is a fault.Usage.
func Lint(p *plan.Plan, dir string, opts LintOptions) (Report, error) {
	log, err := open(p, dir, opts.Baseline)
	if err != nil {
		return Report{}, err
	}
	if _, err := log.read(log.history); err != nil { // for the properties that it defines
		return Report{}, err
	}
	files, err := log.read(log.later)
	if err != nil {
		return Report{}, err
	}
	report := Report{Baseline: log.baseline(), Files: len(files)}
	findings := log.misplaced()
	for _, f := range files {
		l := lint(scope{p}, f)
		findings, report.Changesets = append(findings, l.findings...), report.Changesets+l.changesets
	}
	if opts.Base != "" {
		edits, err := log.edits(opts.Base)
		if err != nil {
			return Report{}, err
		}
		findings = append(findings, edits...)
	}
	report.Findings = sorted(findings)
	return report, nil
}

// linter judges one file. The branches of a change lie in the same file.
type linter struct {
	scope
	path       string
	changesets int
	findings   []Finding
	// layout is the one being tried, if any.
	layout state.State
}

func (l *linter) add(code Code, line int, fix, format string, args ...any) {
	l.findings = append(l.findings, Finding{code, l.path, line, l.layout, fmt.Sprintf(format, args...), fix})
}

func lint(s scope, f *file) *linter {
	l := &linter{scope: s, path: f.path, findings: f.malformed}
	for _, st := range s.changes(f.stray) {
		l.add(Unguarded, st.line, useChange, "this statement changes %s outside any changeset", st.targets[0].Name)
	}
	var forward, rollback []branch
	for _, c := range f.changesets {
		changes, undoes := s.changes(c.forward), s.changes(c.rollback)
		all := slices.Concat(changes, undoes)
		if len(all) == 0 {
			continue
		}
		l.changesets++
		for _, st := range all {
			l.statement(st)
		}
		if !c.hasRollback {
			l.add(NoRollback, c.line, "Add `--rollback` lines, or `--rollback empty` if there is nothing to undo.", "the changeset has no rollback")
		}
		if runs := l.guards(c, all[0]); runs != nil {
			forward, rollback = append(forward, branch{c.line, runs, changes}), append(rollback, branch{c.line, runs, undoes})
		}
	}
	if l.changesets > 0 && !f.formatted {
		l.add(Malformed, 1, "Start the file with `--liquibase formatted sql`.", "without its header, Liquibase reads the guards as comments and runs every branch")
	}
	// With a branch unknown, what the others seem to miss would be noise.
	if l.changesets > 0 && len(forward) == l.changesets {
		l.branches(forward)
		l.branches(rollback)
	}
	return l
}

// statement applies the rules that hold in every layout.
func (l *linter) statement(st statement) {
	if name := st.targets[0].Name; property.MatchString(name) {
		l.add(Malformed, st.line, "Write the name out, or define it with `--property`.", "the table %.80s may be one of the plan's", name)
	}
	switch {
	case l.Cluster == "" || st.verb == "INSERT":
	case st.cluster == "":
		l.add(NoOnCluster, st.line, "Add ON CLUSTER "+sqltext.String(l.Cluster)+".", "the statement reaches only the node that Liquibase is connected to")
	case st.cluster != l.Cluster && !property.MatchString(st.cluster):
		l.add(NoOnCluster, st.line, "Write ON CLUSTER "+sqltext.String(l.Cluster)+".", "the cluster %.80q is not the plan's", st.cluster)
	}
	for _, c := range st.commands {
		switch {
		case c.reach == unknown:
			l.add(Malformed, st.line, "Check its spelling.", "%.60q is no complete command of ALTER TABLE", c.SQL())
		case c.reach == structure:
			l.add(Structural, st.line, fixStructural, "%s %s", c.words, whyStructural)
		case c.condition != "" && !c.conditional:
			l.add(NotIdempotent, st.line, fmt.Sprintf("Write %s %s.", c.words, c.condition), "%s %.80s is not safe to run again after a partial failure", c.words, c.name)
		}
	}
}

// guards returns whether a changeset runs in a layout, or nil if that cannot be told.
func (l *linter) guards(c *changeset, first statement) func(state.Layout) bool {
	if len(c.checks) == 0 {
		l.add(Unguarded, first.line, useChange, "changeset %.80q changes %s and has no precondition of its own", c.id, first.targets[0].Name)
		return nil
	}
	line := max(c.optionsLine, c.line)
	const options = "Write `--preconditions onFail:MARK_RAN onError:HALT`."
	if !c.attributes.is("onfail", "MARK_RAN") {
		l.add(GuardOnFail, line, options, "a branch that is skipped must be marked as run, or it stops the update or runs later in another layout")
	}
	if !c.attributes.is("onerror", "HALT") {
		l.add(GuardOnError, line, options, "a guard that cannot be evaluated must halt the update")
	}
	if a := c.attributes; a["context"]+a["contextfilter"]+a["labels"] != "" || a.is("ignore", "true") || a.is("failonerror", "false") {
		l.add(Skippable, c.line, "Remove context, labels, ignore and failOnError.", "an attribute lets an install go without this branch")
	}
	var holds []func(state.Layout) bool
	for _, check := range c.checks {
		if guard, err := l.guard(check); err != nil {
			l.add(GuardSource, check.line, useChange, "%v", err)
		} else {
			holds = append(holds, guard)
		}
	}
	if len(holds) < len(c.checks) {
		return nil
	}
	return func(layout state.Layout) bool {
		return !slices.ContainsFunc(holds, func(guard func(state.Layout) bool) bool { return !guard(layout) })
	}
}
