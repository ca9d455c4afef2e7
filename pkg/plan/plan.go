// Package plan loads and validates plan files. A plan holds all that is
// particular to one table; it needs no server.
package plan

import "time"

// Version is the plan format that this build reads.
const Version = 1

// Plan is a loaded plan: `extends` merged, defaults filled in, templates read.
type Plan struct {
	// Version is the plan format.
	Version int `yaml:"version"`
	// Name labels the plan in output.
	Name string `yaml:"name"`
	// Extends names a plan, relative to this one, whose fields this one overrides.
	Extends string `yaml:"extends,omitempty"`
	// Database holds the tables. --database overrides it.
	Database string `yaml:"database,omitempty"`
	// Cluster is the cluster for DDL and the wrap. It may hold macros.
	Cluster string `yaml:"cluster,omitempty"`
	// Tables names the tables.
	Tables Tables `yaml:"tables"`
	// Signature tells the old table from the new before the ledger knows their UUIDs.
	Signature *Signature `yaml:"signature,omitempty"`
	// Columns lists the columns that differ. The rest map by name.
	Columns map[string]Column `yaml:"columns,omitempty"`
	// Differences pins what else may differ between the two tables.
	Differences []Difference `yaml:"differences,omitempty"`
	// Changes are hints that make catch-up cheap. They are never trusted for correctness.
	Changes Changes `yaml:"changes,omitempty"`
	// Pace bounds the load on the server. Flags override it.
	Pace Pace `yaml:"pace,omitempty"`
	// Gates are the facts that only an operator can vouch for.
	Gates map[string]Gate `yaml:"gates,omitempty"`
	// Stages run in order.
	Stages []Stage `yaml:"stages"`
	// Rollback holds the gates and notes of each way back.
	Rollback Rollback `yaml:"rollback,omitempty"`
	// Finalize holds the conditions for retiring the parked table.
	Finalize Finalize `yaml:"finalize,omitempty"`
	// Accept names the gates that accept an outcome the tool could not prove.
	Accept []string `yaml:"accept,omitempty"`
	// Ledger places the progress table.
	Ledger Ledger `yaml:"ledger,omitempty"`
	// Migrations configures `schema lint` and `schema change`.
	Migrations Migrations `yaml:"migrations,omitempty"`
	// Rehearsal gives `rehearse` its tables and rows.
	Rehearsal Rehearsal `yaml:"rehearsal,omitempty"`

	// Path is the file as the user named it.
	Path string `yaml:"-"`
}

// Tables names the tables of a cutover.
type Tables struct {
	// Live is the name that the application uses.
	Live string `yaml:"live"`
	// Successor is the empty table with the new layout.
	Successor string `yaml:"successor"`
	// Local holds the rows after the wrap. Default: <live>_local.
	Local string `yaml:"local,omitempty"`
	// Backup is the old table after the exchange. Default: <live>_pre_cutover_backup.
	Backup string `yaml:"backup,omitempty"`
	// RollbackBackup is the new table after a rollback. Default: <live>_post_rollback_backup.
	RollbackBackup string `yaml:"rollback_backup,omitempty"`
}

// Signature is one property in which the two tables differ.
type Signature struct {
	// Column compares this column's type. An empty Old or New means that the column is absent.
	Column string `yaml:"column,omitempty"`
	// Key compares a key instead: "sorting" or "partition".
	Key string `yaml:"key,omitempty"`
	// Old is the value in the old table.
	Old string `yaml:"old,omitempty"`
	// New is the value in the new table.
	New string `yaml:"new,omitempty"`

	At Position `yaml:"-"`
}

// Column explains one column that differs between the two tables.
type Column struct {
	// Forward computes the new column from an old row. Default: a cast.
	Forward string `yaml:"forward,omitempty"`
	// Back computes the old column from a new row. Default: a cast.
	Back string `yaml:"back,omitempty"`
	// Lossy allows values that do not survive forward and then back.
	Lossy bool `yaml:"lossy,omitempty"`
	// Old pins the type in the old table; "none" means absent.
	Old string `yaml:"old,omitempty"`
	// New pins the type in the new table; "none" means absent.
	New string `yaml:"new,omitempty"`
	// Reason says why the difference is intended.
	Reason string `yaml:"reason"`

	At Position `yaml:"-"`
}

// Difference allows one thing other than a column's type to differ.
type Difference struct {
	// In is what differs: sorting-key, partition-key, primary-key, engine, ttl,
	// storage-policy, split-versions, "index NAME", "projection NAME" or "expression COLUMN".
	In string `yaml:"in"`
	// Old pins the old table's definition; "none" means absent.
	Old string `yaml:"old,omitempty"`
	// New pins the new table's definition; "none" means absent.
	New string `yaml:"new,omitempty"`
	// Reason says why the difference is intended.
	Reason string `yaml:"reason"`

	At Position `yaml:"-"`
}

