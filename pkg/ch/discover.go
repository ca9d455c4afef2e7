package ch

import (
	"context"
	"slices"
	"strings"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// route picks the routing for a database engine and the cluster's members.
func route(engine string, members []Member) (Routing, error) {
	shards := shardCount(members)
	switch {
	case engine != "Replicated" && engine != "Shared" && len(members) > shards:
		return OnCluster, nil
	case engine != "Replicated" && engine != "Shared":
		return Direct, nil
	case shards == 0:
		return "", fault.Refused.Errorf("the nodes of this %s database are unknown. Set the plan's cluster to one in system.clusters that lists them all", engine)
	case shards > 1:
		return "", fault.Refused.Errorf("a %s database with %d shards is not supported: it repeats on every shard the deletes and attached parts "+
			"that are meant for one. Move the tables to an Atomic database", engine, shards)
	}
	return ByDatabase, nil
}

func shardCount(members []Member) (n int) {
	for _, m := range members {
		n = max(n, m.Shard+1)
	}
	return n
}

func members(ctx context.Context, conn *Conn, cluster string) ([]Member, error) {
	return Select[Member](ctx, conn, "SELECT toInt64(shard_num) - 1, host_name, port, toBool(is_local) FROM system.clusters WHERE cluster = "+
		sqltext.String(cluster)+" ORDER BY shard_num, replica_num")
}

// discover finds the cluster's members and routing, and puts the connections in shard order.
func (c *Cluster) discover(ctx context.Context, name string) (err error) {
	if strings.Contains(name, "{") {
		err = Each(ctx, c.First(), "SELECT macro, substitution FROM system.macros", func(m struct{ Macro, Value string }) error {
			name = strings.ReplaceAll(name, "{"+m.Macro+"}", m.Value)
			return nil
		})
		if err != nil {
			return err
		}
	}
	// A Replicated database is a cluster of its own, and ClickHouse Cloud calls its cluster "default".
	for _, candidate := range []string{name, map[string]string{"Replicated": c.Database, "Shared": "default"}[c.Engine]} {
		if candidate == "" || c.Name != "" {
			continue
		}
		if c.Members, err = members(ctx, c.First(), candidate); err != nil {
			return err
		}
		if len(c.Members) > 0 {
			c.Name = candidate
		}
	}
	if c.Routing, err = route(c.Engine, c.Members); err != nil {
		return err
	}
	if c.Name == "" && len(c.Shards) > 1 {
		return fault.Refused.Errorf("%d addresses were given, and the plan names no cluster that the server knows. Set `cluster` in the plan, or pass one --dsn", len(c.Shards))
	}
	return c.seat(ctx)
}

// seat asks each node which shard it is.
func (c *Cluster) seat(ctx context.Context) error {
	for i, conn := range c.Shards {
		list, err := c.Members, error(nil)
		if i > 0 {
			if list, err = members(ctx, conn, c.Name); err != nil {
				return err
			}
		}
		if at := slices.IndexFunc(list, func(m Member) bool { return m.Local }); at >= 0 {
			conn.Shard = list[at].Shard
		} else if len(c.Members) > 1 {
			return fault.Refused.Errorf("%s is no member of cluster %s. Connect to one, or correct the plan's cluster", conn.Node, sqltext.String(c.Name))
		}
	}
	slices.SortFunc(c.Shards, func(a, b *Conn) int { return a.Shard - b.Shard })
	shards := max(shardCount(c.Members), 1)
	for i, conn := range c.Shards {
		if conn.Shard != i || len(c.Shards) != shards {
			return fault.Refused.Errorf("cluster %s has %d shard(s), and the addresses given do not reach each exactly once. Pass one --dsn for each shard",
				sqltext.String(c.Name), shards)
		}
	}
	return nil
}
