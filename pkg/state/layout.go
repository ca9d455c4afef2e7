package state

import (
	"slices"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// Names are all the tables that a cutover may touch.
type Names struct {
	plan.Tables
	// Prefix starts each of the names below, which exist only during a move.
	Prefix string
	// Base is the snapshot of the table about to go live, Staging holds rows on their way
	// into it, and Journal records what reached it after the snapshot.
	Base, Staging, Journal string
	// Mirror is the view that copies inserts, and Witness the one that fills Journal.
	Mirror, Witness string
	// Wrapping and Unwrapping are the Distributed table on its way in and out.
	Wrapping, Unwrapping string
}

// NamesOf adds the temporary names to a plan's.
func NamesOf(tables plan.Tables) Names {
	p := tables.Live + "_orchestrate_"
	return Names{tables, p, p + "base", p + "staging", p + "journal", p + "mirror", p + "witness", p + "wrapping", p + "unwrapping"}
}

// Own lists the names that may hold the old or the new table.
func (n Names) Own() []string {
	return []string{n.Live, n.Successor, n.Local, n.Backup, n.RollbackBackup}
}

// Scratch lists the names that a swap leaves behind if it is cut short, views first.
func (n Names) Scratch() []string { return []string{n.Mirror, n.Witness, n.Staging, n.Journal, n.Base} }

// All lists every name.
func (n Names) All() []string {
	return slices.Concat(n.Own(), n.Scratch(), []string{n.Wrapping, n.Unwrapping})
}

// Role is what a name holds.
type Role string

// The roles.
const (
	Absent   Role = ""
	Old      Role = "old"
	New      Role = "new"
	Wrapper  Role = "distributed"
	Stranger Role = "unrecognised"
)

// Layout is what each name holds on one node.
type Layout struct {
	Live           Role `json:"live,omitempty"`
	Successor      Role `json:"successor,omitempty"`
	Local          Role `json:"local,omitempty"`
	Backup         Role `json:"backup,omitempty"`
	RollbackBackup Role `json:"rollback_backup,omitempty"`
	Wrapping       Role `json:"wrapping,omitempty"`
	Unwrapping     Role `json:"unwrapping,omitempty"`
}

// UUIDs are those of the two tables, on all nodes.
type UUIDs struct {
	Old []string `json:"old"`
	New []string `json:"new"`
}

// Observe tells old from new by UUID where the ledger knows it, else by the
// plan's signature, and else by the names as they are between moves.
func Observe(node catalog.Node, names Names, known UUIDs, signature *plan.Signature) Layout {
	role := func(name string, customary Role) Role {
		switch t := node.Tables[name]; {
		case t == nil:
			return Absent
		case t.Distributed():
			return Wrapper
		case slices.Contains(known.Old, t.UUID):
			return Old
		case slices.Contains(known.New, t.UUID):
			return New
		case signature != nil:
			return signed(t, signature)
		}
		return customary
	}
	live := Stranger // a table on its own says nothing
	for name := range node.Tables {
		if name == names.Successor || name == names.RollbackBackup {
			live = Old
			break
		}
		if slices.Contains([]string{names.Backup, names.Local, names.Wrapping, names.Unwrapping}, name) {
			live = New
		}
	}
	return Layout{
		role(names.Live, live), role(names.Successor, New), role(names.Local, New), role(names.Backup, Old),
		role(names.RollbackBackup, New), role(names.Wrapping, New), role(names.Unwrapping, New),
	}
}

// Signed is a table's value for a signature.
func Signed(t *catalog.Table, signature *plan.Signature) string {
	switch signature.Key {
	case "sorting":
		return t.SortingKey
	case "partition":
		return t.PartitionKey
	}
	column, _ := t.Column(signature.Column)
	return column.Type
}

func signed(t *catalog.Table, signature *plan.Signature) Role {
	is := func(want string) bool {
		return slices.EqualFunc(sqltext.Elements(Signed(t, signature)), sqltext.Elements(want), sqltext.Same)
	}
	switch {
	case is(signature.Old):
		return Old
	case is(signature.New):
		return New
	}
	return Stranger
}

// Holder names the table that has a role, or is empty.
func (l Layout) Holder(names Names, role Role) string {
	if i := slices.Index([]Role{l.Live, l.Successor, l.Local, l.Backup, l.RollbackBackup, l.Wrapping, l.Unwrapping}, role); i >= 0 {
		return append(names.Own(), names.Wrapping, names.Unwrapping)[i]
	}
	return ""
}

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
