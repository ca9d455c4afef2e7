package parity

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// Check is `schema check`: old against new under whatever names they have now, the wrapper
// against its shard, and the nodes against each other. The layouts are in the nodes' order.
func Check(ctx context.Context, c *ch.Cluster, p *plan.Plan, nodes catalog.Nodes, layouts []state.Layout) ([]Finding, error) {
	names := state.NamesOf(p.Tables)
	var all findings
	first := map[state.Role]int{}
	holder := func(i int, role state.Role) *catalog.Table { return nodes[i].Tables[layouts[i].Holder(names, role)] }
	for i, node := range nodes {
		var found findings
		old, next := holder(i, state.Old), holder(i, state.New)
		// A node without a connection of its own is sampled through a replica or another shard.
		own := slices.IndexFunc(c.Shards, func(conn *ch.Conn) bool { return conn.Node == node.ID })
		conn := c.Shards[max(own, 0)]
		if stranger := holder(i, state.Stranger); stranger != nil && p.Signature != nil {
			found.add(WrongPin, stranger.Name, "Correct the table, or the signature at "+p.Signature.At.String(),
				"%s has %s where the plan's signature expects %s or %s", stranger.Name, shown(state.Signed(stranger, p.Signature)), shown(p.Signature.Old), shown(p.Signature.New))
		} else if layouts[i].State() == state.Unknown && (old == nil || next == nil) {
			found.add(TableMissing, names.Live, "See: orchestrate status "+p.Path, "the tables found, %v, are not an old and a new %s", slices.Sorted(maps.Keys(node.Tables)), names.Live)
		}
		if old != nil && next != nil {
			judged, err := Judge(ctx, conn, p, old, next)
			if err != nil {
				return nil, err
			}
			found = slices.Concat(found, judged, Storage(p, old, next))
		}
		if layouts[i].Live == state.Wrapper && next != nil {
			wrapped := wrapperColumns(node.Tables[names.Live], next)
			if own >= 0 {
				var err error
				if wrapped, err = Wrapper(ctx, conn, node.Tables[names.Live], next); err != nil {
					return nil, err
				}
			}
			found = append(found, wrapped...)
		}
		for _, role := range []state.Role{state.Old, state.New, state.Wrapper} {
			if j, seen := first[role]; seen && holder(i, role) != nil {
				found = append(found, Drift(nodes[j].ID, holder(j, role), holder(i, role))...)
			} else if holder(i, role) != nil {
				first[role] = i
			}
		}
		if was, is := layouts[0].State(), layouts[i].State(); was != is {
			found.add(NodeDrift, names.Live, "See: orchestrate status "+p.Path, "the state is %s on %s, but %s", was, nodes[0].ID, is)
		}
		all.merge(found, node.ID)
	}
	for i := range all {
		if len(all[i].Nodes) == len(nodes) {
			all[i].Nodes = nil
		}
	}
	return all, nil
}

// merge adds one node's findings, and keeps one of those that several nodes share.
func (fs *findings) merge(found []Finding, node string) {
	for _, f := range found {
		i := slices.IndexFunc(*fs, func(have Finding) bool { return have.Code == f.Code && have.Seen == f.Seen })
		if i < 0 {
			i, *fs = len(*fs), append(*fs, f)
		}
		(*fs)[i].Nodes = append((*fs)[i].Nodes, node)
	}
}

// Drift compares a table with what should be the same table on a reference node.
func Drift(node string, reference, t *catalog.Table) []Finding {
	var found findings
	was, is := outline(reference), outline(t)
	subjects := maps.Clone(was)
	maps.Copy(subjects, is)
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		if was[subject] != is[subject] {
			found.add(NodeDrift, t.Name, "Run the DDL that one of them missed",
				"%s of %s is %s on %s, but %s", subject, t.Name, shown(was[subject]), node, shown(is[subject]))
		}
	}
	return found
}

// outline maps each part of a table to its definition.
func outline(t *catalog.Table) map[string]string {
	parts := map[string]string{}
	for _, in := range []string{"engine", "sorting-key", "primary-key", "partition-key", "ttl"} {
		parts[in] = definition(t, in)
	}
	for _, c := range t.Columns {
		parts["column "+c.Name] = strings.TrimSpace(c.Type + " " + c.Kind + " " + c.Expression)
	}
	for _, kind := range []string{"INDEX", "PROJECTION", "CONSTRAINT"} {
		for _, d := range t.Definitions(kind) {
			parts[strings.ToLower(kind)+" "+d.Name] = d.SQL
		}
	}
	return parts
}

// Wrapper shows that a Distributed table has exactly its shard's columns, and that each can be read.
func Wrapper(ctx context.Context, conn *ch.Conn, wrapper, shard *catalog.Table) ([]Finding, error) {
	found := wrapperColumns(wrapper, shard)
	if len(found) > 0 {
		return found, nil
	}
	var columns []string
	for _, c := range shard.Columns {
		if c.Stored() || c.Derived() {
			columns = append(columns, sqltext.Ident(c.Name))
		}
	}
	// The condition is no constant, so the query reaches each shard, where it matches no part.
	_, err := ch.One[uint8](ctx, conn, fmt.Sprintf("SELECT ignore(%s) FROM %s WHERE _part = '' LIMIT 1", strings.Join(columns, ", "), wrapper.SQL()))
	if ch.Code(err) != 0 && fault.Of(err) == fault.Failed {
		found.add(WrapperUnreadable, wrapper.Name, "Check the cluster's definition, and that every shard has the table and its columns",
			"a read through %s fails: %s", wrapper.Name, Brief(err))
		return found, nil
	}
	return nil, err
}

func wrapperColumns(wrapper, shard *catalog.Table) (found findings) {
	for _, c := range shard.Columns {
		if w, both := wrapper.Column(c.Name); !both || w.Type != c.Type || class(w) != class(c) {
			found.add(WrapperColumn, c.Name, "Alter "+wrapper.Name+" as "+shard.Name+" was altered",
				"%s is %s in %s and %s in %s", c.Name, strings.TrimSpace(c.Type+" "+c.Kind), shard.Name, shown(strings.TrimSpace(w.Type+" "+w.Kind)), wrapper.Name)
		}
	}
	for _, w := range wrapper.Columns {
		if _, both := shard.Column(w.Name); !both {
			found.add(WrapperColumn, w.Name, "Add it there, or drop it from "+wrapper.Name, "%s.%s is missing from %s, so it cannot be read", wrapper.Name, w.Name, shard.Name)
		}
	}
	return found
}

// echo starts the part of a server's error that repeats the query.
var echo = regexp.MustCompile(`(?s)[.:,]?\s+([Ii]n scope|[Ww]hile executing|[Ww]hile processing|In query|Stack trace)\b.*|\n.*`)

// Brief is the cause in a server's error, on one line.
func Brief(err error) string {
	return strings.TrimSuffix(fmt.Sprintf("%.300s", echo.ReplaceAllString(err.Error(), "")), ".")
}
