package lifecycle_test

import (
	"testing"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

// What a shell script sends.
const (
	backfill = "INSERT INTO items_v2 SELECT id, v, coalesce(note, ''), written FROM items"
	exchange = "EXCHANGE TABLES items AND items_v2"
	park     = "RENAME TABLE items_v2 TO items_pre_cutover_backup"
)

// swappedByHand has a tail that nobody swept, and an old table that nobody parked.
func swappedByHand(t *testing.T) *h.Estate {
	t.Helper()
	e := h.New(t, h.Shape{})
	e.Rising = true
	e.Exec(backfill)
	e.Burst()
	e.Exec(exchange)
	return e
}

func wrapByHand(e *h.Estate) {
	e.Exec("RENAME TABLE items TO items_local", "CREATE TABLE items AS items_local ENGINE = Distributed('{cluster}', currentDatabase(), items_local, id)")
}

func TestAHalfBackfilledSuccessorIsCarriedOn(t *testing.T) {
	for name, shape := range map[string]h.Shape{"keyed": {}, "plain": {Plain: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := h.New(t, shape)
			e.Exec(backfill + " WHERE id < 150")
			e.Burst()
			e.Must(h.Exchange)
			e.Rests(state.Exchanged)
		})
	}
}

func TestASwapMadeByHandIsSweptAndRecordedAsUnproven(t *testing.T) {
	for _, tc := range []struct {
		name       string
		script     func(*h.Estate)
		found, end state.State
	}{
		{"not parked", func(*h.Estate) {}, state.Exchanging, state.Exchanged},
		{"parked", func(e *h.Estate) { e.Exec(park) }, state.Exchanged, state.Exchanged},
		{"wrapped", func(e *h.Estate) { e.Exec(park); wrapByHand(e) }, state.Wrapped, state.Wrapped},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			e := swappedByHand(t)
			e.Burst()
			tc.script(e)
			if e.Is(tc.found); e.Wrong() == "" {
				t.Fatal("the script's swap should have lost the tail")
			}
			untouched(t, e, func() { e.Stops(h.Finalize, fault.Refused, "nothing was changed", h.Routine...) })
			if proof := e.Must(h.Exchange).Proof; proof == nil || proof.Proven || proof.Unproven == "" {
				t.Errorf("proof: %+v", proof)
			}
			e.Rests(tc.end)
		})
	}
}

func TestRollingBackASwapMadeByHandKeepsItsTail(t *testing.T) {
	t.Parallel()
	e := swappedByHand(t)
	e.Exec(park)
	e.Burst()
	e.Cut(h.Back, after("alter-staging-move"))
	e.Must(h.Back)
	e.Rests(state.RolledBack)
}

func TestARollbackMadeByHandIsCarriedOn(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	e.Exec(backfill, exchange, park)
	e.Delete("id = 7")
	e.Exec("EXCHANGE TABLES items AND items_pre_cutover_backup", "RENAME TABLE items_pre_cutover_backup TO items_post_rollback_backup")
	if e.Is(state.RolledBack); e.Wrong() == "" {
		t.Fatal("the script's rollback should have undone the delete")
	}
	e.Cut(h.Repair, after("record-swapping"))
	e.Must(h.Repair, h.Finalize)
	e.Rests(state.Original)
}