// Changes are hints at which rows changed.
type Changes struct {
	// Written lists time columns of which every write sets at least one to the server's clock.
	Written []string `yaml:"written,omitempty"`
	// Deleted is a table in which the application announces deletes.
	Deleted *Bridge `yaml:"deleted,omitempty"`
}

// Bridge is a table of announced deletes.
type Bridge struct {
	// Table is its name, in the plan's database.
	Table string `yaml:"table"`
	// Where picks this table's events.
	Where string `yaml:"where,omitempty"`
	// Time is the column that holds the time of the event.
	Time string `yaml:"time"`
	// Key maps columns of the live table to columns of the bridge.
	Key map[string]string `yaml:"key"`

	At Position `yaml:"-"`
}

// Pace bounds the load on the server.
type Pace struct {
	// Workers is how many chunks run at once on each shard. Default: 2.
	Workers int `yaml:"workers,omitempty"`
	// ChunkRows is the most rows in a chunk. Default: 20,000,000.
	ChunkRows uint64 `yaml:"chunk_rows,omitempty"`
	// ChunkBytes is the most uncompressed bytes in a chunk. Default: 8 GiB.
	ChunkBytes Size `yaml:"chunk_bytes,omitempty"`
	// BlockBytes is how much an insert gathers before it writes parts. Default: 256 MiB.
	BlockBytes Size `yaml:"block_bytes,omitempty"`
	// Memory caps each statement. Default: 4 GiB.
	Memory Size `yaml:"memory,omitempty"`
	// Pause is each worker's rest between chunks. Default: none.
	Pause time.Duration `yaml:"pause,omitempty"`
	// Parts limits the active parts in the fullest partition. Default: wait 300, abort 2000.
	Parts Limit `yaml:"parts,omitempty"`
	// Merges limits the merges running on the table being filled. Default: wait 32.
	Merges Limit `yaml:"merges,omitempty"`
	// Lag limits replication delay, in seconds. Default: wait 60, abort 1800.
	Lag Limit `yaml:"lag,omitempty"`
	// Disk limits how full the disks are, in percent. Default: wait 95, abort 98.
	Disk Limit `yaml:"disk,omitempty"`
	// Signals are the plan's own limits.
	Signals []Signal `yaml:"signals,omitempty"`
}

// Limit has two thresholds. Zero turns one off.
type Limit struct {
	// Wait pauses the work while the value is above it.
	Wait float64 `yaml:"wait,omitempty"`
	// Abort stops the run when the value is above it.
	Abort float64 `yaml:"abort,omitempty"`
}

// Signal is a query that returns one number, with its limits.
type Signal struct {
	// Name is shown as the reason for a pause.
	Name string `yaml:"name"`
	// SQL returns the number.
	SQL   Template `yaml:"sql"`
	Limit `yaml:",inline"`
}

// Gate is a statement that an operator confirms.
type Gate struct {
	// Ask is what the operator vouches for.
	Ask string `yaml:"ask"`
	// Expires is how long a confirmation holds. Default: until its stage is done.
	Expires time.Duration `yaml:"expires,omitempty"`
}

// Kind is what a stage does.
type Kind string

// The kinds of stage.
const (
	Copy     Kind = "copy"
	CatchUp  Kind = "catch-up"
	Verify   Kind = "verify"
	Exchange Kind = "exchange"
	Wrap     Kind = "wrap"
	SQL      Kind = "sql"
)

// Kinds lists every kind of stage, in the order in which they run. An sql stage has no fixed place.
var Kinds = []Kind{Copy, CatchUp, Verify, Exchange, Wrap, SQL}

// Step is what every stage and every way back may carry.
type Step struct {
	// Requires adds checks, or sets the parameter of a built-in one.
	Requires []Check `yaml:"requires,omitempty"`
	// Confirm names the gates.
	Confirm []string `yaml:"confirm,omitempty"`
	// Before is shown to the operator ahead of the step.
	Before []string `yaml:"before,omitempty"`
	// After is shown to the operator once the step is done.
	After []string `yaml:"after,omitempty"`
}

// Stage is one step of `apply`.
type Stage struct {
	// Name is what --until takes.
	Name string `yaml:"name"`
	// Uses is what the stage does.
	Uses Kind `yaml:"uses"`
	// SQL is the statements of an sql stage, or replaces the INSERT of a copy stage.
	SQL Template `yaml:"sql,omitempty"`
	// With holds the options of the stage's kind.
	With Options `yaml:"with,omitempty"`
	Step `yaml:",inline"`

	At Position `yaml:"-"`
}

