package check

import (
	"context"
	"fmt"
	"slices"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/sqltext"
)

// bothTables reads the rows that a system table has for the old and the new table, on every node.
func bothTables[T any](ctx context.Context, in *inspection, columns, table, where string) ([]T, error) {
	return ch.Gather[T](ctx, in.Cluster, fmt.Sprintf("SELECT %s, table, %s FROM %s WHERE database = %s AND table IN (%s) AND %s",
		ch.NodeID, columns, in.Cluster.All(table), sqltext.String(in.Cluster.Database), sqltext.Strings([]string{in.Old, in.New}), where))
}

func (in *inspection) replicated() bool {
	return slices.ContainsFunc([]*catalog.Table{in.old, in.next}, func(t *catalog.Table) bool { return t != nil && t.Replicated() })
}

// replica is a row of system.replicas.
type replica struct {
	Node, Table, Path string
	ReadOnly          bool
	Total, Active     int64
}

const replicaColumns = "zookeeper_path, toBool(is_readonly OR is_session_expired), toInt64(total_replicas), toInt64(active_replicas)"

func (in *inspection) cluster(ctx context.Context, v *verdict) (err error) {
	var replicas []replica
	if in.replicated() {
		replicas, err = bothTables[replica](ctx, in, replicaColumns, "system.replicas", "1")
	}
	in.judgeCluster(v, replicas)
	return err
}

func (in *inspection) judgeCluster(v *verdict, replicas []replica) {
	perShard, listed := map[int]int64{}, int64(1)
	for _, m := range in.Cluster.Members {
		perShard[m.Shard]++
		listed = max(listed, perShard[m.Shard])
	}
	for _, node := range in.Nodes {
		for _, name := range []string{in.Old, in.New} {
			switch t := node.Tables[name]; {
			case name == "":
			case t == nil && in.back():
				v.fail("%s is missing%s. If the cluster gained nodes since the exchange, the backup does not cover them: "+
					"move their rows back and remove them from the cluster first", name, in.on(node.ID))
			case t == nil:
				v.fail("%s is missing%s. Create it on every node", name, in.on(node.ID))
			case listed > 1 && !t.Replicated():
				v.fail("%s is not replicated, and cluster %s has %d replicas in a shard, of which only one would be copied. "+
					"Use a Replicated engine, or name a cluster in which each node is a shard", name, in.Cluster.Name, listed)
			}
		}
	}
	for _, r := range replicas {
		switch {
		case r.ReadOnly:
			v.fail("%s is read-only%s. Restore its connection to Keeper; see system.replicas", r.Table, in.on(r.Node))
		case r.Total > listed:
			v.fail("%s has %d replicas and the plan's cluster reaches %d, so the others would not be swapped. "+
				"Set `cluster` in %s to one that lists them all", r.Table, r.Total, listed, in.Plan.Path)
		case r.Active < r.Total:
			v.fail("%d of the %d replicas of %s are active. Bring the others back, or drop them with SYSTEM DROP REPLICA", r.Active, r.Total, r.Table)
		}
		if r.Table == in.New && slices.ContainsFunc(replicas, func(o replica) bool { return o.Table == in.Old && o.Path == r.Path }) {
			v.fail("%s and %s share the Keeper path %s, so they are one table. Create the successor with a path of its own", in.Old, in.New, r.Path)
		}
	}
}
