// Package catalog reads what the server says about tables, on every node.
package catalog

import (
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/sqltext"
)

// Column is a row of system.columns.
type Column struct {
	Name, Type string
	// Kind is "", DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL.
	Kind       string
	Expression string
}

// Stored reports whether an INSERT gives the column a value that is kept.
func (c Column) Stored() bool { return c.Kind == "" || c.Kind == "DEFAULT" }

// Derived reports whether the table computes the column itself.
func (c Column) Derived() bool { return c.Kind == "MATERIALIZED" || c.Kind == "ALIAS" }

// Definition is a named part of a table: an index, a projection, a constraint or a setting.
type Definition struct{ Name, SQL string }

// Facts are a table's row in system.tables.
type Facts struct {
	Database, Name, UUID string
	Engine, EngineFull   string
	Create               string
	PartitionKey         string
	SortingKey           string
	PrimaryKey           string
	StoragePolicy        string
	// Views are the materialized views that read from the table.
	Views []string
	// Rows counts deleted and superseded rows too.
	Rows, DiskBytes, RawBytes uint64
}

// Table is one table on one node.
type Table struct {
	Facts
	Columns []Column
}

// SQL is the table's quoted full name.
func (t *Table) SQL() string { return sqltext.Table(t.Database, t.Name) }

// Column finds a column by name.
func (t *Table) Column(name string) (Column, bool) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i], true
	}
	return Column{}, false
}

// Family is the engine without its Replicated or Shared prefix.
func (t *Table) Family() string {
	return strings.TrimPrefix(strings.TrimPrefix(t.Engine, "Replicated"), "Shared")
}

// Replicated reports whether other nodes write to the table too.
func (t *Table) Replicated() bool { return t.Engine != t.Family() }

// Distributed reports whether the table only forwards to another.
func (t *Table) Distributed() bool { return t.Engine == "Distributed" }

// engine splits the engine's text into its own arguments and the clauses after them.
func (t *Table) engine() (args []string, clauses string) {
	c := sqltext.Cursor{SQL: t.EngineFull, Tokens: sqltext.Tokens(t.EngineFull)}
	_, args = c.Engine()
	return args, t.EngineFull[c.Peek(0).Start:]
}

// Arguments are the engine's arguments, less those for replication.
func (t *Table) Arguments() []string {
	args, _ := t.engine()
	return args
}

// Versioning names a ReplacingMergeTree's version and tombstone columns. Either may be empty.
func (t *Table) Versioning() (version, tombstone string) {
	if t.Family() != "ReplacingMergeTree" {
		return "", ""
	}
	args := append(t.Arguments(), "", "")
	version, _ = sqltext.Name(args[0])
	tombstone, _ = sqltext.Name(args[1])
	return version, tombstone
}

// clauses splits what follows the engine into the keys, the TTL and the settings.
func (t *Table) clauses() (keys, ttl, settings string) {
	_, rest := t.engine()
	rest, settings = cutClause(rest, "SETTINGS")
	keys, ttl = cutClause(rest, "TTL")
	return keys, ttl, settings
}

// cutClause splits at a keyword as the server spells it, so that a column named ttl is not taken for one.
func cutClause(sql, keyword string) (before, after string) {
	for _, t := range sqltext.Tokens(sql) {
		if t.Depth == 0 && t.Text == keyword {
			return strings.TrimSpace(sql[:t.Start]), strings.TrimSpace(sql[t.End:])
		}
	}
	return strings.TrimSpace(sql), ""
}

// TTL is the table's TTL clause, without the keyword.
func (t *Table) TTL() string {
	_, ttl, _ := t.clauses()
	return ttl
}

// Settings are those that the table sets itself.
func (t *Table) Settings() []Definition {
	_, _, list := t.clauses()
	var settings []Definition
	for _, s := range sqltext.Split(list) {
		name, value, _ := sqltext.Cut(s, "=")
		settings = append(settings, Definition{name, value})
	}
	return settings
}

// Setting is the SQL value of a setting, or "" if the table leaves it to the server.
func (t *Table) Setting(name string) string {
	for _, s := range t.Settings() {
		if s.Name == name {
			return s.SQL
		}
	}
	return ""
}

// LocalEngine is an engine clause for an unreplicated table that can trade parts
// with this one. It has no TTL and no Keeper path.
func (t *Table) LocalEngine(overrides ...Definition) string {
	keys, _, _ := t.clauses()
	var settings []string
	for _, s := range slices.Concat(overrides, t.Settings()) {
		if !slices.ContainsFunc(settings, func(have string) bool { return strings.HasPrefix(have, s.Name+" =") }) {
			settings = append(settings, s.Name+" = "+s.SQL)
		}
	}
	return fmt.Sprintf("%s(%s) %s SETTINGS %s", t.Family(), strings.Join(t.Arguments(), ", "), keys, strings.Join(settings, ", "))
}

// elements are the items between the brackets of the CREATE statement.
func (t *Table) elements() []string {
	_, inside, _ := sqltext.Call(t.Create)
	return sqltext.Split(inside)
}

// Definitions lists the table's elements of one kind: INDEX, PROJECTION or CONSTRAINT.
func (t *Table) Definitions(kind string) []Definition {
	var found []Definition
	for _, element := range t.elements() {
		if tokens := sqltext.Tokens(element); len(tokens) > 2 && tokens[0].Is(kind) {
			found = append(found, Definition{tokens[1].Value(), element[tokens[2].Start:]})
		}
	}
	return found
}

// ExpiringColumns lists the columns that have a TTL of their own.
func (t *Table) ExpiringColumns() []string {
	var names []string
	for _, element := range t.elements() {
		if _, ttl := cutClause(element, "TTL"); ttl != "" {
			names = append(names, sqltext.Tokens(element)[0].Value())
		}
	}
	return names
}

// Shape changes whenever DDL changes the table, other than in its name and settings.
func (t *Table) Shape() string {
	keys, ttl, _ := t.clauses()
	return strings.Join(append(t.elements(), t.UUID, t.Engine, keys, ttl), "\n")
}
