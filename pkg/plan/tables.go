package plan

import (
	"slices"
	"strings"
)

// Absent is how a pin says that a table lacks something.
const Absent = "none"

// Undecided starts each text that a person has yet to write. The loader refuses it.
const Undecided = "TODO"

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

// Role is a table's name with its key under `tables`.
type Role struct{ Key, Name string }

// Roles lists the tables.
func (t Tables) Roles() []Role {
	return []Role{
		{"live", t.Live}, {"successor", t.Successor}, {"local", t.Local},
		{"backup", t.Backup}, {"rollback_backup", t.RollbackBackup},
	}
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

func (l *loader) tables(p *Plan, root node) {
	owner := map[string]string{}
	claim := func(role, name string, at Position) {
		if first, taken := owner[name]; taken {
			l.add(at, "give each table a name of its own", "%s and %s are both %q", first, role, name)
		}
		owner[name] = role
	}
	if p.Ledger.Table == "" || !strings.HasPrefix(p.Ledger.KeeperPath, "/") {
		l.add(root.get("ledger").at, "leave a field out for its default", "the ledger needs a table, and a keeper_path that starts with /")
	}
	claim("ledger.table", p.Ledger.Table, root.get("ledger").at)
	for _, t := range p.Tables.Roles() {
		claim("tables."+t.Key, t.Name, root.get("tables").get(t.Key).at)
	}
	if bridge := p.Changes.Deleted; bridge != nil {
		claim("changes.deleted.table", bridge.Table, bridge.At)
	}
}

func (l *loader) signature(s *Signature) {
	keys := []string{"sorting", "partition"}
	switch {
	case s == nil:
	case (s.Column == "") == (s.Key == ""):
		l.add(s.At, "give one of them", "signature needs either column or key")
	case s.Key != "" && !slices.Contains(keys, s.Key):
		l.add(s.At, suggest(s.Key, keys), "signature has the unknown key %.80q", s.Key)
	case Normalize(s.Old) == Normalize(s.New):
		l.add(s.At, "pick something in which the two tables differ", "signature has the same old and new value")
	}
}

// What a Difference can be in: the table as a whole, or one named part of it.
var (
	tableAspects = []string{"sorting-key", "partition-key", "primary-key", "engine", "ttl", "storage-policy", "split-versions"}
	namedAspects = []string{"index", "projection", "expression"}
)

func (l *loader) differences(p *Plan, root node) {
	seen := map[string]bool{}
	for _, d := range p.Differences {
		aspect, name, _ := strings.Cut(d.In, " ")
		switch {
		case seen[d.In]:
			l.add(d.At, "keep one entry", "the difference in %q is listed twice", d.In)
		case slices.Contains(namedAspects, aspect) && name == "":
			l.add(d.At, "write `in: "+aspect+" NAME`", "the difference does not say which %s", aspect)
		case !slices.Contains(namedAspects, aspect) && !slices.Contains(tableAspects, d.In):
			l.add(d.At, suggest(aspect, slices.Concat(tableAspects, namedAspects)), "tables cannot differ in %.80q", d.In)
		}
		seen[d.In] = true
	}
	for _, entry := range slices.Concat(root.get("columns").children, root.get("differences").children) {
		for _, key := range []string{"forward", "back", "reason"} {
			if field := entry.get(key); strings.HasPrefix(strings.TrimSpace(field.text), Undecided) {
				l.add(field.at, "decide, and write the answer in its place", "%s is still open: %.200q", key, field.text)
			}
		}
	}
}
