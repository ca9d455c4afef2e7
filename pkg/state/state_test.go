package state

import (
	"slices"
	"testing"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

func TestOnlyListedMovesAreLegal(t *testing.T) {
	for _, from := range All {
		for _, move := range []Move{Copy, CatchUp, Verify, Exchange, Wrap, SQL, Unwrap, RollbackA, RollbackB, RollbackC, Repair, Finalize} {
			to, err := from.Next(move)
			if slices.Contains(from.Moves(), move) {
				if err != nil || !slices.Contains(Transitions, Transition{from, move, to}) {
					t.Errorf("%s, %s: got %s, %v", from, move, to, err)
				}
			} else if to != from || fault.Of(err) != fault.Refused {
				t.Errorf("%s, %s should be refused: got %s, %v", from, move, to, err)
			}
		}
	}
}

func TestNoStateIsADeadEnd(t *testing.T) {
	for _, s := range All {
		if lost := s == Split || s == Unknown; lost != (len(s.Moves()) == 0) {
			t.Errorf("%s has the moves %v", s, s.Moves())
		}
	}
	for _, transition := range Transitions {
		if transition.To.HalfDone() {
			t.Errorf("%v ends half done", transition)
		}
	}
}

func TestClassify(t *testing.T) {
	var (
		original   = Layout{Live: Old, Successor: New}
		unparked   = Layout{Live: New, Successor: Old}
		exchanged  = Layout{Live: New, Backup: Old}
		wrapped    = Layout{Live: Wrapper, Local: New, Backup: Old}
		rolledBack = Layout{Live: Old, RollbackBackup: New}
	)
	for _, tc := range []struct {
		name    string
		nodes   []Layout
		pending Pending
		want    State
	}{
		{"parked and swept", []Layout{exchanged}, Pending{Exchange, Original, false}, Exchanged},
		{"parked and not swept", []Layout{exchanged}, Pending{Exchange, Original, true}, Exchanging},
		{"an intent alone is no swap", []Layout{original}, Pending{Exchange, Original, true}, Original},
		{"restored and not proven", []Layout{rolledBack}, Pending{RollbackB, Exchanged, true}, RollingBack},
		{"being recycled", []Layout{rolledBack}, Pending{Finalize, RolledBack, false}, Finalizing},
		{"no live name and no backup", []Layout{{Local: New, Wrapping: Wrapper}}, Pending{}, FinalizedWrapping},
		{"both backups", []Layout{{Live: New, Backup: Old, RollbackBackup: New}}, Pending{}, Unknown},
		{"the old table alone", []Layout{{Live: Old}}, Pending{}, Unknown},
		{"nothing", []Layout{{}}, Pending{}, Unknown},
		{"one node swapped by hand", []Layout{original, unparked}, Pending{}, Split},
		{"one node is late for the swap", []Layout{original, unparked}, Pending{Exchange, Original, true}, Exchanging},
		{"one node is beyond the swap", []Layout{original, wrapped}, Pending{Exchange, Original, true}, Split},
		{"one node is late for rollback C's unwrap", []Layout{wrapped, exchanged}, Pending{RollbackC, Wrapped, false}, Unwrapping},
		{"one node is late for the drop", []Layout{exchanged, {Live: New}}, Pending{Finalize, Exchanged, false}, Exchanged},
		{"one node is late for a wrap after finalize", []Layout{{Live: New}, {Live: Wrapper, Local: New}}, Pending{Wrap, Finalized, false}, FinalizedWrapping},
	} {
		if got := Classify(tc.nodes, tc.pending); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestObserveTrustsUUIDsThenTheSignatureThenNames(t *testing.T) {
	names := NamesOf(plan.Tables{Live: "t", Successor: "t2", Local: "l", Backup: "b", RollbackBackup: "r"})
	node := catalog.Node{Tables: map[string]*catalog.Table{"t": {Facts: catalog.Facts{UUID: "1", SortingKey: "b, a"}}, "t2": {Facts: catalog.Facts{UUID: "2", SortingKey: "a"}}}}
	signature := &plan.Signature{Key: "sorting", Old: "a", New: "b,a"}
	for _, tc := range []struct {
		known     UUIDs
		signature *plan.Signature
		want      Layout
	}{
		{UUIDs{Old: []string{"1"}, New: []string{"2"}}, signature, Layout{Live: Old, Successor: New}},
		{UUIDs{}, signature, Layout{Live: New, Successor: Old}},
		{UUIDs{}, &plan.Signature{Key: "sorting", Old: "a", New: "c"}, Layout{Live: Stranger, Successor: Old}},
		{UUIDs{}, nil, Layout{Live: Old, Successor: New}},
	} {
		if got := Observe(node, names, tc.known, tc.signature); got != tc.want {
			t.Errorf("%+v, %+v: got %+v", tc.known, tc.signature, got)
		}
	}
}
