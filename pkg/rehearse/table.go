package rehearse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"orchestrate/pkg/sqltext"
)

type column struct {
	Name       string `ch:"name"`
	Type       string `ch:"type"`
	Kind       string `ch:"default_kind"`
	Expression string `ch:"default_expression"`
}

func (c column) writable() bool { return c.Kind == "" || c.Kind == "DEFAULT" }

// table is what the server says of a table, before any cutover.
type table struct {
	uuid, engine, sortingKey, partitionKey string
	columns                                []column
	views                                  []string
}

func describe(ctx context.Context, conn driver.Conn, name string) (table, error) {
	var t table
	err := conn.Select(ctx, &t.columns, "SELECT name, type, default_kind, default_expression FROM system.columns "+
		"WHERE database = currentDatabase() AND table = "+sqltext.String(name)+" ORDER BY position")
	if err != nil {
		return t, err
	}
	if len(t.columns) == 0 {
		return t, fmt.Errorf("the rehearsal's schema has no table %q: add its CREATE TABLE", name)
	}
	err = conn.QueryRow(ctx, aboutTable("toString(uuid), engine_full, sorting_key, partition_key, dependencies_table", name)).
		Scan(&t.uuid, &t.engine, &t.sortingKey, &t.partitionKey, &t.views)
	return t, err
}

func aboutTable(what, name string) string {
	return "SELECT " + what + " FROM system.tables WHERE database = currentDatabase() AND name = " + sqltext.String(name)
}

func (t table) column(name string) (column, bool) {
	i := slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
	if i < 0 {
		return column{}, false
	}
	return t.columns[i], true
}

// writable lists the columns that an INSERT may name.
func (t table) writable() []column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool { return !c.writable() })
}

// inputs lists the writable columns on which an expression depends.
func (t table) inputs(expr string) []string {
	var names []string
	for _, name := range sqltext.Names(expr) {
		found := []string{name}
		if c, ok := t.column(name); !ok {
			continue
		} else if !c.writable() {
			found = t.inputs(c.Expression)
		}
		for _, name := range found {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// merging is how a table's engine treats rows of one key.
type merging struct {
	family, version, tombstone string
}

func (t table) merging() merging {
	tokens := sqltext.Tokens(t.engine)
	m := merging{family: strings.TrimPrefix(strings.TrimPrefix(tokens[0].Text, "Replicated"), "Shared")}
	if len(tokens) > 1 && tokens[1].Is("(") {
		_, args, _ := sqltext.Call(t.engine)
		names := append(sqltext.Names(args), "", "")
		m.version, m.tombstone = names[0], names[1]
	}
	return m
}

// expiries lists the expressions of the TTL rules that delete rows.
func (t table) expiries() []string {
	_, rules, _ := sqltext.Cut(t.engine, "TTL")
	rules, _, _ = sqltext.Cut(rules, "SETTINGS")
	var list []string
	for _, rule := range sqltext.Split(rules) {
		_, _, moves := sqltext.Cut(rule, "TO")
		_, _, recompresses := sqltext.Cut(rule, "RECOMPRESS")
		if !moves && !recompresses {
			rule, _, _ = sqltext.Cut(rule, "WHERE")
			list = append(list, rule)
		}
	}
	return list
}

// project selects an expression for each writable column from a relation that has _n and _rev, and
// adds the derived columns. The values pass through neutral names, so none can shadow its own input.
func (t table) project(from string, value func(column) string) string {
	inner, outer := []string{"_n", "_rev"}, []string{"_n", "_rev"}
	for i, c := range t.columns {
		switch {
		case c.writable():
			inner = append(inner, fmt.Sprintf("%s AS _c%d", value(c), i))
			outer = append(outer, fmt.Sprintf("_c%d AS %s", i, sqltext.Ident(c.Name)))
		case c.Expression != "":
			outer = append(outer, cast(c.Expression, c.Type)+" AS "+sqltext.Ident(c.Name))
		}
	}
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s FROM %s))", commas(outer), commas(inner), from)
}

func commas(list []string) string { return strings.Join(list, ", ") }

func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, v := range list {
		out[i] = f(v)
	}
	return out
}

func quoted(c column) string { return sqltext.Ident(c.Name) }
