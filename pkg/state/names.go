package state

import (
	"orchestrate/pkg/plan"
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

// Temporary lists the names that exist only during a move.
func (n Names) Temporary() []string { return append(n.Scratch(), n.Wrapping, n.Unwrapping) }

// All lists every name.
func (n Names) All() []string { return append(n.Own(), n.Temporary()...) }
