package parity

import (
	"context"
	"fmt"
	"slices"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// sampleRows keeps the sample to some tens of MB where rows are large.
const sampleRows = 1000

// Judge is Compare, less the differences that the server shows to be ones of spelling only.
// It sends nothing unless an expression or a key differs.
func Judge(ctx context.Context, conn *ch.Conn, p *plan.Plan, old, next *catalog.Table) ([]Finding, error) {
	all := Compare(p, old, next)
	if !slices.ContainsFunc(all, func(f Finding) bool { return f.Code == Expression || f.Code == DedupKey }) {
		return all, nil
	}
	m, err := mapping.Read(ctx, conn, p, old, next)
	if fault.Of(err) == fault.Refused && ch.Code(err) == 0 {
		return all, nil // the rows cannot be matched, so the definitions have the last word
	}
	if err != nil {
		return nil, err
	}
	var kept []Finding
	for _, f := range all {
		stands := true
		switch f.Code {
		case DedupKey:
			stands = m.Coarser || m.Finer
		case Expression:
			if stands, err = sample(ctx, conn, m, &f); err != nil {
				return nil, err
			}
		}
		if stands {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

// sample computes a column both ways on some old rows, and adds what it saw to the finding.
func sample(ctx context.Context, conn *ch.Conn, m *mapping.Mapping, f *Finding) (stands bool, err error) {
	was, _ := m.Old.Table.Column(f.Subject)
	is, _ := m.New.Table.Column(f.Subject)
	if !sqltext.Repeatable(was.Expression) && !sqltext.Repeatable(is.Expression) {
		f.Harmless = true // two clocks never agree to the tick
		return true, nil
	}
	from := m.Old.Name
	if !slices.ContainsFunc(sqltext.Names(was.Expression+" "+is.Expression), func(name string) bool {
		_, inOld := m.Old.Table.Column(name)
		_, inNew := m.New.Table.Column(name)
		return inOld || inNew
	}) {
		from = "system.one" // constants need no rows
	}
	got, err := ch.One[struct{ Rows, Differing uint64 }](ctx, conn, sqltmpl.Render("check.expression", struct {
		Old, New, From string
		Rows           int
	}{Computed(was), m.Forward().Express(Computed(is)), from, sampleRows}), ch.Set("max_threads", 1), ch.Set("max_block_size", sampleRows))
	switch {
	case ch.Code(err) != 0 && fault.Of(err) == fault.Failed:
		f.Seen += ", and that throws: " + Brief(err)
		return true, nil
	case got.Differing > 0:
		f.Seen += fmt.Sprintf(", with other values in %d of %d rows tried", got.Differing, got.Rows)
	}
	f.Harmless = got.Rows == 0
	return got.Differing > 0 || got.Rows == 0, err
}

// Computed is the value that a column takes where an insert gives none.
func Computed(c catalog.Column) string {
	if c.Expression == "" {
		return "defaultValueOfTypeName(" + sqltext.String(c.Type) + ")"
	}
	return fmt.Sprintf("CAST(%s, %s)", c.Expression, sqltext.String(c.Type))
}
