// Package plan loads and validates plan files. A plan holds all that is
// particular to one table; it needs no server.
package plan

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

// Template is SQL in text/template form. A plan gives it inline, or as the path
// of a file that ends in .sql or .tmpl, relative to the plan.
type Template struct {
	// Name is the path as written, or the place of inline SQL.
	Name string
	// Text is the template, with LF line ends. It is empty when the plan gives none.
	Text string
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
