package lifecycle_test

import (
	"strings"
	"testing"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func TestValueThatCannotGoBackInTheTailIsListed(t *testing.T) {
	for note, want := range map[string]fault.Kind{"#1": fault.Unknown, "1": fault.None} { // the second is the control
		e := h.New(t, h.Shape{NoMirror: true})
		e.Edit("back: nullIf(note, '')", "back: nullIf(replaceAll(note, char(35), ''), '')")
		e.Must(h.Exchange)
		_, err := e.Try(h.Back, cutover.Options{Events: func(ev event.Event) {
			if s, ok := ev.(event.Statement); ok && strings.HasPrefix(s.SQL, "EXCHANGE") {
				e.Insert("(900001, 1, '" + note + "')")
			}
		}})
		if fault.Of(err) != want || err != nil && !strings.Contains(err.Error(), "(900001)") {
			t.Fatalf("note %q: got %v, want %s with the key", note, err, want)
		}
		if want == fault.None {
			e.Rests(state.RolledBack)
			continue
		}
		if got := e.String("SELECT count() FROM items WHERE id = 900001"); got != "0" {
			t.Errorf("the row went back changed, %s times", got)
		}
		e.Stops(h.Back, fault.None, "", e.Plan.Accept...)
		e.Is(state.RolledBack)
	}
}

func TestRollbackThatWasOnlyPreparedIsTakenBackByApply(t *testing.T) {
	e := h.New(t, h.Shape{})
	e.Must(h.Exchange)
	e.Cut(h.Back, h.At(h.Swap, h.Before))
	if len(e.Litter(state.Exchanged)) == 0 {
		t.Fatal("the cut left nothing to take back")
	}
	e.Must(h.Exchange)
	e.Rests(state.Exchanged)
}

func TestRollbackAfterHalfAnUnwrapStillNeedsItsGates(t *testing.T) {
	e := h.New(t, h.Shape{NoView: true})
	e.Edit("rollback:\n", "rollback:\n  C: {confirm: [go]}\n")
	e.Must(h.Wrap)
	e.Cut(h.Unwrap, h.HalfRename)
	e.Is(state.Unwrapping)
	e.Stops(h.Back, fault.Gate, "--confirm go")
	e.Rests(state.Exchanged)
}

func TestRollbackStoppedByTheDiskLimitGoesOnWithoutIt(t *testing.T) {
	const full = "disk: {wait: 0, abort: 0.000001}"
	e := h.New(t, h.Shape{})
	e.Must(h.Exchange)
	e.Burst()
	e.Edit("workers: 1", "workers: 1, "+full)
	e.Stops(h.Back, fault.Refused, "abort limit", h.Routine...)
	e.Rests(state.Exchanged)
	e.Edit(full, "disk: {wait: 0, abort: 0}")
	e.Must(h.Back)
	e.Rests(state.RolledBack)
}
