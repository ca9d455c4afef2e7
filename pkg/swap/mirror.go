package swap

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/reconcile"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// mirror is the view's SELECT over a table that may be either of the two.
func mirror(route mapping.Route, source string) string {
	return sqltmpl.Render("sweep.mirror", struct {
		mapping.Route
		Source, Guard string
	}{route, source, guard(route)})
}

// guard holds only for rows of From's types. It is empty where the two tables have the same.
// It looks at the block itself: for an insert in flight across the swap, toTypeName gives the other table's type.
func guard(route mapping.Route) string {
	for _, c := range route.From.Table.Columns {
		if other, both := route.To.Table.Column(c.Name); both && c.Stored() && other.Type != c.Type {
			return fmt.Sprintf("startsWith(dumpColumnStructure(%s), %s)", sqltext.Ident(c.Name), sqltext.String(c.Type+", "))
		}
	}
	return ""
}

// MirrorFault says why the view could fail an insert, or is empty. The view hangs on the
// live name, and so is analysed against one table before the swap and the other after it.
func MirrorFault(ctx context.Context, conn *ch.Conn, route mapping.Route) (string, error) {
	const fix = ". Set `with: {mirror: false}` on the exchange, which leaves the last writes invisible until they are swept"
	if guard(route) == "" && slices.ContainsFunc(route.To.Columns, func(c mapping.Column) bool { return c.Custom }) {
		return "no column's type tells the tables apart, so just after the swap a mirror would convert rows twice" + fix, nil
	}
	for _, side := range []mapping.Side{route.From, route.To} {
		_, err := ch.One[uint64](ctx, conn, "SELECT count() FROM ("+mirror(route, side.Name)+" LIMIT 0) WHERE NOT ignore(*)")
		if ch.Code(err) != 0 && fault.Of(err) == fault.Failed {
			cause, _, _ := strings.Cut(err.Error(), " In scope")
			return fmt.Sprintf("a conversion is not valid on %s as well (%s)%s", side.Table.Name, cause, fix), nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// MirrorSQL creates the two views. The witness comes first, so that the journal misses no mirrored row.
// They run with the tool's rights, since the application has none on their targets.
func (e Estate) MirrorSQL(route mapping.Route) []string {
	view := func(name, target, query string) string {
		return fmt.Sprintf("CREATE MATERIALIZED VIEW %s%s TO %s DEFINER = CURRENT_USER SQL SECURITY DEFINER AS\n%s", e.Table(name), e.On(), target, query)
	}
	return []string{
		view(e.Names.Witness, e.Table(e.Names.Journal), reconcile.Describe(route.To, reconcile.Mirrored, guard(route))),
		view(e.Names.Mirror, route.To.Name, mirror(route, route.From.Name)),
	}
}