// Options tune a stage. Each belongs to one kind.
type Options struct {
	// RepairBudget (verify) is the percentage of rows that may need repair. Default: 10.
	RepairBudget float64 `yaml:"repair_budget,omitempty"`
	// Mirror (exchange) copies inserts to the successor in the last seconds. Default: true.
	Mirror *bool `yaml:"mirror,omitempty"`
	// DrainTimeout (exchange) is how long to wait for inserts older than the mirror. Default: 1m.
	DrainTimeout time.Duration `yaml:"drain_timeout,omitempty"`
	// ShardingKey (wrap) is the Distributed table's sharding expression.
	ShardingKey string `yaml:"sharding_key,omitempty"`
}

// Check is a precondition. It is written as the name of a built-in check, as
// `free-disk: FACTOR`, or in full.
type Check struct {
	// Name is shown when the check fails.
	Name string `yaml:"name"`
	// SQL is a query. Without it the check is a built-in one.
	SQL Template `yaml:"sql,omitempty"`
	// Expect is the single value that the query must return.
	Expect string `yaml:"expect,omitempty"`
	// Audit reports the query's first row and never fails.
	Audit bool `yaml:"audit,omitempty"`
	// Fix tells the operator what to do about a failure.
	Fix string `yaml:"fix,omitempty"`

	// Factor is the parameter of free-disk.
	Factor float64  `yaml:"-"`
	At     Position `yaml:"-"`
}

// Template is SQL in text/template form. A plan gives it inline, or as the path
// of a file that ends in .sql or .tmpl, relative to the plan.
type Template struct {
	// Name is the path as written, or the place of inline SQL.
	Name string
	// Text is the template, with LF line ends. It is empty when the plan gives none.
	Text string
}

// Rollback holds the ways back.
type Rollback struct {
	// A empties the successor before the exchange.
	A Step `yaml:"A,omitempty"`
	// B restores the old table after the exchange.
	B Step `yaml:"B,omitempty"`
	// C restores the old table after the wrap.
	C Step `yaml:"C,omitempty"`
	// Unwrap undoes only the wrap.
	Unwrap Step `yaml:"unwrap,omitempty"`
	// DiscardWrites names the further gates of --discard-writes.
	DiscardWrites []string `yaml:"discard_writes,omitempty"`
	// Repair is the follow-up that is owed after B or C.
	Repair *Repair `yaml:"repair,omitempty"`
}

// Repair rewrites values in the restored table, in rows written within a window
// that the operator gives.
type Repair struct {
	// Window lists time columns. A row is in the window if any of them is.
	Window []string `yaml:"window"`
	// Set lists the rewrites.
	Set  []Rewrite `yaml:"set"`
	Step `yaml:",inline"`
}

// Rewrite sets one column where a condition holds. It is done when the condition holds for no row.
type Rewrite struct {
	// Column is the column to set.
	Column string `yaml:"column"`
	// To is its new value, in SQL.
	To string `yaml:"to"`
	// Where picks the rows, in SQL.
	Where string `yaml:"where"`
}

// Finalize holds the conditions for retiring the parked table.
type Finalize struct {
	// Soak is how long the parked table is kept.
	Soak time.Duration `yaml:"soak,omitempty"`
	// Early names the further gates that are needed during the soak.
	Early []string `yaml:"early,omitempty"`
	// Contested names the further gates that are needed when keys are contested.
	Contested []string `yaml:"contested,omitempty"`
	Step      `yaml:",inline"`
}

// Ledger places the progress table.
type Ledger struct {
	// Table is its name, in the plan's database. Default: orchestrate_ledger.
	Table string `yaml:"table,omitempty"`
	// KeeperPath is the Keeper folder for the tool's replicated tables. Default: /clickhouse/orchestrate.
	KeeperPath string `yaml:"keeper_path,omitempty"`
}

// Migrations describes a Liquibase changelog.
type Migrations struct {
	// Baseline is the last migration that the lint leaves alone.
	Baseline string `yaml:"baseline,omitempty"`
	// Database is how changesets spell the database. Default: the plan's database.
	Database string `yaml:"database,omitempty"`
	// Author is the author of generated changesets. Default: orchestrate.
	Author string `yaml:"author,omitempty"`
}

// Rehearsal gives `rehearse` its tables and rows.
type Rehearsal struct {
	// Schema holds the CREATE TABLE statements.
	Schema Template `yaml:"schema,omitempty"`
	// Rows is a SELECT that makes realistic values. Columns that it omits are generated from their types.
	Rows Template `yaml:"rows,omitempty"`
}
