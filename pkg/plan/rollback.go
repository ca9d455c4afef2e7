package plan

import "time"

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
