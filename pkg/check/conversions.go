package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/sqltext"
)

// trial is one thing that carrying a row computes, in SQL over the row.
type trial struct {
	subject string
	// Value must not throw, and Lost holds for a row whose value does not come back.
	Value, Lost string
}

// trials lists what a route does to values. Only the way forward may be lossy: on the way back
// a changed value is a write that the application made and would not find again.
func (in *inspection) trials(route mapping.Route) (trials []trial) {
	lost := func(name, typ, returned string) string {
		a, b := sqltext.Ident(name), returned
		if strings.Contains(typ, "Float") { // as text, one NaN is as good as another
			return fmt.Sprintf("toString(tuple(%s)) != toString(tuple(%s))", a, b)
		}
		return fmt.Sprintf("cityHash64(%s) != cityHash64(%s)", mapping.Hashable(a, typ), mapping.Hashable(b, typ))
	}
	for _, c := range route.To.Table.Columns {
		carried, _ := route.To.Column(c.Name)
		if _, both := route.From.Table.Column(c.Name); carried.Converted || !both && c.Expression != "" && c.Kind != "ALIAS" {
			trials = append(trials, trial{c.Name, route.Express(sqltext.Ident(c.Name)), "0"})
		}
	}
	_, tombstone := route.From.Table.Versioning()
	for _, c := range route.From.Table.Columns {
		entry, explained := in.Plan.Columns[c.Name]
		t := trial{subject: c.Name, Value: "0"}
		switch back, returns := route.From.Column(c.Name); {
		case returns && route.Express(back.Value) != sqltext.Ident(c.Name) && (in.back() || !entry.Lossy):
			t.Lost = lost(c.Name, c.Type, route.Express(back.Value))
		case !returns && in.back() && c.Stored() && !explained && c.Name != tombstone:
			t.Lost = lost(c.Name, c.Type, parity.Computed(c)) // a column that only the new table has
		default:
			continue
		}
		if i := slices.IndexFunc(trials, func(have trial) bool { return have.subject == c.Name }); i >= 0 {
			trials[i].Lost = t.Lost
		} else {
			trials = append(trials, t)
		}
	}
	for _, expr := range slices.Concat(sqltext.Elements(route.To.Table.PartitionKey), sqltext.Elements(route.To.Table.SortingKey)) {
		value := route.Express(expr)
		if _, bare := sqltext.Name(value); !bare && !strings.Contains(route.From.Table.EngineFull, value) &&
			!slices.ContainsFunc(trials, func(have trial) bool { return have.Value == value }) {
			trials = append(trials, trial{expr, value, "0"})
		}
	}
	return trials
}

// conversions reads the converted columns once. The comparison has the conversion on both
// of its sides and so cannot see what it destroys.
func (in *inspection) conversions(ctx context.Context, v *verdict) error {
	if in.back() && in.DiscardWrites {
		v.note(Skipped, "no writes are carried back")
		return nil
	}
	m, err := in.mapped()
	if err != nil {
		return err
	}
	route := m.Forward()
	if in.back() {
		route = m.Back()
	}
	trials := in.trials(route)
	if len(trials) == 0 {
		return nil
	}
	return in.Cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		s := scan{Name: route.From.Name, Where: "1", Trials: trials, conn: conn, side: route.From}
		counts, err := s.count(ctx)
		if err != nil && !rejected(err) {
			return err
		}
		for i, t := range trials {
			if err != nil || counts[i] > 0 {
				s.Trials = trials[i : i+1]
				if err := in.explain(ctx, v, s, t, route.Keyed); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// explain tries one conversion alone, and reports the rows that fail it.
func (in *inspection) explain(ctx context.Context, v *verdict, s scan, t trial, keyed bool) error {
	counts, thrown := s.count(ctx)
	// A superseded value no longer counts, except that the bulk copy converts it too.
	if keyed && (thrown == nil || in.back()) {
		s.Final = " FINAL"
		counts, thrown = s.count(ctx)
	}
	entry, on := cmp.Or(in.Plan.Columns[t.subject].At.String(), in.Plan.Path), in.on(s.conn.Node)
	fix, way := "Correct those rows or the conversion at "+entry, "forward and back"
	if in.back() {
		fix, way = "Correct those rows or the old table, or pass --discard-writes", "back and forward"
	}
	switch {
	case rejected(thrown):
		example, err := s.thrower(ctx)
		v.fail("%s cannot be converted%s: %s%s. %s", t.subject, on, parity.Brief(thrown), example, fix)
		return err
	case thrown == nil && counts[0] > 0:
		if !in.back() {
			fix += ", or declare it `lossy: true`"
		}
		s.Where = t.Lost
		examples, err := s.examples(ctx)
		v.fail("%s does not survive the way %s in %d rows%s: %s. %s", t.subject, way, counts[0], on, examples, fix)
		return err
	}
	return thrown
}
