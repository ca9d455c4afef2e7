package check

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// own runs one of the plan's checks on each shard. As a subquery under readonly it can change nothing.
func (in *inspection) own(ctx context.Context, v *verdict, c plan.Check) error {
	format, trouble := "TSVRaw", Failed
	if c.Audit {
		format, trouble = "TSKV", Audit
	}
	text, err := in.Scope.Render(c.SQL.Name, c.SQL.Text)
	statements := sqltext.Statements(text)
	if err == nil && len(statements) != 1 {
		err = fmt.Errorf("it has %d statements, and one SELECT is needed", len(statements))
	}
	if err != nil {
		v.note(trouble, "%s. Correct the check at %s", err, c.At)
		return nil
	}
	query := fmt.Sprintf("SELECT formatRowNoNewline('%s', *) FROM (%s) LIMIT 2", format, statements[0])
	for _, conn := range in.Cluster.Shards {
		rows, err := ch.Select[string](ctx, conn, query, ch.Set("readonly", 2))
		got, on := "no row", in.on(conn.Node)
		if len(rows) > 0 {
			got = fmt.Sprintf("%.500s", strings.NewReplacer("\t", ", ", `\N`, "NULL").Replace(rows[0]))
		}
		switch {
		case rejected(err) || c.Audit && ch.Code(err) != 0:
			v.note(trouble, "it could not run%s: %s. See the check at %s", on, parity.Brief(err), c.At)
		case err != nil:
			return err
		case c.Audit:
			v.note(Audit, "%s%s", got, on)
		case len(rows) > 1:
			v.fail("it returns several rows%s, and one value is needed. Correct the check at %s", on, c.At)
		case len(rows) == 0 || rows[0] != c.Expect:
			v.fail("it returns %s%s, and %s is needed. %s", got, on, c.Expect, cmp.Or(c.Fix, "See the check at "+c.At.String()))
		}
	}
	return nil
}
