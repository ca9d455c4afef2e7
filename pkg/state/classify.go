package state

import (
	"slices"
)

// layouts are all that a move can leave, between any two of its statements. Those
// with the new table in use stand here with a backup; without one they are finalized.
var layouts = map[Layout]State{
	{Live: Old, Successor: New}:                                   Original,
	{Live: New, Successor: Old}:                                   Exchanging,
	{Live: New, Backup: Old}:                                      Exchanged,
	{Live: New, Backup: Old, Wrapping: Wrapper}:                   Wrapping,
	{Local: New, Backup: Old, Wrapping: Wrapper}:                  Wrapping,
	{Live: Wrapper, Backup: Old, Wrapping: New}:                   Wrapping,
	{Live: Wrapper, Backup: Old, Unwrapping: New}:                 Unwrapping,
	{Live: Wrapper, Local: New, Backup: Old}:                      Wrapped,
	{Local: New, Backup: Old}:                                     Unwrapping, // the wrapper was dropped by hand
	{Local: New, Backup: Old, Unwrapping: Wrapper}:                Unwrapping,
	{Live: New, Backup: Old, Unwrapping: Wrapper}:                 Unwrapping,
	{Live: New, Backup: Old, Unwrapping: Wrapper, Local: Wrapper}: Unwrapping,
	{Live: New, Backup: Old, Local: Wrapper}:                      Unwrapping,
	{Live: Old, Backup: New}:                                      RollingBack,
	{Live: Old, RollbackBackup: New}:                              RolledBack,
}

var finalized = map[State]State{Exchanged: Finalized, Wrapping: FinalizedWrapping, Wrapped: FinalizedWrapped, Unwrapping: FinalizedUnwrapping}

// State classifies one node.
func (l Layout) State() State {
	if s, ok := layouts[l]; ok {
		return s
	}
	if l.Backup == Absent {
		l.Backup = Old
		if s, ok := finalized[layouts[l]]; ok {
			return s
		}
	}
	return Unknown
}

// Pending is a move that the ledger shows as begun and not ended.
type Pending struct {
	Move Move
	// From is the state in which it began.
	From State
	// Unswept is set from just before an EXCHANGE until its tail is swept, and for a rollback until it is proven.
	Unswept bool
}

// halfway is the name of each move while it is half done.
func (p Pending) halfway() State {
	name := map[Move]State{
		Exchange: Exchanging, Wrap: Wrapping, Unwrap: Unwrapping, RollbackB: RollingBack, RollbackC: RollingBack,
	}[p.Move]
	if p.Move == Finalize && p.From == RolledBack {
		return Finalizing
	}
	if name == "" {
		return p.From // one statement, to be sent again
	}
	if slices.Contains([]State{Finalized, FinalizedWrapped}, p.From) {
		return finalized[name]
	}
	return name
}

// Classify gives the state of the whole cluster. Nodes may disagree only where a pending move explains it.
func Classify(nodes []Layout, pending Pending) State {
	var states []State
	for _, l := range nodes {
		if !slices.Contains(states, l.State()) {
			states = append(states, l.State())
		}
	}
	if len(states) == 1 {
		switch s := states[0]; {
		case s == Exchanged && pending.Move == Exchange && pending.Unswept,
			s == RolledBack && (pending.Unswept || pending.Move == Finalize):
			return pending.halfway()
		default:
			return s
		}
	}
	end, _ := pending.From.Next(pending.Move)
	path, halfway := []State{pending.From, pending.halfway(), end}, pending.halfway()
	if pending.Move == RollbackC {
		if path = append(path, Unwrapping, Exchanged); !pending.Unswept {
			halfway = Unwrapping
		}
	}
	if pending.Move == "" || slices.ContainsFunc(states, func(s State) bool { return !slices.Contains(path, s) }) {
		return Split
	}
	return halfway
}
