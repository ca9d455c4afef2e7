package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// Node holds those of the tables asked for that exist on one node.
type Node struct {
	ID     string
	Tables map[string]*Table
}

// Nodes is every node of the cluster, sorted by id.
type Nodes []Node

// Of is the node behind a connection.
func (n Nodes) Of(conn *ch.Conn) Node {
	return n[max(0, slices.IndexFunc(n, func(node Node) bool { return node.ID == conn.Node }))]
}

// system.one is read too, so that a node with none of the tables still shows up.
const (
	tablesQuery = `SELECT %[1]s, database, name, toString(uuid), engine, engine_full, create_table_query,
    partition_key, sorting_key, primary_key, storage_policy, dependencies_table,
    ifNull(total_rows, 0), ifNull(total_bytes, 0), ifNull(total_bytes_uncompressed, 0)
FROM %[2]s WHERE database = %[3]s AND name IN (%[4]s) OR database = 'system' AND name = 'one'`
	columnsQuery = `SELECT %[1]s, table, name, type, default_kind, default_expression
FROM %[2]s WHERE database = %[3]s AND table IN (%[4]s) ORDER BY position`
)

// Read describes the named tables on every node.
func Read(ctx context.Context, c *ch.Cluster, names ...string) (Nodes, error) {
	database, list := sqltext.String(c.Database), sqltext.Strings(names)
	tables, err := ch.Gather[struct {
		Node  string
		Facts Facts
	}](ctx, c, fmt.Sprintf(tablesQuery, ch.NodeID, c.All("system.tables"), database, list))
	if err != nil {
		return nil, err
	}
	columns, err := ch.Gather[struct {
		Node, Table string
		Column      Column
	}](ctx, c, fmt.Sprintf(columnsQuery, ch.NodeID, c.All("system.columns"), database, list))
	if err != nil {
		return nil, err
	}
	byNode, answers := map[string]map[string]*Table{}, map[string]int{}
	for _, row := range tables {
		if byNode[row.Node] == nil {
			byNode[row.Node] = map[string]*Table{}
		}
		if row.Facts.Database == c.Database {
			byNode[row.Node][row.Facts.Name] = &Table{Facts: row.Facts}
		} else if answers[row.Node]++; answers[row.Node] > 1 {
			return nil, fault.Refused.Errorf("two nodes call themselves %s, so their tables cannot be told apart. "+
				"Give each a host name of its own, and list each once in the cluster", row.Node)
		}
	}
	for _, row := range columns {
		if t := byNode[row.Node][row.Table]; t != nil {
			t.Columns = append(t.Columns, row.Column)
		}
	}
	var nodes Nodes
	for _, id := range slices.Sorted(maps.Keys(byNode)) {
		nodes = append(nodes, Node{id, byNode[id]})
	}
	return nodes, nil
}
