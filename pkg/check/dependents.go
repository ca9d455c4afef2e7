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
	c := in.Cluster
	// The names that a RENAME or DROP takes away. An EXCHANGE takes none.
	var leaving []string
	switch in.move {
	case state.Wrap:
		leaving = []string{in.Names.Live}
	case state.Unwrap:
		leaving = []string{in.Names.Live, in.Names.Local}
	case state.RollbackC:
		leaving = []string{in.Names.Live, in.Names.Local, in.Names.Backup}
	case state.RollbackB:
		leaving = []string{in.Names.Backup}
	case state.Copy:
		leaving = []string{in.Names.Successor, in.Names.Live}
	default:
		leaving = []string{in.Names.Successor}
	}
	blockers, err := ch.Gather[struct{ Table, Dependent string }](ctx, c, fmt.Sprintf(
		"SELECT name, arrayJoin(arrayMap((d, t) -> concat(d, '.', t), loading_dependent_database, loading_dependent_table)) FROM %s WHERE database = %s AND name IN (%s)",
		c.All("system.tables"), sqltext.String(c.Database), sqltext.Strings(leaving)))
	if err != nil {
		return err
	}
	for _, b := range blockers {
		const blocked = "%s depends on %s, which therefore cannot be renamed. Drop it for that step, and create it again afterwards"
		if _, wraps := in.Plan.Stage(plan.Wrap); in.move != state.Copy || b.Table != in.Names.Live {
			v.fail(blocked, b.Dependent, b.Table)
		} else if wraps {
			v.note(Audit, wrapAhead+blocked, b.Dependent, b.Table)
		}
	}
	if in.move == state.Unwrap {
		return nil
	}
	policies, err := ch.Gather[policy](ctx, c, fmt.Sprintf("SELECT %s FROM %s WHERE database = %s AND table IN ('', %s) AND select_filter IS NOT NULL",
		policyColumns, c.All("system.row_policies"), sqltext.String(c.Database), sqltext.Strings(in.Names.Own())))
	if err != nil {
		return err
	}
	in.judgePolicies(v, policies, c.First().User)
	if in.move == state.Wrap {
		return nil
	}
	defaults, err := ch.Gather[serverSetting](ctx, c, fmt.Sprintf("SELECT %s, name, value FROM %s WHERE name IN (%s)",
		ch.NodeID, c.All("system.merge_tree_settings"), sqltext.Strings([]string{projectionMode, blockNumber, blockOffset})))
	for _, node := range in.Nodes {
		in.judgeTables(v, node, defaults)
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

// policy is a row of system.row_policies. An empty Table means the whole database.
type policy struct {
	Name, Table, Filter string
	Restrictive, All    bool
	Users, Except       []string
}

const policyColumns = "short_name, table, ifNull(select_filter, ''), toBool(is_restrictive), toBool(apply_to_all), apply_to_list, apply_to_except"

// judgePolicies lets a policy stand only where the user provably sees every row. Rows that one hides would be
// missed by the copy and by the verify alike, and a policy for others can hide all of them.
func (in *inspection) judgePolicies(v *verdict, policies []policy, user string) {
	for _, p := range policies {
		table := cmp.Or(p.Table, "the database")
		if in.move == state.Wrap {
			if p.Table == in.Names.Live && !slices.ContainsFunc(policies, func(o policy) bool { return o.Table == in.Names.Local && o.Filter == p.Filter }) {
				v.fail("row policy %s on %s would not filter a Distributed table. Create it on %s too", p.Name, table, in.Names.Local)
			}
			continue
		}
		seesAll := slices.ContainsFunc(policies, func(o policy) bool {
			return (o.Table == p.Table || o.Table == "") && !o.Restrictive && slices.Contains([]string{"1", "true"}, o.Filter) &&
				(slices.Contains(o.Users, user) || o.All && len(o.Except) == 0)
		})
		switch {
		case p.Restrictive && (!p.All || !slices.Contains(p.Except, user)):
			v.fail("the restrictive row policy %s on %s may hide rows from user %s. Apply it TO ALL EXCEPT %[3]s", p.Name, table, user)
		case !seesAll:
			v.fail("row policy %s on %s may hide rows from user %s. Add a policy there with USING 1 TO %[3]s", p.Name, table, user)
		}
	}
}
