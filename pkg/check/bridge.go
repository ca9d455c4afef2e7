package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/parity"
)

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
