package grants

import (
	"slices"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

var (
	// Some server versions authorise the tool's delete as the one, and some as the other.
	deleting = []string{"ALTER DELETE", "ALTER UPDATE(_row_exists)"}
	// A RENAME needs the first on the name that it takes away, and the second on the name that it gives.
	leaving  = []string{"SELECT", "DROP TABLE"}
	arriving = []string{"CREATE TABLE", "INSERT"}
)

// systemTables are those that are read and that a server does not open to every user.
var systemTables = []string{
	"clusters", "macros", "parts", "mutations", "merges", "processes", "replicas", "disks", "storage_policies",
	"merge_tree_settings", "row_policies",
}

func (n *needs) system(tables ...string) {
	for _, table := range tables {
		n.add(Need{Privileges: []string{"SELECT"}, On: "system." + table})
	}
}

// read covers every name, since a table that the user may not see would count as absent.
func (n *needs) read() {
	for _, table := range append(n.Own(), n.plan.Ledger.Table) {
		n.on(table, "SELECT")
	}
	if bridge := n.plan.Changes.Deleted; bridge != nil {
		n.on(bridge.Table, "SELECT")
	}
	for _, table := range n.Temporary() {
		n.on(table, "SHOW TABLES", "SHOW COLUMNS")
	}
	n.system(systemTables...)
	n.global("SHOW ROW POLICIES")
	if n.Replicated {
		n.system("replication_queue")
		n.sync(n.Own()...)
	}
	if n.Routing == ch.OnCluster {
		n.system("distributed_ddl_queue")
	}
	if n.Routing != ch.Direct {
		n.on(n.plan.Ledger.Table, "SYSTEM SYNC REPLICA")
		// Through clusterAllReplicas, even the tables that are open to all need a grant.
		n.system("one", "tables", "columns")
		n.add(Need{Privileges: []string{"READ"}, On: "REMOTE"})
	}
}

// engine is optional, since only a server with table_engines_require_grant asks for it.
func (n *needs) engine(names ...string) {
	for _, name := range names {
		n.add(Need{Privileges: []string{"TABLE ENGINE"}, On: name, Optional: true})
	}
}

func (n *needs) sync(tables ...string) {
	if !n.Replicated {
		return
	}
	for _, table := range tables {
		n.on(table, "SYSTEM SYNC REPLICA")
	}
}

// shared is the engine of the tool's tables that all replicas share.
func (n *needs) shared() string {
	if n.Routing == ch.Direct {
		return "MergeTree"
	}
	return "ReplicatedMergeTree"
}

func (n *needs) move(move state.Move) {
	ledger := n.plan.Ledger.Table
	n.on(ledger, "INSERT")
	n.add(Need{Privileges: []string{"CREATE TABLE"}, On: sqltext.Table(n.database, ledger), Optional: true})
	n.engine(n.shared())
	if n.Routing != ch.Direct {
		n.add(Need{Privileges: []string{"CLUSTER"}, On: "*.*", Optional: slices.Contains(copying, move)})
	}
	switch move {
	case state.Copy, state.CatchUp, state.Verify:
		n.on(n.Successor, "INSERT")
		n.on(n.Successor, deleting...)
		n.sync(n.Live, n.Successor)
	case state.Exchange:
		n.swap(n.Successor, n.Backup)
	case state.Wrap:
		n.wrapper(n.Wrapping)
		n.rename(n.Live, n.Local)
		n.rename(n.Wrapping, n.Live)
		n.rename(n.Live, n.Wrapping)
	case state.Unwrap:
		n.unwrap()
	case state.RollbackA:
		n.on(n.Successor, "TRUNCATE")
	case state.RollbackC:
		n.unwrap()
		n.sync(n.Local)
		fallthrough
	case state.RollbackB:
		n.swap(n.Backup, n.RollbackBackup)
	case state.Repair:
		if repair := n.plan.Rollback.Repair; repair != nil {
			for _, rewrite := range repair.Set {
				n.on(n.Live, "ALTER UPDATE("+sqltext.Ident(rewrite.Column)+")")
			}
		}
		n.sync(n.Live)
	case state.Finalize:
		n.on(n.Backup, "DROP TABLE")
		n.on(n.RollbackBackup, "TRUNCATE")
		n.rename(n.RollbackBackup, n.Successor)
	}
}

func (n *needs) rename(from, to string) {
	n.on(from, leaving...)
	n.on(to, arriving...)
}

// swap puts the waiting table live and parks the live one, in either direction.
func (n *needs) swap(waiting, parked string) {
	n.rename(n.Live, waiting)
	n.rename(waiting, n.Live)
	n.rename(waiting, parked)
	n.on(n.Live, deleting...)
	n.on(waiting, deleting...)
	for _, table := range []string{n.Live, waiting, parked} {
		n.on(table, "ALTER SETTINGS")
		n.sync(table)
	}
	for _, table := range []string{n.Base, n.Staging, n.Journal} {
		n.on(table, "SELECT", "INSERT", "CREATE TABLE", "DROP TABLE")
	}
	n.on(n.Base, "ALTER DELETE") // for ATTACH PARTITION FROM
	n.on(n.Staging, "TRUNCATE", "OPTIMIZE", "ALTER MOVE PARTITION", "ALTER DELETE")
	n.sync(n.Journal)
	for _, view := range []string{n.Mirror, n.Witness} {
		n.on(view, "CREATE VIEW", "DROP VIEW")
	}
	n.engine("MergeTree", "ReplacingMergeTree")
	n.system("asynchronous_inserts", "query_log")
	n.global("SYSTEM FLUSH LOGS", "SYSTEM FLUSH ASYNC INSERT QUEUE")
}

// wrapper is a Distributed table that is created, and later dropped or renamed.
func (n *needs) wrapper(name string) {
	n.on(name, "CREATE TABLE", "DROP TABLE")
	n.engine("Distributed")
	n.add(Need{Privileges: []string{"READ", "WRITE"}, On: "REMOTE"})
}

func (n *needs) unwrap() {
	n.rename(n.Live, n.Unwrapping)
	n.rename(n.Local, n.Live)
	n.rename(n.Unwrapping, n.Live)
	n.wrapper(n.Local)
	n.on(n.Local, "SYSTEM FLUSH DISTRIBUTED")
	n.on(n.Unwrapping, "SYSTEM FLUSH DISTRIBUTED", "DROP TABLE")
}
