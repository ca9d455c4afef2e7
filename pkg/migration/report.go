// Package migration keeps a Liquibase changelog correct while installs stand on either side of a
// cutover. Lint reads the changelog, Replay runs it, and Change writes changesets for it.
package migration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// Code names a rule. Codes are stable, so that scripts may match them.
type Code string

// The rules of Lint.
const (
	Malformed        Code = "malformed"
	Unguarded        Code = "unguarded"
	GuardSource      Code = "guard-source"
	GuardOnFail      Code = "guard-on-fail"
	GuardOnError     Code = "guard-on-error"
	Skippable        Code = "skippable"
	LayoutUncovered  Code = "layout-uncovered"
	BranchesOverlap  Code = "branches-overlap"
	BranchesDiffer   Code = "branches-differ"
	BranchUnreached  Code = "branch-unreached"
	AbsentTable      Code = "absent-table"
	OneSided         Code = "one-sided"
	StorageOnWrapper Code = "storage-on-wrapper"
	NoOnCluster      Code = "no-on-cluster"
	NotIdempotent    Code = "not-idempotent"
	NoRollback       Code = "no-rollback"
	Structural       Code = "structural"
	ShippedEdited    Code = "shipped-edited"
	OutOfOrder       Code = "out-of-order"
)

// The rules of Replay, which also reports Malformed and BranchesDiffer.
const (
	ReplayFailed Code = "replay-failed"
	ReplayDrift  Code = "replay-drift"
)

// Finding is one broken rule.
type Finding struct {
	Code Code   `json:"code"`
	File string `json:"file"`
	// Line counts from 1. It is 0 for drift, which belongs to the changelog as a whole.
	Line int `json:"line,omitempty"`
	// Layout is the first one in which the rule breaks, if that depends on the layout.
	Layout  state.State `json:"layout,omitempty"`
	Message string      `json:"message"`
	Fix     string      `json:"fix,omitempty"`
}

func (f Finding) String() string {
	text := f.File
	if f.Line > 0 {
		text += fmt.Sprintf(":%d", f.Line)
	}
	text += fmt.Sprintf(": %s: ", f.Code)
	if f.Layout != "" {
		text += fmt.Sprintf("in the %s layout, ", f.Layout)
	}
	text += strings.TrimSuffix(f.Message, ".") + "."
	return sqltext.Printable(strings.TrimSpace(text + " " + f.Fix))
}

// Report is what Lint or Replay found.
type Report struct {
	// Baseline is the last file that was left alone.
	Baseline string `json:"baseline"`
	// Files counts those after it, and Changesets those in them that change the plan's tables.
	Files      int `json:"files"`
	Changesets int `json:"changesets"`
	// Runs is set by Replay.
	Runs     []Run     `json:"runs,omitempty"`
	Findings []Finding `json:"findings"`
}

// Run is one replay of the changelog.
type Run struct {
	Layout state.State `json:"layout"`
	// Ran and Skipped list changesets by id.
	Ran     []string `json:"ran"`
	Skipped []string `json:"skipped"`
}

// Text has a line for each finding, in the form that editors and CI annotate, and then a summary.
func (r Report) Text() string {
	var out strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintln(&out, f)
	}
	for _, run := range r.Runs {
		fmt.Fprintf(&out, "%-17s  %d ran, %d skipped\n", run.Layout, len(run.Ran), len(run.Skipped))
	}
	fmt.Fprintf(&out, "%s in %s after %s, with %s on the plan's tables\n", english.Plural(len(r.Findings), "finding", ""),
		english.Plural(r.Files, "file", ""), sqltext.Printable(r.Baseline), english.Plural(r.Changesets, "changeset", ""))
	return out.String()
}

// sorted orders findings by place, and keeps the first that a rule has on a line.
func sorted(findings []Finding) []Finding {
	order := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Code, b.Code))
	}
	findings = append([]Finding{}, findings...)
	slices.SortStableFunc(findings, order)
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.Line > 0 && order(a, b) == 0 })
}
