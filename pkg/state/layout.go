package state

import (
	"slices"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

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
		return sqltext.SameKey(Signed(t, signature), want)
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
