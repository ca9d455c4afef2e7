package crash_test

import (
	"fmt"
	"slices"
	"testing"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

// Each run dies after the first kind of statement that no run before it died at, so the resuming is cut too.
func TestCutAgainAndAgain(t *testing.T) {
	chosen := []scenario{forward}
	if *full {
		chosen = scenarios
	}
	for _, s := range chosen {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			e := s.in(t)
			var died []string
			for {
				before := len(died)
				script := e.Script(func(p h.Point, _ *string) h.Fate {
					if len(died) > before || slices.Contains(died, p.Label) {
						return h.Pass
					}
					died = append(died, p.Label)
					return h.After
				})
				_, err := e.Try(s.command, script.Options())
				if !script.Down.Load() {
					if err != nil {
						t.Fatalf("%v\nafter cuts at %v", err, died)
					}
					break
				}
				e.Lapse()
				if !e.Midwrap() {
					e.Insert(fmt.Sprintf("(%d, 1, 'between')", 6000+len(died)))
				}
			}
			t.Logf("cut at %v", died)
			s.judge(t, e)
		})
	}
}

func TestARenameStopsHalfway(t *testing.T) {
	for _, s := range []scenario{wrap.withoutView(), unwrap.withoutView(), rollbackC.withoutView()} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			e := s.in(t)
			e.Cut(s.command, h.HalfRename)
			if e.Has("items") {
				t.Fatal("the live name should be missing")
			}
			s.finish(t, e)
		})
	}
}

func TestResumeAfterMergesHaveRun(t *testing.T) {
	for _, s := range []scenario{forward, unseen, plain} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			e := s.in(t)
			e.Rising = true
			e.Cut(s.command, h.At(h.Swap, h.After))
			e.Burst()
			e.Exec("OPTIMIZE TABLE items FINAL", "OPTIMIZE TABLE items_v2 FINAL")
			e.Burst()
			s.finish(t, e)
		})
	}
}

func TestResumeAfterTheServerForgotItsDeletes(t *testing.T) {
	t.Parallel()
	e := unseen.in(t)
	e.Cut(h.Exchange, h.At(h.Swap, h.After))
	e.Burst()
	// Killing a finished mutation removes its entry, as the server's own cleaning does.
	e.Exec("KILL MUTATION WHERE database = currentDatabase() AND table = 'items' SYNC")

	// The gate does not count before the doubt is listed.
	e.Stops(h.Exchange, fault.Unknown, "forgotten mutations", "outcome-accepted")
	if e.Wrong() == "" {
		t.Error("a row that was deleted after the swap should have come back: there was nothing to report")
	}
	e.Stops(h.Exchange, fault.Unknown, "--confirm outcome-accepted")
	e.Stops(h.Finalize, fault.Refused, "not proven", h.Routine...)

	result := e.Stops(h.Exchange, fault.None, "", "outcome-accepted")
	if result.State != state.Exchanged || len(result.Proof.Accepted) == 0 {
		t.Errorf("state %s, proof %+v", result.State, result.Proof)
	}
	if litter := e.Litter(state.Exchanged); len(litter) > 0 {
		t.Errorf("left behind: %q", litter)
	}
}

func TestResumeAfterSomeoneDroppedTheSnapshot(t *testing.T) {
	t.Parallel()
	e := unseen.in(t)
	e.Rising = true
	e.Cut(h.Exchange, h.At(h.Swap, h.After))
	e.Exec("DROP TABLE items_orchestrate_base")
	if proof := e.Must(h.Exchange).Proof; proof.Proven || proof.Unproven == "" {
		t.Errorf("proof: %+v", proof)
	}
	e.Rests(state.Exchanged)
}

// The control: without the second run, a cut does the damage that the other tests look for.
func TestACutThatIsNotResumedLosesRowsAndLeavesLitter(t *testing.T) {
	for _, s := range []scenario{forward, plain} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			e := s.in(t)
			e.Cut(s.command, h.At(h.Swap, h.After))
			if e.Wrong() == "" {
				t.Error("the oracle finds nothing wrong")
			}
			// The snapshot, staging table and journal, the unparked table, and the settings of two tables.
			if litter := e.Litter(s.end); len(litter) < 6 {
				t.Errorf("litter: %q", litter)
			}
		})
	}
}
