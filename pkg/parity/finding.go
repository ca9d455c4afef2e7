// Package parity compares the schemas of the old and the new table with each
// other, and with what the plan says about their differences.
package parity

import (
	"cmp"
	"fmt"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// Code names a rule. Codes never change, so scripts may match them.
type Code string

// The rules.
const (
	ColumnMissing     Code = "column-missing"
	ColumnAdded       Code = "column-added"
	ColumnType        Code = "column-type"
	ColumnKind        Code = "column-kind"
	Expression        Code = "expression"
	IndexMissing      Code = "index-missing"
	IndexTuning       Code = "index-tuning"
	ProjectionMissing Code = "projection-missing"
	DedupKey          Code = "dedup-key"
	TTL               Code = "ttl"
	StoragePolicy     Code = "storage-policy"
	CopyColumns       Code = "copy-columns"
	WrongPin          Code = "wrong-pin"
	StaleEntry        Code = "stale-entry"
	TableMissing      Code = "table-missing"
	NodeDrift         Code = "node-drift"
	WrapperColumn     Code = "wrapper-column"
	WrapperUnreadable Code = "wrapper-unreadable"
)

// Finding is one difference that the plan does not account for.
type Finding struct {
	Code Code `json:"code"`
	// Subject is the column, index, table or plan entry concerned.
	Subject string `json:"subject"`
	Seen    string `json:"seen"`
	Fix     string `json:"fix"`
	// Harmless is set where a cutover would lose nothing by it, so that only `schema check` reports it.
	Harmless bool `json:"harmless,omitempty"`
	// Nodes are those on which it was seen, unless that is all of them.
	Nodes []string `json:"nodes,omitempty"`
}

// String is one line that is safe to print on a terminal.
func (f Finding) String() string {
	where := ""
	if len(f.Nodes) > 0 {
		where = fmt.Sprintf(" on %v", f.Nodes)
	}
	return sqltext.Printable(f.Seen + where + ". " + f.Fix)
}

type findings []Finding

func (fs *findings) add(code Code, subject, fix, seen string, args ...any) {
	*fs = append(*fs, Finding{
		Code: code, Subject: subject, Seen: fmt.Sprintf(seen, args...), Fix: fix,
		Harmless: code == ColumnAdded || code == IndexTuning,
	})
}

// shown is a definition as a plan pins it, and as a finding spells it.
func shown(definition string) string { return cmp.Or(definition, plan.Absent) }
