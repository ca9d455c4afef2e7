package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

const (
	// sampledKeys measures a share of 5% to within a point or two.
	sampledKeys = 1000
	// strayPercent allows for rows that were deleted from the source, unannounced, after a script copied them.
	strayPercent = 5
)

// emptySuccessor keeps the copy from taking over a table with rows of its own, which the verify would delete.
func (in *inspection) emptySuccessor(ctx context.Context, v *verdict) error {
	if in.Begun || in.move != state.Copy {
		v.note(Skipped, "the copy has begun")
		return nil
	}
	return in.Cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		rows := in.Nodes.Of(conn).Tables[in.New].Rows
		if rows == 0 {
			return nil
		}
		m, err := in.mapped()
		if err != nil {
			return err
		}
		keys := func(s mapping.Side, where string) ([]mapping.Key, error) {
			return ch.Select[mapping.Key](ctx, conn, sqltmpl.Render("check.sample", struct {
				mapping.Side
				Where string
				Limit int
			}{s, where, 2 * sampledKeys}))
		}
		stray, err := keys(m.New, fmt.Sprintf("cityHash64(_part, _part_offset) %% %d = 0", max(rows/sampledKeys, 1)))
		sampled := len(stray)
		tooMany := func() bool { return err == nil && len(stray)*100 > sampled*strayPercent }
		excuse := func(s mapping.Side, where string) {
			var known []mapping.Key
			known, err = keys(s, where)
			stray = slices.DeleteFunc(stray, func(k mapping.Key) bool { return slices.Contains(known, k) })
		}
		if tooMany() {
			excuse(m.Old, m.Old.Among(stray))
		}
		if bridge := in.Plan.Changes.Deleted; tooMany() && bridge != nil {
			if excuse(m.New, in.announced(m.New, stray)); rejected(err) {
				err = nil // the bridge check reports that, and the rows stay unexplained
			}
		}
		switch {
		case tooMany():
			v.fail("%s holds %d rows%s, and %d of %d keys tried are not in %s, such as %s. If they may go, empty it with: orchestrate rollback %s",
				in.New, rows, in.on(conn.Node), len(stray), sampled, in.Old, stray[0], in.Plan.Path)
		case sampled > 0:
			v.note(Passed, "%s holds %d rows of an earlier copy%s", in.New, rows, in.on(conn.Node))
		}
		return err
	})
}

// announced is the condition for those of some keys whose delete the bridge records.
func (in *inspection) announced(s mapping.Side, keys []mapping.Key) string {
	bridge := in.Plan.Changes.Deleted
	var columns, events []string
	for _, column := range slices.Sorted(maps.Keys(bridge.Key)) {
		columns = append(columns, "toString("+sqltext.Ident(column)+")")
		events = append(events, "toString("+sqltext.Ident(bridge.Key[column])+")")
	}
	return sqltmpl.Render("check.announced", struct {
		Name, Among, Bridge, Where string
		Columns, Events            []string
	}{s.Name, s.Among(keys), in.Cluster.Table(bridge.Table), bridge.Where, columns, events})
}
