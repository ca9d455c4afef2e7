// Package swap changes which table has which name, and prepares tables for that.
// Every step looks before it acts, so a move can be run again from any point.
package swap

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
)

const (
	// lateNodeWait is how long a node may be behind the others on a statement that it still owes.
	lateNodeWait = time.Minute
	poll         = 20 * time.Millisecond
	slowestPoll  = time.Second
)

// Estate is the tables of one cutover, on all nodes.
type Estate struct {
	*ch.Cluster
	Names state.Names
	// Look observes the nodes afresh. The layouts are in the nodes' order.
	Look func(context.Context) (catalog.Nodes, []state.Layout, error)
	// Tag starts the query id of every run on this table.
	Tag    string
	Events event.Sink
}

// Step is a statement that must take effect exactly once on each node.
type Step struct {
	SQL  string
	Done func(state.Layout) bool
	// First, if set, runs before the statement is sent.
	First func(context.Context) error
}

// Run takes the steps in order. No statement of an earlier run may be running or queued.
func (e Estate) Run(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if err := e.run(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// Send takes steps that no node has taken, without looking.
func (e Estate) Send(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if err := e.send(ctx, step, nil); err != nil {
			return err
		}
	}
	return nil
}

func (e Estate) run(ctx context.Context, step Step) error {
	for start := time.Now(); ; {
		nodes, layouts, err := e.Look(ctx)
		if err != nil {
			return err
		}
		var owing []string
		for i, node := range nodes {
			if !step.Done(layouts[i]) {
				owing = append(owing, node.ID)
			}
		}
		switch {
		case len(owing) == 0:
			return nil
		case e.Routing == ch.Direct || len(owing) == len(nodes):
			return e.send(ctx, step, owing)
		case time.Since(start) > lateNodeWait:
			// Sent again to all, it would undo itself on the nodes that have it.
			return fault.Unknown.Errorf("%s did not take effect on %s. See system.distributed_ddl_queue; "+
				"if it failed there, run it on those nodes alone, then run this command again", step.SQL, strings.Join(owing, ", "))
		}
		e.Events.Emit(event.Throttled{Reason: "waiting for " + strings.Join(owing, ", ") + " to follow the other nodes"})
		if err := ch.Sleep(ctx, slowestPoll); err != nil {
			return err
		}
	}
}

// send reaches the nodes that owe a step, or all if none is named.
func (e Estate) send(ctx context.Context, step Step, owing []string) error {
	if step.First != nil {
		if err := step.First(ctx); err != nil {
			return err
		}
	}
	for _, conn := range e.Gateways() {
		if e.Routing != ch.Direct || owing == nil || slices.Contains(owing, conn.Node) {
			if err := conn.Exec(ctx, step.SQL, anySize...); err != nil {
				return ch.Queued(err)
			}
		}
	}
	return nil
}

// anySize lifts the server's limit of 50 GB on DROP and TRUNCATE.
var anySize = []ch.Setting{ch.Set("max_table_size_to_drop", 0), ch.Set("max_partition_size_to_drop", 0)}

// rename takes pairs of names.
func (e Estate) rename(names ...string) string {
	if e.Routing == ch.ByDatabase {
		names = names[:2] // such a database renames one table at a time, and a later step does the other
	}
	var moves []string
	for pair := range slices.Chunk(names, 2) {
		moves = append(moves, e.Table(pair[0])+" TO "+e.Table(pair[1]))
	}
	return "RENAME TABLE " + strings.Join(moves, ", ") + e.On()
}

func (e Estate) exchange(withLive string) string {
	return fmt.Sprintf("EXCHANGE TABLES %s AND %s%s", e.Table(e.Names.Live), e.Table(withLive), e.On())
}

func (e Estate) drop(name string) string { return "DROP TABLE IF EXISTS " + e.Table(name) + e.On() }

// Way is the direction of a swap.
type Way struct {
	// Incoming is the table that goes live, and Outgoing the one that is parked.
	Incoming, Outgoing state.Role
	// Waiting is the incoming table's name until the swap, and Parked the outgoing one's after it.
	Waiting, Parked string
}

// Forward puts the successor live.
func (e Estate) Forward() Way { return Way{state.New, state.Old, e.Names.Successor, e.Names.Backup} }

// Back puts the old table live again.
func (e Estate) Back() Way { return Way{state.Old, state.New, e.Names.Backup, e.Names.RollbackBackup} }

// Exchange is the swap itself.
func (e Estate) Exchange(w Way) Step {
	return Step{
		SQL:  e.exchange(w.Waiting),
		Done: func(l state.Layout) bool { return l.Holder(e.Names, w.Incoming) != w.Waiting },
	}
}

// Park gives the outgoing table the name that says what it is.
func (e Estate) Park(w Way) Step {
	return Step{
		SQL:  e.rename(w.Waiting, w.Parked),
		Done: func(l state.Layout) bool { return l.Holder(e.Names, w.Outgoing) != w.Waiting },
	}
}

// Empty discards the copy in the successor.
func (e Estate) Empty() Step {
	return Step{SQL: "TRUNCATE TABLE " + e.Table(e.Names.Successor) + e.On(), Done: func(l state.Layout) bool { return l.Successor != state.New }}
}

// Retire drops the backup of a cutover.
func (e Estate) Retire() []Step {
	return []Step{{SQL: e.drop(e.Names.Backup) + " SYNC", Done: func(l state.Layout) bool { return l.Backup != state.Old }}}
}

// Recycle turns the table that a rollback parked into an empty successor.
func (e Estate) Recycle() []Step {
	gone := func(l state.Layout) bool { return l.RollbackBackup != state.New }
	return []Step{
		{SQL: "TRUNCATE TABLE " + e.Table(e.Names.RollbackBackup) + e.On(), Done: gone},
		{SQL: e.rename(e.Names.RollbackBackup, e.Names.Successor), Done: gone},
	}
}
