package scaffold

import (
	"context"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
)

// clustersQuery lists the clusters that this node belongs to, and whether each has replicas and is the {cluster} macro.
const clustersQuery = `SELECT cluster, toBool(max(replica_num) > 1), toBool(cluster IN (SELECT substitution FROM system.macros WHERE macro = 'cluster'))
FROM system.clusters GROUP BY cluster HAVING max(is_local) ORDER BY cluster`

// cluster prefers the macro, with which one plan serves every install. A guess between several would
// send DDL to the wrong nodes, so it returns those as candidates.
func cluster(ctx context.Context, c *ch.Cluster, old *catalog.Table) (name, candidates string, err error) {
	clusters, err := ch.Select[struct {
		Name            string
		Replicas, Macro bool
	}](ctx, c.First(), clustersQuery)
	if err != nil {
		return "", "", err
	}
	var fitting []string
	for _, found := range clusters {
		if found.Macro && (c.Name == "" || c.Name == found.Name) {
			return "{cluster}", "", nil
		}
		if found.Replicas {
			fitting = append(fitting, found.Name)
		}
	}
	switch {
	case c.Name != "" || !old.Replicated() || len(fitting) == 0:
		return c.Name, "", nil
	case len(fitting) == 1:
		return fitting[0], "", nil
	}
	return "", strings.Join(fitting, ", "), nil
}
