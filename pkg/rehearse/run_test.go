package rehearse_test

import (
	"testing"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/sandbox/sandboxtest"
)

// Every way forward and back, under traffic, spread over the shipped plans and the bridge's modes.
func TestShippedPlansPassTheirRehearsals(t *testing.T) {
	for _, tc := range []struct {
		plan     string
		scenario rehearse.Scenario
		bridge   rehearse.BridgeMode
	}{
		{"traces", rehearse.Exchange, "none"},
		{"traces", rehearse.RollbackC, "lossy"},
		{"traces", rehearse.DiscardWrites, "faithful"},
		{"spans", rehearse.RollbackB, "lossy"},
		{"spans", rehearse.RollbackA, "faithful"},
		{"events", rehearse.RollbackB, "none"},
		{"spans", rehearse.Unwrap, "none"},
	} {
		t.Run(tc.plan+"/"+string(tc.scenario), func(t *testing.T) {
			p, err := plan.Load("../../plans/" + tc.plan + ".yaml")
			if err != nil {
				t.Fatal(err)
			}
			report, err := rehearse.Run(t.Context(), rehearse.Options{
				Plan: p, Scenario: tc.scenario, DSNs: []string{sandboxtest.Server(t).DSN("default")},
				Shape: rehearse.Shape{Rows: 2000, Weeks: 6, FarFutureWeeks: 2}, Traffic: rehearse.Traffic{Writes: 10, Deletes: 1, Bridge: tc.bridge},
			})
			if err != nil || !report.Passed() {
				t.Fatalf("%v\n%s", err, report.Text())
			}
			t.Log(report.Text())
		})
	}
}
