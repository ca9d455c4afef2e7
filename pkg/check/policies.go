package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// policy is a row of system.row_policies. An empty Table means the whole database.
type policy struct {
	Name, Table, Filter string
	Restrictive, All    bool
	Users, Except       []string
}

const policyColumns = "short_name, table, ifNull(select_filter, ''), toBool(is_restrictive), toBool(apply_to_all), apply_to_list, apply_to_except"

func (in *inspection) rowPolicies(ctx context.Context, v *verdict) error {
	c := in.Cluster
	policies, err := ch.Gather[policy](ctx, c, fmt.Sprintf("SELECT %s FROM %s WHERE database = %s AND table IN ('', %s) AND select_filter IS NOT NULL",
		policyColumns, c.All("system.row_policies"), sqltext.String(c.Database), sqltext.Strings(in.Names.Own())))
	in.judgePolicies(v, policies, c.First().User)
	return err
}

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
