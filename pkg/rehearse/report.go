package rehearse

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/sqltext"
)

// Report is the result of a rehearsal.
type Report struct {
	Plan      string    `json:"plan"`
	Shape     Shape     `json:"shape"`
	Traffic   Traffic   `json:"traffic"`
	Scenarios []Outcome `json:"scenarios"`
	// NotExercised lists what a production run may meet and this rehearsal did not.
	NotExercised []string `json:"not_exercised"`
}

// Outcome is the result of one scenario.
type Outcome struct {
	Scenario   Scenario `json:"scenario"`
	State      string   `json:"state"`
	RowsCopied uint64   `json:"rows_copied"`
	Stages     []Timing `json:"stages"`
	// Gap is the longest of the scenario's swaps.
	Gap       time.Duration `json:"gap_ns"`
	Contested []string      `json:"contested"`
	Verdict
	Application Activity `json:"application"`
}

// Timing is how long one stage took.
type Timing struct {
	Name string        `json:"name"`
	Took time.Duration `json:"took_ns"`
}

// Passed reports whether the oracle found nothing wrong and the application gave up on no statement.
// Missed reads and reappearing rows are measures of the gap, and fail nothing by themselves.
func (o Outcome) Passed() bool { return o.Clean() && o.Application.Failed.Count == 0 }

// Passed reports whether every scenario did.
func (r Report) Passed() bool {
	return len(r.Scenarios) > 0 && !slices.Contains(each(r.Scenarios, Outcome.Passed), false)
}

// Text renders the report for a terminal.
func (r Report) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "rehearsal of %s: %d keys, %g inserts and %g deletes a second, bridge %s, seed %d\n", sqltext.Printable(r.Plan),
		r.Shape.Rows, max(r.Traffic.Writes, 0), max(r.Traffic.Deletes, 0), r.Traffic.Bridge, r.Shape.Seed)
	for _, o := range r.Scenarios {
		o.render(&b)
	}
	if len(r.NotExercised) > 0 {
		fmt.Fprintf(&b, "\nnot exercised:\n  %s\n", strings.Join(r.NotExercised, "\n  "))
	}
	return b.String()
}

func (o Outcome) render(b *strings.Builder) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(b, "  %-14s%s\n", label, sqltext.Printable(fmt.Sprintf(format, args...)))
	}
	finding := func(label string, f Finding) {
		line(label, "%d", f.Count)
		for _, e := range f.Examples {
			line("", "%s: %s", e.Key, e.Detail)
		}
	}
	result := "passed"
	if !o.Passed() {
		result = "FAILED"
	}
	a := o.Application
	fmt.Fprintf(b, "\n%s: %s, ending in state %s\n", o.Scenario, result, o.State)
	line("rows copied", "%d", o.RowsCopied)
	line("stages", "%s", commas(each(o.Stages, func(t Timing) string { return fmt.Sprint(t.Name, " ", t.Took.Round(time.Millisecond)) })))
	line("gap", "%s, %d contested keys", o.Gap.Round(time.Millisecond), len(o.Contested))
	line("application", "%d rows written, %d updated from a read, %d keys deleted", a.RowsWritten, a.RowsUpdated, a.KeysDeleted)
	line("keys judged", "%d", o.Keys)
	finding("lost", o.Lost)
	finding("stale", o.Stale)
	finding("undeleted", o.Undeleted)
	finding("doubled", o.Doubled)
	if o.Views.Count > 0 {
		finding("wrong in views", o.Views)
	}
	line("missed reads", "%d", a.MissedReads.Count)
	if a.Reappeared > 0 {
		line("seen again", "%d deleted rows, for up to %s", a.Reappeared, a.ReappearedFor.Round(time.Millisecond))
	} else {
		line("seen again", "no deleted row")
	}
	errors := each(slices.Sorted(maps.Keys(a.Errors)), func(code int32) string {
		if code == 0 {
			return fmt.Sprintf("%d without an answer", a.Errors[code])
		}
		return fmt.Sprintf("%d of code %d", a.Errors[code], code)
	})
	if len(errors) == 0 {
		errors = []string{"none"}
	}
	line("errors", "%s", commas(errors))
	if a.Failed.Count > 0 {
		finding("given up", a.Failed)
	}
}
