package lifecycle_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

// gated has the gate "go" on one kind of stage.
func gated(t *testing.T, uses string) *h.Estate {
	t.Helper()
	e := h.New(t, h.Shape{})
	e.Edit("uses: "+uses, "confirm: [go], uses: "+uses)
	return e
}

func TestAConfirmationCountsOnlyForStagesInReach(t *testing.T) {
	t.Parallel()
	e := gated(t, "verify")
	e.Stops(h.Apply("backfill"), fault.None, "", "go")
	result := e.Stops(h.Exchange, fault.Gate, "--confirm go")
	if owes(t, result, "go"); len(result.Steps) != 1 || result.Steps[0].Name != "catch-up" {
		t.Errorf("the run should go as far as the gate: %+v", result.Steps)
	}
	e.Stops(h.Apply("verify"), fault.None, "", "go")
}

func TestAConfirmationOutlivesItsRunUntilItExpires(t *testing.T) {
	t.Parallel()
	e := gated(t, "verify")
	e.Edit("go: {", "first: {ask: First.}\n  go: {expires: 1h, ", "uses: catch-up", "confirm: [first], uses: catch-up")
	owes(t, e.Stops(h.Apply("verify"), fault.Gate, "", "go"), "first")
	e.Edit("expires: 1h", "expires: 1ms")
	owes(t, e.Stops(h.Apply("verify"), fault.Gate, "has expired", "first"), "go")
	e.Edit("expires: 1ms", "expires: 1h")
	e.Stops(h.Apply("verify"), fault.None, "")
}

func TestAConfirmationIsSpentByItsStep(t *testing.T) {
	t.Parallel()
	e := gated(t, "wrap")
	e.Stops(h.Wrap, fault.None, "", "go")
	e.Must(h.Unwrap)
	untouched(t, e, func() { owes(t, e.Stops(h.Wrap, fault.Gate, ""), "go") })
}

func TestChecksComeBeforeGatesAndNeitherLeavesALedger(t *testing.T) {
	t.Parallel()
	e := gated(t, "copy")
	e.Edit("uses: copy", "uses: copy, requires: [{name: ready, sql: SELECT 41, expect: 42}]")
	e.Stops(h.Exchange, fault.Refused, "ready")
	e.Stops(h.Exchange, fault.Refused, "ready", "go")
	e.Edit("SELECT 41", "SELECT 42")
	e.Stops(h.Exchange, fault.Gate, "Go on.")
	if e.Has("orchestrate_ledger") {
		t.Error("a run that did nothing created the ledger")
	}
	if e.Stops(h.Apply("backfill"), fault.None, "", "go"); !e.Has("orchestrate_ledger") {
		t.Error("the run that copied created none")
	}
}

// follower starts `apply --follow`, and returns once it waits for the gate. wait gives its outcome.
func follower(t *testing.T, e *h.Estate, opts cutover.Options) (wait func() error) {
	t.Helper()
	var run sync.WaitGroup
	var err error
	run.Go(func() {
		_, err = e.Try(func(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) {
			return c.Apply(ctx, cutover.ApplyOptions{Follow: true})
		}, opts)
	})
	t.Cleanup(run.Wait)
	h.Eventually(t, "the run waits for its gate", func() bool {
		return e.Has("orchestrate_ledger") && e.String(`SELECT count() FROM orchestrate_ledger WHERE kind = 'beat' AND body LIKE '%awaiting%'`) != "0"
	})
	return func() error { run.Wait(); return err }
}

func confirm(t *testing.T, e *h.Estate, gate string) error {
	t.Helper()
	c := e.Open(cutover.Options{Confirm: []string{gate}})
	defer c.Close()
	_, err := c.Confirm(t.Context())
	return err
}

func TestFollowCatchesUpUntilItsGateIsConfirmedFromElsewhere(t *testing.T) {
	t.Parallel()
	e := gated(t, "exchange")
	if err := confirm(t, e, "go"); fault.Of(err) != fault.Refused {
		t.Errorf("nobody waits, and yet: %v", err)
	}
	wait := follower(t, e, cutover.Options{Lease: 5 * time.Second})
	e.Burst()
	h.Eventually(t, "the successor has caught up", func() bool { return e.String("SELECT countIf(note = 'hot') FROM items_v2") != "0" })
	if err := confirm(t, e, "soak-complete"); fault.Of(err) != fault.Refused {
		t.Errorf("that gate is not awaited, and yet: %v", err)
	}
	e.Stops(h.Back, fault.Refused, "is locked by", h.Routine...)
	e.Is(state.Original)
	if err := confirm(t, e, "go"); err != nil {
		t.Fatal(err)
	}
	if err := wait(); err != nil {
		t.Fatal(err)
	}
	e.Rests(state.Exchanged)
}

func TestAnSQLStageResumesAtTheStatementThatFailed(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	e.Edit("  - {name: catch-up", `  - {name: own, uses: sql, sql: "INSERT INTO first SELECT count() FROM {{.Old}} FINAL; INSERT INTO second SELECT 2"}`+"\n  - {name: catch-up")
	e.Exec("CREATE TABLE first (n UInt64) ENGINE = Log")
	e.Stops(h.Apply("own"), fault.Failed, "statement 2")
	e.Exec("CREATE TABLE second AS first")
	e.Must(h.Apply("own"), h.Apply("own"))
	if got := slices.Concat(e.Strings("SELECT n FROM first"), e.Strings("SELECT n FROM second")); !slices.Equal(got, []string{"300", "2"}) {
		t.Errorf("each statement should have run once: %q", got)
	}
}

func TestAChangedConversionIsRefusedWithTheDifference(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	e.Must(h.Apply("backfill"))
	e.Edit("workers: 1", "workers: 2", "coalesce(note, '')", "coalesce( note,'' )")
	e.Must(h.Apply("catch-up"))
	e.Edit("coalesce( note,'' )", "coalesce(note, 'none')")
	untouched(t, e, func() { e.Stops(h.Exchange, fault.Refused, "coalesce(note, 'none')") })
	e.Must(h.Back, h.Apply("backfill"))
	if e.String("SELECT countIf(note = '') FROM items_v2") != "0" {
		t.Error("rows of the first conversion are left")
	}
}
