package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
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

func (in *inspection) engine(_ context.Context, v *verdict) error {
	_, err := in.mapping()
	if fault.Of(err) != fault.Refused || ch.Code(err) != 0 {
		return err
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		v.fail("%s", line)
	}
	return nil
}

func (in *inspection) schemaParity(ctx context.Context, v *verdict) error {
	found, err := parity.Judge(ctx, in.Cluster.First(), in.Plan, in.old, in.next)
	for _, node := range in.Nodes {
		for _, t := range []*catalog.Table{in.old, in.next} {
			for _, f := range parity.Drift(in.Cluster.First().Node, t, node.Tables[t.Name]) {
				f.Nodes = []string{node.ID}
				found = append(found, f)
			}
		}
	}
	for _, f := range found {
		// On the way back the old table loses nothing by having more than the new one.
		spare := in.back() && slices.Contains([]parity.Code{parity.IndexMissing, parity.ProjectionMissing}, f.Code)
		if !f.Harmless && !spare {
			v.fail("%s", f)
		}
	}
	return err
}

func (in *inspection) storageParity(_ context.Context, v *verdict) error {
	for _, node := range in.Nodes {
		for _, f := range parity.Storage(in.Plan, node.Tables[in.Old], node.Tables[in.New]) {
			v.fail("%s", f)
		}
	}
	return nil
}

func (in *inspection) splitVersions(_ context.Context, v *verdict) error {
	m, err := in.mapped()
	if err != nil {
		return err
	}
	// An application that lives with this partition key already loses nothing by keeping it.
	if m.Splits && !sqltext.Same(in.old.PartitionKey, in.next.PartitionKey) && !parity.Allows(in.Plan, plan.CheckSplitVersions) {
		v.fail("%s is partitioned by %s, which its sorting key does not decide, so versions of one row can lie in partitions that never merge. "+
			"Partition by what the key decides, or add `in: %s` with a reason under `differences` in %s", in.New, in.next.PartitionKey, plan.CheckSplitVersions, in.Plan.Path)
	}
	return nil
}

// bridge checks that the hints name what exists.
func (in *inspection) bridge(ctx context.Context, v *verdict) error {
	need := func(t *catalog.Table, name, hint string, time bool) {
		switch c, exists := t.Column(name); {
		case !exists:
			v.fail("%s has no column %s. Correct changes.%s in %s", t.Name, name, hint, in.Plan.Path)
		case time && !strings.Contains(c.Type, "DateTime"):
			v.fail("%s.%s is %s, and a DateTime or DateTime64 is needed. Correct changes.%s in %s", t.Name, name, c.Type, hint, in.Plan.Path)
		}
	}
	for _, name := range in.Plan.Changes.Written {
		need(in.old, name, "written", true)
	}
	bridge := in.Plan.Changes.Deleted
	if bridge == nil {
		return nil
	}
	for _, node := range in.Nodes {
		t := node.Tables[bridge.Table]
		if t == nil {
			v.fail("the bridge %s does not exist%s, or this user may not see it. Create it, or remove the hint at %s", bridge.Table, in.on(node.ID), bridge.At)
			continue
		}
		need(t, bridge.Time, "deleted.time", true)
		for _, column := range slices.Sorted(maps.Keys(bridge.Key)) {
			need(in.old, column, "deleted.key", false)
			need(t, bridge.Key[column], "deleted.key", false)
		}
	}
	if v.outcome == Failed || bridge.Where == "" {
		return nil
	}
	_, err := ch.One[uint8](ctx, in.Cluster.First(), fmt.Sprintf("SELECT 1 FROM %s WHERE (%s\n) LIMIT 0", in.Cluster.Table(bridge.Table), bridge.Where))
	if rejected(err) {
		v.fail("the bridge's condition is not valid: %s. Correct it at %s", parity.Brief(err), bridge.At)
		return nil
	}
	return err
}
