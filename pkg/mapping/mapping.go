// Package mapping relates the rows of the old table to those of the new: columns,
// conversions and row identity. Rows are always judged in the new table's terms,
// as forward(old) against new, whichever way they travel.
package mapping

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// Column is a column that a copy writes.
type Column struct {
	Name, Type string
	// Value computes it from a row of the other table.
	Value string
	// Converted is set unless Value is the same column with the same type; Custom, if the plan gave Value.
	Converted, Custom bool
}

// Mapping relates two tables.
type Mapping struct {
	Old, New Side
	Identity
}

// Read maps the two tables as the plan says. It refuses tables whose rows cannot
// be matched; whether each difference is intended is for the checks to judge.
func Read(ctx context.Context, conn *ch.Conn, p *plan.Plan, old, next *catalog.Table) (*Mapping, error) {
	if err := Supported(old, next); err != nil {
		return nil, fault.Refused.Wrap(err)
	}
	m := &Mapping{
		Old: Side{Name: old.SQL(), Table: old, old: true, Columns: carried(p, next, old, func(c plan.Column) string { return c.Back })},
		New: Side{Name: next.SQL(), Table: next, Columns: carried(p, old, next, func(c plan.Column) string { return c.Forward })},
	}
	if len(m.New.Columns) == 0 {
		return nil, fault.Refused.Errorf("%s and %s have no column in common", old.Name, next.Name)
	}
	if err := m.identify(ctx, conn); err != nil {
		return nil, err
	}
	return m, nil
}

// carried lists the stored columns of one table that get their value from the other.
func carried(p *plan.Plan, from, to *catalog.Table, conversion func(plan.Column) string) []Column {
	var columns []Column
	for _, target := range to.Columns {
		source, exists := from.Column(target.Name)
		custom := strings.Join(sqltext.Split(conversion(p.Columns[target.Name])), ", ")
		if !target.Stored() || custom == "" && (!exists || source.Kind == "EPHEMERAL") {
			continue
		}
		c := Column{Name: target.Name, Type: target.Type, Value: custom, Custom: custom != ""}
		if !c.Custom {
			c.Value = sqltext.Ident(c.Name)
		}
		if c.Converted = c.Custom || source.Type != target.Type; c.Converted {
			c.Value = cast(c.Value, c.Type)
		}
		columns = append(columns, c)
	}
	return columns
}

func cast(expr, typ string) string { return fmt.Sprintf("CAST(%s, %s)", expr, sqltext.String(typ)) }

// Forward is the way from the old table to the new.
func (m *Mapping) Forward() Route {
	return Route{From: m.Old, To: m.New, Identity: m.Identity, Exclusive: m.Finer || m.Splits}
}

// Back is the way from the new table to the old.
func (m *Mapping) Back() Route { return Route{From: m.New, To: m.Old, Identity: m.Identity} }

// Content lists what the tables contribute to the content of copied rows.
func (m *Mapping) Content() []string {
	var lines []string
	for _, c := range m.New.Columns {
		lines = append(lines, fmt.Sprintf("column %s %s", sqltext.Ident(c.Name), c.Type))
	}
	slices.Sort(lines)
	return append(lines, "old sorting key "+m.Old.Table.SortingKey, "new sorting key "+m.New.Table.SortingKey)
}

// Route is a mapping with a direction.
type Route struct {
	From, To Side
	Identity
	// Exclusive is set when rows of one key can lie side by side in To, never to be
	// merged, although From has only one. A stale one must then be deleted even if it is outranked.
	Exclusive bool
}

// Reverse swaps the two ends.
func (r Route) Reverse() Route { return Route{From: r.To, To: r.From, Identity: r.Identity} }

// Names are the quoted columns that an insert into To gives.
func (r Route) Names() []string {
	names := make([]string, len(r.To.Columns))
	for i, c := range r.To.Columns {
		names[i] = sqltext.Ident(c.Name)
	}
	return names
}

// Values compute Names from a row of From.
func (r Route) Values() []string {
	values := make([]string, len(r.To.Columns))
	for i, c := range r.To.Columns {
		values[i] = c.Value
	}
	return values
}

// Express rewrites an expression over To's columns into one over From's, with
// the value that it would have once the row is carried.
func (r Route) Express(expr string) string {
	return sqltext.Substitute(expr, func(name string) string {
		if c, ok := r.To.Column(name); ok {
			if c.Converted {
				return c.Value
			}
			return ""
		}
		c, ok := r.To.Table.Column(name)
		if !ok {
			return ""
		}
		if c.Expression == "" {
			return "defaultValueOfTypeName(" + sqltext.String(c.Type) + ")"
		}
		value := r.Express(c.Expression)
		if twin, _ := r.From.Table.Column(name); twin == c && value == c.Expression {
			return "" // the same derived column on both sides, whose name lets an index prune
		}
		return cast(value, c.Type)
	})
}

// Faithful holds for a row of From that, once carried, compares equal to itself. Only on the way back can it fail.
func (r Route) Faithful() string {
	if r.From.old || !slices.ContainsFunc(r.To.Columns, func(c Column) bool { return c.Converted }) {
		return "1"
	}
	return r.Express(r.To.Hash) + " = " + r.From.Hash
}

// NeedsFinal reports whether a bulk copy must drop superseded rows itself,
// because To's merges would not.
func (r Route) NeedsFinal() bool {
	return r.Keyed && (!r.Versioned || r.Exclusive || r.From.tombstone != "")
}

// LastWins reports whether a row inserted into To replaces one of the same key and version.
func (r Route) LastWins() bool { return r.To.lastWins }
