package swap

import (
	"context"
	"fmt"
	"strings"
	"time"

	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// distributed creates a table that forwards to another. args are the engine's: cluster, database, table, key.
func (e Estate) distributed(name, like string, args []string) string {
	return fmt.Sprintf("CREATE TABLE %s%s AS %s ENGINE = Distributed(%s)", e.Table(name), e.On(), e.Table(like), strings.Join(args, ", "))
}

// Wrap puts a Distributed table in front of the live one. One RENAME of both tables
// is quickest, but would silently stop the live table's materialized views. If it has
// any, they are left on the live name by an EXCHANGE. Either way can stop halfway, and the last two steps finish one each.
func (e Estate) Wrap(cluster, shardingKey string, views bool) []Step {
	n := e.Names
	turn := e.rename(n.Live, n.Local, n.Wrapping, n.Live)
	if views {
		turn = e.exchange(n.Wrapping)
	}
	return []Step{
		// One that an earlier run built may lack a column that was added since.
		{SQL: e.drop(n.Wrapping), Done: func(l state.Layout) bool { return l.Live != state.New || l.Wrapping == state.Absent }},
		{
			SQL:  e.distributed(n.Wrapping, n.Live, []string{sqltext.String(cluster), sqltext.String(e.Database), sqltext.String(n.Local), shardingKey}),
			Done: func(l state.Layout) bool { return l.Live != state.New || l.Wrapping == state.Wrapper },
		},
		{SQL: turn, Done: func(l state.Layout) bool { return l.Live != state.New }},
		{SQL: e.rename(n.Wrapping, n.Local), Done: func(l state.Layout) bool { return l.Wrapping != state.New }},
		{SQL: e.rename(n.Wrapping, n.Live), Done: func(l state.Layout) bool { return l.Live == state.Wrapper }},
	}
}

// Unwrap undoes Wrap, by the same choice of way. Rows that the wrapper still has queued
// are addressed to the local name, so a relay stands there until they have arrived.
// wrapperArgs are the wrapper's engine arguments, if it still exists.
func (e Estate) Unwrap(wrapperArgs []string, views bool) []Step {
	n := e.Names
	flush := func(name string) func(context.Context) error {
		return func(ctx context.Context) error {
			if err := e.AwaitInserts(ctx, time.Now(), 0); err != nil {
				return err
			}
			return e.DDL(ctx, e.System("FLUSH DISTRIBUTED", e.Table(name)))
		}
	}
	relayArgs := append([]string(nil), wrapperArgs...)
	if len(relayArgs) > 2 {
		relayArgs[2] = sqltext.String(n.Live)
	}
	return []Step{
		{SQL: e.rename(n.Local, n.Unwrapping), Done: func(l state.Layout) bool { return !views || l.Local != state.New }},
		{SQL: e.exchange(n.Unwrapping), Done: func(l state.Layout) bool { return l.Unwrapping != state.New }},
		{SQL: e.rename(n.Live, n.Unwrapping, n.Local, n.Live), Done: func(l state.Layout) bool { return l.Live != state.Wrapper }},
		{SQL: e.rename(n.Local, n.Live), Done: func(l state.Layout) bool { return l.Live == state.New }},
		{
			SQL:  e.distributed(n.Local, n.Live, relayArgs),
			Done: func(l state.Layout) bool { return l.Unwrapping == state.Absent || l.Local == state.Wrapper },
		},
		{First: flush(n.Unwrapping), SQL: e.drop(n.Unwrapping), Done: func(l state.Layout) bool { return l.Unwrapping != state.Wrapper }},
		{First: flush(n.Local), SQL: e.drop(n.Local), Done: func(l state.Layout) bool { return l.Local != state.Wrapper }},
	}
}
