// Package lifecycle_test covers what an operator may do in each state: moves, gates, the lock and finalize.
package lifecycle_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func stage(name string) h.Command { return h.Rollback(cutover.RollbackOptions{Stage: name}) }

var commands = map[string]h.Command{
	"apply": h.Exchange, "wrap": h.Wrap, "unwrap": h.Unwrap, "repair": h.Repair, "finalize": h.Finalize,
	"A": stage("A"), "B": stage("B"), "C": stage("C"),
}

// untouched fails the test if f changes a table.
func untouched(t *testing.T, e *h.Estate, f func()) {
	t.Helper()
	before := e.Fingerprint()
	f()
	if diff := cmp.Diff(before, e.Fingerprint()); diff != "" {
		t.Fatalf("the tables changed:\n%s", diff)
	}
}

type moves = map[string]state.State

// position is a state, the way to it, and what each command does there. A command that is not listed is refused.
type position struct {
	shape h.Shape
	setup []h.Command
	// cut is the command that is left half done, at at.
	cut h.Command
	at  h.Judge
	// idle commands have nothing to do.
	idle  []string
	moves moves
}

func after(label string) h.Judge { return h.At(h.First(label), h.After) }

var (
	noView = h.Shape{NoView: true}

	positions = map[state.State]position{
		state.Original:   {setup: []h.Command{h.Apply("backfill")}, moves: moves{"apply": state.Exchanged, "wrap": state.Wrapped, "A": state.Original}},
		state.Exchanging: {cut: h.Exchange, at: after("rename-items_v2"), moves: moves{"apply": state.Exchanged, "wrap": state.Wrapped}},
		state.Exchanged: {
			setup: []h.Command{h.Exchange}, idle: []string{"apply"},
			moves: moves{"wrap": state.Wrapped, "B": state.RolledBack, "finalize": state.Finalized},
		},
		state.Wrapping: {cut: h.Wrap, at: after("exchange-wrapper"), moves: moves{"wrap": state.Wrapped}},
		state.Wrapped: {
			setup: []h.Command{h.Wrap}, idle: []string{"apply", "wrap"},
			moves: moves{"unwrap": state.Exchanged, "C": state.RolledBack, "finalize": state.FinalizedWrapped},
		},
		state.Unwrapping: {
			setup: []h.Command{h.Wrap}, cut: h.Unwrap, at: after("rename-items_local"),
			moves: moves{"unwrap": state.Exchanged, "C": state.RolledBack},
		},
		state.RollingBack: {setup: []h.Command{h.Exchange}, cut: h.Back, at: after(h.Swap.Label), moves: moves{"B": state.RolledBack}},
		state.RolledBack: {
			setup: []h.Command{h.Exchange, h.Back, h.Repair}, idle: []string{"B", "C", "repair"},
			moves: moves{"finalize": state.Original},
		},
		state.Finalizing: {
			setup: []h.Command{h.Exchange, h.Back, h.Repair}, cut: h.Finalize, at: after("truncate-items_post_rollback_backup"),
			moves: moves{"finalize": state.Original},
		},
		state.Finalized: {setup: []h.Command{h.Exchange, h.Finalize}, idle: []string{"apply", "finalize"}, moves: moves{"wrap": state.FinalizedWrapped}},
		state.FinalizedWrapping: {
			shape: noView, setup: []h.Command{h.Exchange, h.Finalize}, cut: h.Wrap, at: h.HalfRename,
			moves: moves{"wrap": state.FinalizedWrapped},
		},
		state.FinalizedWrapped: {
			setup: []h.Command{h.Wrap, h.Finalize}, idle: []string{"apply", "wrap", "finalize"},
			moves: moves{"unwrap": state.Finalized},
		},
		state.FinalizedUnwrapping: {
			shape: noView, setup: []h.Command{h.Wrap, h.Finalize}, cut: h.Unwrap, at: h.HalfRename,
			moves: moves{"unwrap": state.Finalized},
		},
	}
)

func (p position) build(t *testing.T) *h.Estate {
	t.Helper()
	e := h.New(t, p.shape)
	e.Must(p.setup...)
	if p.cut != nil {
		e.Cut(p.cut, p.at)
	}
	return e
}

// stays runs every command that has no move, and none may change anything.
func (p position) stays(t *testing.T, e *h.Estate, in state.State, refusal fault.Kind) {
	t.Helper()
	e.Is(in)
	untouched(t, e, func() {
		for name, command := range commands {
			if _, moves := p.moves[name]; moves {
				continue
			}
			want := refusal
			if slices.Contains(p.idle, name) {
				want = fault.None
			}
			if result, err := e.Try(command, cutover.Options{Confirm: h.Routine}); fault.Of(err) != want || result.State != in {
				t.Errorf("%s: want exit %d, got %d in state %s: %v", name, want, fault.Of(err), result.State, err)
			}
		}
	})
}

func TestEveryCommandInEveryState(t *testing.T) {
	for _, from := range state.All {
		if from == state.Split || from == state.Unknown {
			continue // they have tests of their own
		}
		p, listed := positions[from]
		if !listed {
			t.Errorf("state %s has no test", from)
		}
		for i, name := range slices.Sorted(maps.Keys(p.moves)) {
			t.Run(string(from)+"/"+name, func(t *testing.T) {
				t.Parallel()
				e := p.build(t)
				if i == 0 {
					p.stays(t, e, from, fault.Refused)
				}
				before := e.Fingerprint()
				e.Must(commands[name])
				if slices.Equal(before, e.Fingerprint()) {
					t.Error("the move changed nothing")
				}
				e.Insert("(7000, 1, 'after')")
				e.Rests(p.moves[name])
			})
		}
	}
}

func TestNothingMovesWithBothBackups(t *testing.T) {
	t.Parallel()
	e := swappedByHand(t)
	e.Exec(park, "CREATE TABLE items_post_rollback_backup AS items")
	position{}.stays(t, e, state.Unknown, fault.Refused)
	e.Stops(h.Finalize, fault.Refused, "both backups", h.Routine...)
}

func TestNothingMovesWhileShardsDisagree(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Start(t, sandbox.Options{Shards: 2})
	one, two := h.New(t, h.Shape{Node: server.Nodes[0], Database: "split"}), h.New(t, h.Shape{Node: server.Nodes[1], Database: "split"})
	one.DSNs = append(one.DSNs, two.DSN)
	two.Exec(exchange)
	untouched(t, two, func() { position{}.stays(t, one, state.Split, fault.Unknown) })
}
