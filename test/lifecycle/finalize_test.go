package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func owes(t *testing.T, result cutover.Result, want ...string) {
	t.Helper()
	var names []string
	for _, gate := range result.Owed {
		names = append(names, gate.Name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("owed %q, want %q", names, want)
	}
}

func TestFinalizeWaitsForTheProofTheSoakAndContestedKeys(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{NoMirror: true})
	e.Cut(h.Exchange, after("record-swept"))
	untouched(t, e, func() { e.Stops(h.Finalize, fault.Refused, "not proven", h.Routine...) })
	if contested := e.Must(h.Exchange).Proof.Contested; len(contested) == 0 {
		t.Fatal("a key was written on both sides of the swap, and none is contested")
	}
	untouched(t, e, func() {
		owes(t, e.Stops(h.Finalize, fault.Gate, "would drop items_pre_cutover_backup"), "soak-complete", "soak-cut-short", "contested-reviewed")
		e.Edit("soak: 1h", "soak: 1ms")
		owes(t, e.Stops(h.Finalize, fault.Gate, "contested keys", "soak-complete"), "contested-reviewed")
	})
	e.Stops(h.Finalize, fault.None, "", "contested-reviewed")
	e.Rests(state.Finalized)
}

func TestFinalizeKeepsTheOnlyCopy(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	e.Must(h.Exchange)
	e.Delete("1")
	untouched(t, e, func() { e.Stops(h.Finalize, fault.Refused, "may be the only copy", h.Routine...) })
	e.Insert("(1, 1, 'one')")
	e.Must(h.Finalize)
	e.Rests(state.Finalized)
}

func TestTwoCutoversPastTheDropLimit(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	// A setting in the DSN is the session's, as one in the profile would be.
	e.DSNs = []string{e.DSN + "?max_table_size_to_drop=1&max_partition_size_to_drop=1"}
	e.Must(h.Exchange)
	e.Burst()
	e.Insert("(5000, 1, '')")
	e.Must(h.Back)
	untouched(t, e, func() { e.Stops(h.Finalize, fault.Refused, "repair is owed", h.Routine...) })

	c := e.Open(cutover.Options{})
	defer c.Close()
	if err := c.Cluster().First().Exec(t.Context(), "TRUNCATE TABLE items_post_rollback_backup"); err == nil || !strings.Contains(err.Error(), "359") {
		t.Fatalf("the limit should refuse a plain TRUNCATE: %v", err)
	}

	e.Must(h.Repair, h.Finalize)
	if e.Rests(state.Original); e.String("SELECT count() FROM items_v2") != "0" {
		t.Fatal("the successor is not empty")
	}
	e.Burst()
	if result := e.Must(h.Exchange); len(result.Steps) != 4 || !result.Proof.Proven {
		t.Errorf("the second cutover should take every stage and be proven: %+v", result)
	}
	// The first cutover's confirmations are spent.
	owes(t, e.Stops(h.Finalize, fault.Gate, ""), "soak-complete", "soak-cut-short")
	e.Must(h.Finalize)
	e.Rests(state.Finalized)
}
