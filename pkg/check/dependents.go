package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

const (
	projectionMode = "lightweight_mutation_projection_mode"
	blockNumber    = "enable_block_number_column"
	blockOffset    = "enable_block_offset_column"
)

// dependents looks for what hangs on the tables and would block or falsify a step.
func (in *inspection) dependents(ctx context.Context, v *verdict) error {
	if err := in.renameBlockers(ctx, v); err != nil || in.move == state.Unwrap {
		return err
	}
	if err := in.rowPolicies(ctx, v); err != nil || in.move == state.Wrap {
		return err
	}
	defaults, err := ch.Gather[serverSetting](ctx, in.Cluster, fmt.Sprintf("SELECT %s, name, value FROM %s WHERE name IN (%s)",
		ch.NodeID, in.Cluster.All("system.merge_tree_settings"), sqltext.Strings([]string{projectionMode, blockNumber, blockOffset})))
	for _, node := range in.Nodes {
		in.judgeTables(v, node, defaults)
	}
	return err
}

// leaving lists the names that a RENAME or DROP takes away. An EXCHANGE takes none.
func (in *inspection) leaving() []string {
	switch in.move {
	case state.Wrap:
		return []string{in.Names.Live}
	case state.Unwrap:
		return []string{in.Names.Live, in.Names.Local}
	case state.RollbackC:
		return []string{in.Names.Live, in.Names.Local, in.Names.Backup}
	case state.RollbackB:
		return []string{in.Names.Backup}
	case state.Copy:
		return []string{in.Names.Successor, in.Names.Live}
	}
	return []string{in.Names.Successor}
}

func (in *inspection) renameBlockers(ctx context.Context, v *verdict) error {
	c := in.Cluster
	blockers, err := ch.Gather[struct{ Table, Dependent string }](ctx, c, fmt.Sprintf(
		"SELECT name, arrayJoin(arrayMap((d, t) -> concat(d, '.', t), loading_dependent_database, loading_dependent_table)) FROM %s WHERE database = %s AND name IN (%s)",
		c.All("system.tables"), sqltext.String(c.Database), sqltext.Strings(in.leaving())))
	for _, b := range blockers {
		const blocked = "%s depends on %s, which therefore cannot be renamed. Drop it for that step, and create it again afterwards"
		if _, wraps := in.Plan.Stage(plan.Wrap); in.move != state.Copy || b.Table != in.Names.Live {
			v.fail(blocked, b.Dependent, b.Table)
		} else if wraps {
			v.note(Audit, wrapAhead+blocked, b.Dependent, b.Table)
		}
	}
	return err
}

// serverSetting is a row of system.merge_tree_settings.
type serverSetting struct{ Node, Name, Value string }

func (in *inspection) judgeTables(v *verdict, node catalog.Node, defaults []serverSetting) {
	incoming := in.New
	if in.back() {
		incoming = in.Old
	}
	for _, name := range []string{in.Old, in.New} {
		t := node.Tables[name]
		if t == nil {
			continue
		}
		is := func(setting string, values ...string) bool {
			value := t.Setting(setting)
			if i := slices.IndexFunc(defaults, func(s serverSetting) bool { return s.Node == node.ID && s.Name == setting }); i >= 0 {
				value = cmp.Or(value, defaults[i].Value)
			}
			return slices.Contains(values, strings.ToLower(strings.Trim(value, "'")))
		}
		if is(blockNumber, "1", "true") && is(blockOffset, "1", "true") {
			v.fail("%s has both %s and %s on, so deletes can become patch parts, which the swap cannot see. "+
				"Run: ALTER TABLE %s MODIFY SETTING %[3]s = 0", name, blockNumber, blockOffset, t.SQL())
		}
		if name != incoming {
			continue
		}
		if len(t.Definitions("PROJECTION")) > 0 && is(projectionMode, "throw") {
			v.fail("%s has projections, which forbid deletes. Run: ALTER TABLE %s MODIFY SETTING %s = 'rebuild'", name, t.SQL(), projectionMode)
		}
		for _, view := range t.Views {
			if !strings.HasPrefix(view, in.Names.Prefix) {
				v.fail("the materialized view %s reads from %s, and would take copied rows for new ones. Drop it; views on %s carry over by themselves", view, name, in.Names.Live)
			}
		}
	}
}
