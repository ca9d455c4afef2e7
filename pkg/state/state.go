// Package state tells from the tables on the server where a cutover stands, and
// which moves are legal from there. It does no I/O.
package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/looplab/fsm"

	"orchestrate/pkg/fault"
)

// State is where a cutover stands.
type State string

// The states.
const (
	Original            State = "original"
	Exchanging          State = "exchanging"
	Exchanged           State = "exchanged"
	Wrapping            State = "wrapping"
	Wrapped             State = "wrapped"
	Unwrapping          State = "unwrapping"
	RollingBack         State = "rolling-back"
	RolledBack          State = "rolled-back"
	Finalizing          State = "finalizing"
	Finalized           State = "finalized"
	FinalizedWrapping   State = "finalized-wrapping"
	FinalizedWrapped    State = "finalized-wrapped"
	FinalizedUnwrapping State = "finalized-unwrapping"
	Split               State = "split"
	Unknown             State = "unknown"
)

// All lists the states.
var All = []State{
	Original, Exchanging, Exchanged, Wrapping, Wrapped, Unwrapping, RollingBack, RolledBack,
	Finalizing, Finalized, FinalizedWrapping, FinalizedWrapped, FinalizedUnwrapping, Split, Unknown,
}

// Move is a step that changes tables. Those of `apply` are named as the plan's kinds of stage.
type Move string

// The moves.
const (
	Copy      Move = "copy"
	CatchUp   Move = "catch-up"
	Verify    Move = "verify"
	Exchange  Move = "exchange"
	Wrap      Move = "wrap"
	SQL       Move = "sql"
	Unwrap    Move = "unwrap"
	RollbackA Move = "rollback-A"
	RollbackB Move = "rollback-B"
	RollbackC Move = "rollback-C"
	Repair    Move = "repair"
	Finalize  Move = "finalize"
)

// Transition is one legal move.
type Transition struct {
	From State
	Move Move
	To   State
}

// Transitions is every legal move. A half-done move is finished by the same move.
var Transitions = []Transition{
	{Original, Copy, Original},
	{Original, CatchUp, Original},
	{Original, Verify, Original},
	{Original, SQL, Original},
	{Original, Exchange, Exchanged},
	{Original, RollbackA, Original},
	{Exchanging, Exchange, Exchanged},
	{Exchanged, Exchange, Exchanged}, // the proof
	{Exchanged, SQL, Exchanged},
	{Exchanged, Wrap, Wrapped},
	{Exchanged, RollbackB, RolledBack},
	{Exchanged, Finalize, Finalized},
	{Wrapping, Wrap, Wrapped},
	{Wrapped, Exchange, Wrapped}, // the sweep of an exchange that was made by hand
	{Wrapped, SQL, Wrapped},
	{Wrapped, Unwrap, Exchanged},
	{Wrapped, RollbackC, RolledBack},
	{Wrapped, Finalize, FinalizedWrapped},
	{Unwrapping, Unwrap, Exchanged},
	{Unwrapping, RollbackC, RolledBack},
	{RollingBack, RollbackB, RolledBack},
	{RolledBack, Repair, RolledBack},
	{RolledBack, Finalize, Original},
	{Finalizing, Finalize, Original},
	{Finalized, SQL, Finalized},
	{Finalized, Wrap, FinalizedWrapped},
	{FinalizedWrapping, Wrap, FinalizedWrapped},
	{FinalizedWrapped, SQL, FinalizedWrapped},
	{FinalizedWrapped, Unwrap, Finalized},
	{FinalizedUnwrapping, Unwrap, Finalized},
}

// Next is the state after a move. It refuses an illegal one.
func (s State) Next(move Move) (State, error) {
	events := make(fsm.Events, len(Transitions))
	for i, t := range Transitions {
		events[i] = fsm.EventDesc{Name: string(t.Move), Src: []string{string(t.From)}, Dst: string(t.To)}
	}
	machine := fsm.NewFSM(string(s), events, nil)
	if machine.Cannot(string(move)) {
		return s, fault.Refused.Errorf("%s is no legal move in state %s; nothing was changed", move, s)
	}
	_ = machine.Event(context.Background(), string(move)) // it reports only that the state stays the same
	return State(machine.Current()), nil
}

// HalfDone reports whether a move has begun to change names, and must be finished before any other.
func (s State) HalfDone() bool {
	return slices.Contains([]State{Exchanging, Wrapping, Unwrapping, RollingBack, Finalizing, FinalizedWrapping, FinalizedUnwrapping}, s)
}

// Command is the command line that makes a move.
func (m Move) Command(plan string) string {
	format := map[Move]string{
		Wrap: "apply %s --until wrap", Unwrap: "rollback %s --unwrap", Repair: "rollback %s --repair", Finalize: "finalize %s",
		RollbackA: "rollback %s --stage A", RollbackB: "rollback %s --stage B", RollbackC: "rollback %s --stage C",
	}[m]
	if format == "" {
		format = "apply %s"
	}
	return "orchestrate " + fmt.Sprintf(format, plan)
}

// Moves lists the legal moves.
func (s State) Moves() (moves []Move) {
	for _, t := range Transitions {
		if t.From == s {
			moves = append(moves, t.Move)
		}
	}
	return moves
}
