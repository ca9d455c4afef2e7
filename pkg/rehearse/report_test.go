package rehearse

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReportShowsFaultsAsText(t *testing.T) {
	r := Report{Plan: "p", Scenarios: []Outcome{{Scenario: Exchange}, {Scenario: Wrap}}}
	r.Scenarios[0].Application.MissedReads.add("('gap')", "")
	if !r.Passed() {
		t.Error("a missed read failed the rehearsal")
	}
	r.Scenarios[1].Lost.add("('a\x1b[2J')", "history")
	r.Scenarios[1].Application.Errors = map[int32]int{741: 2}
	for _, want := range []string{"exchange: passed", "wrap: FAILED", `('a\x1B[2J'): history`, "2 of code 741"} {
		if text := r.Text(); r.Passed() || !strings.Contains(strings.ToLower(text), strings.ToLower(want)) {
			t.Errorf("want a failed report with %q:\n%s", want, text)
		}
	}
}

func TestScenariosFitThePlan(t *testing.T) {
	events := shipped(t, "events")
	got, report, err := Options{Plan: events, Scenario: All}.prepare()
	if diff := cmp.Diff([]Scenario{Exchange, RollbackA, RollbackB, DiscardWrites}, got); err != nil || diff != "" {
		t.Errorf("error %v; scenarios: %s", err, diff)
	}
	if !strings.Contains(report.Text(), "the plan has no wrap stage") {
		t.Errorf("the report hides what was left out:\n%s", report.Text())
	}
	for want, o := range map[string]Options{
		"no wrap stage":      {Plan: events, Scenario: RollbackC},
		`scenario "typo"`:    {Plan: events, Scenario: "typo"},
		`bridge mode "typo"`: {Plan: events, Traffic: Traffic{Bridge: "typo"}},
		"cannot be negative": {Plan: events, Shape: Shape{Rows: -1}},
	} {
		if _, _, err := o.prepare(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}
