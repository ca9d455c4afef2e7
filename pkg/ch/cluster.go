package ch

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// Routing is how DDL reaches every node.
type Routing string

// The ways in which DDL is routed.
const (
	// Direct sends it to each shard's only node.
	Direct Routing = "direct"
	// OnCluster sends it once, through the distributed DDL queue.
	OnCluster Routing = "on-cluster"
	// ByDatabase sends it once; a Replicated or Shared database spreads it, and refuses ON CLUSTER.
	ByDatabase Routing = "by-database"
)

// Member is a row of system.clusters.
type Member struct {
	Shard int // counted from 0
	Host  string
	Port  uint16
	Local bool
}

// Cluster is every node that holds the tables.
type Cluster struct {
	// Shards has one connection for each shard, in the cluster's order.
	Shards []*Conn
	// Database holds the tables, and Engine is its engine.
	Database, Engine string
	// Name has its macros expanded. It is empty if the tables are on one node that is in no cluster of the plan's.
	Name    string
	Members []Member
	Routing Routing
}

// Connect dials one address for each shard and works out how DDL reaches the other nodes.
// An empty database means the DSN's.
func Connect(ctx context.Context, dsns []string, database, cluster string, opts Options) (_ *Cluster, err error) {
	c := &Cluster{Database: database}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	for _, dsn := range dsns {
		conn, err := Dial(ctx, dsn, opts)
		if err != nil {
			return nil, err
		}
		c.Shards = append(c.Shards, conn)
	}
	if len(c.Shards) == 0 {
		return nil, fault.Usage.Errorf("no server given. Pass --dsn or --host, or set CLICKHOUSE_DSN")
	}
	if c.Database == "" {
		c.Database = c.First().Database
	}
	if c.Database == "" {
		return nil, fault.Usage.Errorf("no database given. Pass --database, or name it in the plan or the DSN")
	}
	if c.Engine, err = One[string](ctx, c.First(), "SELECT engine FROM system.databases WHERE name = "+sqltext.String(c.Database)); err != nil {
		return nil, err
	}
	if c.Engine == "" {
		return nil, fault.Refused.Errorf("database %s does not exist on %s, or this user may not see it. Pass --database", sqltext.Ident(c.Database), c.First().Node)
	}
	if err := c.discover(ctx, cluster); err != nil {
		return nil, err
	}
	return c, nil
}

// Close ends all connections.
func (c *Cluster) Close() {
	for _, conn := range c.Shards {
		conn.Close()
	}
}

// First is the connection that carries the ledger and cluster-wide statements.
func (c *Cluster) First() *Conn { return c.Shards[0] }

// Table quotes the name of a table in the database.
func (c *Cluster) Table(name string) string { return sqltext.Table(c.Database, name) }

// Gateways are the connections that together reach every node once.
func (c *Cluster) Gateways() []*Conn {
	if c.Routing == Direct {
		return c.Shards
	}
	return c.Shards[:1]
}

// On is the ON CLUSTER clause, with a leading space, or nothing.
func (c *Cluster) On() string {
	if c.Routing == OnCluster {
		return " ON CLUSTER " + sqltext.String(c.Name)
	}
	return ""
}

// System writes a SYSTEM statement for DDL to send. No database spreads one, so
// it takes ON CLUSTER also where other statements do not.
func (c *Cluster) System(action, object string) string {
	if c.Routing != Direct {
		action += " ON CLUSTER " + sqltext.String(c.Name)
	}
	return strings.TrimSpace("SYSTEM " + action + " " + object)
}

// All reads a table on every node behind a gateway.
func (c *Cluster) All(table string) string {
	if c.Routing == Direct {
		return table
	}
	return fmt.Sprintf("clusterAllReplicas(%s, %s)", sqltext.String(c.Name), table)
}

// DDL sends a statement, which must carry On, to every node.
func (c *Cluster) DDL(ctx context.Context, statement string, settings ...Setting) error {
	for _, conn := range c.Gateways() {
		if err := conn.Exec(ctx, statement, settings...); err != nil {
			return Queued(err)
		}
	}
	return nil
}

// EachShard runs f for all shards side by side.
func (c *Cluster) EachShard(ctx context.Context, f func(context.Context, *Conn) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, conn := range c.Shards {
		group.Go(func() error { return f(ctx, conn) })
	}
	return group.Wait()
}

// Gather runs a query that reads through All, and joins the rows of all nodes.
func Gather[T any](ctx context.Context, c *Cluster, query string) ([]T, error) {
	var all []T
	for _, conn := range c.Gateways() {
		rows, err := Select[T](ctx, conn, query)
		if Code(err) == NodeDown {
			return nil, fault.Unknown.Errorf("a node of cluster %s does not answer, so the state is unknown. Bring it back and run the command again: %w",
				sqltext.String(c.Name), err)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// ReplicatedEngine is the engine for a table of the tool's own that a shard's replicas must share.
func (c *Cluster) ReplicatedEngine(keeperPath string) string {
	switch c.Routing {
	case OnCluster:
		// Shards must not see each other's rows, and often give their replicas the same names.
		if shardCount(c.Members) > 1 && !strings.Contains(keeperPath, "{shard}") {
			keeperPath += "/{shard}"
		}
		return fmt.Sprintf("ReplicatedMergeTree(%s, '{replica}')", sqltext.String(keeperPath))
	case ByDatabase:
		return "ReplicatedMergeTree"
	}
	return "MergeTree"
}

// Sync waits until this replica has the parts that the others had when it was called, and
// lists their mutations. It does not wait for those to finish.
func (c *Conn) Sync(ctx context.Context, table string) error {
	return c.Unfenced(ctx, "SYSTEM SYNC REPLICA "+table+" LIGHTWEIGHT")
}
