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

// Wrap puts a Distributed table in front of the live one. A RENAME of two
// tables can stop after the first, so the last step finishes it.
func (e Estate) Wrap(cluster, shardingKey string) []Step {
	n := e.Names
	return []Step{
		// One that an earlier run built may lack a column that was added since.
		{SQL: e.drop(n.Wrapping), Done: func(l state.Layout) bool { return l.Live != state.New || l.Wrapping == state.Absent }},
		{
			SQL:  e.distributed(n.Wrapping, n.Live, []string{sqltext.String(cluster), sqltext.String(e.Database), sqltext.String(n.Local), shardingKey}),
			Done: func(l state.Layout) bool { return l.Live != state.New || l.Wrapping == state.Wrapper },
		},
		{SQL: e.rename(n.Live, n.Local, n.Wrapping, n.Live), Done: func(l state.Layout) bool { return l.Live != state.New }},
		{SQL: e.rename(n.Wrapping, n.Live), Done: func(l state.Layout) bool { return l.Live == state.Wrapper }},
	}
}

// Unwrap gives the live name back to the local table. It renames, since materialized
// views would stay behind in an EXCHANGE. Rows that the wrapper still has queued are
// addressed to the local name, so a relay stands there until they have arrived.
// wrapperArgs are the wrapper's engine arguments, if it still exists.
func (e Estate) Unwrap(wrapperArgs []string) []Step {
	n := e.Names
	flush := func(name string) func(context.Context) error {
		return func(ctx context.Context) error {
			if err := e.AwaitInserts(ctx, time.Now(), 0); err != nil {
				return err
			}
			return e.DDL(ctx, "SYSTEM FLUSH DISTRIBUTED"+e.On()+" "+e.Table(name))
		}
	}
	relayArgs := append([]string(nil), wrapperArgs...)
	if len(relayArgs) > 2 {
		relayArgs[2] = sqltext.String(n.Live)
	}
	return []Step{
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
