package check

import (
	"context"
	"fmt"
	"slices"

	"orchestrate/pkg/ch"
)

// oldestServer is the first long-term release with all of the statements and grants in use.
var oldestServer = []int{25, 8}

func supported(version string) bool {
	var year, month int
	_, _ = fmt.Sscanf(version, "%d.%d", &year, &month) // what cannot be read stays 0, and is refused
	return slices.Compare([]int{year, month}, oldestServer) >= 0
}

func (in *inspection) serverVersion(ctx context.Context, v *verdict) error {
	servers, err := ch.Gather[struct{ Node, Version string }](ctx, in.Cluster, "SELECT "+ch.NodeID+", version() FROM "+in.Cluster.All("system.one"))
	for _, s := range servers {
		if !supported(s.Version) {
			v.fail("ClickHouse %s runs%s, and %d.%d or later is needed. Upgrade it", s.Version, in.on(s.Node), oldestServer[0], oldestServer[1])
		}
	}
	return err
}

func (in *inspection) databaseEngine(_ context.Context, v *verdict) error {
	if c := in.Cluster; !slices.Contains([]string{"Atomic", "Replicated", "Shared"}, c.Engine) {
		v.fail("database %s has the engine %s, which cannot exchange tables. Move the tables to an Atomic database", c.Database, c.Engine)
	}
	return nil
}
