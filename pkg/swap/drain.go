package swap

import (
	"context"
	"fmt"
	"strings"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// older describes the statements of some kinds that began before a moment. They are not
// filtered by table: an insert through a view or a Distributed table names another.
func (e Estate) older(ctx context.Context, moment time.Time, kinds ...string) ([]string, error) {
	return ch.Gather[string](ctx, e.Cluster, fmt.Sprintf(
		"SELECT concat(query_kind, ' ', query_id, ' of user ', user) FROM %s WHERE query_kind IN (%s) AND elapsed >= %f AND NOT startsWith(query_id, %s)",
		e.All("system.processes"), sqltext.Strings(kinds), time.Since(moment).Seconds(), sqltext.String(e.Tag)))
}

var inserts = []string{"Insert", "AsyncInsertFlush"}

// AwaitInserts waits for the inserts that began before a moment. A limit of zero waits for ever.
func (e Estate) AwaitInserts(ctx context.Context, moment time.Time, limit time.Duration) error {
	return e.Await(ctx, func() ([]string, error) {
		running, err := e.older(ctx, moment, inserts...)
		if len(running) > 0 && limit > 0 && time.Since(moment) > limit {
			return nil, fault.Refused.Errorf("%s still runs after %s, and its rows would be invisible just after the swap; nothing was swapped. "+
				"Run the command again when it has ended, or raise the exchange's drain_timeout", strings.Join(running, ", "), limit)
		}
		return running, err
	})
}

// calmLooks take about as long as the server needs to plan a few statements. The tail grows meanwhile.
const calmLooks = 40

// AwaitCalm looks for a moment at which no INSERT SELECT is about to start writing. Such a statement finds its table
// first and that table's views last, and the server unhooks all views while it swaps: one that the swap cuts in two fires none.
func (e Estate) AwaitCalm(ctx context.Context) error {
	query := "SELECT true FROM " + e.All("system.processes") + ` WHERE query_kind = 'Insert' AND written_rows = 0 AND match(query, '(?i)\\bSELECT\\b') LIMIT 1`
	for range calmLooks {
		if starting, err := ch.Gather[bool](ctx, e.Cluster, query); err != nil || len(starting) == 0 {
			return err
		}
	}
	return nil
}

// FlushQueue sends on the asynchronous inserts that wait on any node. Each may be bound to the table that it was accepted for.
func (e Estate) FlushQueue(ctx context.Context) error {
	queued, err := ch.Gather[bool](ctx, e.Cluster, "SELECT true FROM "+e.All("system.asynchronous_inserts")+" LIMIT 1")
	if err != nil || len(queued) == 0 {
		return err
	}
	return e.DDL(ctx, e.System("FLUSH ASYNC INSERT QUEUE", ""))
}

// Writers describes what may still change a table that lost the live name at a moment.
// Once there is nothing, the table is frozen.
func (e Estate) Writers(ctx context.Context, table string, moment time.Time) ([]string, error) {
	running, err := e.older(ctx, moment, append([]string{"Delete", "Alter", "Update", "Drop"}, inserts...)...)
	if err != nil {
		return nil, err
	}
	// Read second: a statement registers its mutation before it ends.
	pending, err := e.mutations(ctx, "1", table)
	return append(running, pending...), err
}

func (e Estate) mutations(ctx context.Context, where string, tables ...string) ([]string, error) {
	return ch.Gather[string](ctx, e.Cluster, fmt.Sprintf(
		"SELECT DISTINCT concat(mutation_id, ' on ', table) FROM %s WHERE database = %s AND table IN (%s) AND NOT is_done AND %s",
		e.All("system.mutations"), sqltext.String(e.Database), sqltext.Strings(tables), where))
}

// AwaitOrphans ends the writes that outlived their client. Queries are killed; mutations
// and queued DDL are waited for. mark is what the tool's own deletes carry.
func (e Estate) AwaitOrphans(ctx context.Context, mark string) error {
	start := time.Now()
	return e.Await(ctx, func() ([]string, error) {
		orphans := fmt.Sprintf("startsWith(query_id, %s) AND query_kind != 'Select' AND elapsed >= %f", sqltext.String(e.Tag), time.Since(start).Seconds())
		running, err := ch.Gather[string](ctx, e.Cluster, "SELECT concat('query ', query_id) FROM "+e.All("system.processes")+" WHERE "+orphans)
		if err != nil {
			return nil, err
		}
		if len(running) > 0 {
			// Another user's query, one on another replica, and one that may be a ledger entry are only waited for.
			_ = e.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
				return conn.Exec(ctx, "KILL QUERY WHERE "+orphans+" AND elapsed > 1 AND user = currentUser() ASYNC")
			})
			return running, nil
		}
		if e.Routing == ch.OnCluster {
			queued, err := ch.Select[string](ctx, e.First(), "SELECT concat(entry, ' on ', ifNull(host, '?')) FROM system.distributed_ddl_queue "+
				"WHERE status IN ('Inactive', 'Active') AND (startsWith(settings['log_comment'], "+sqltext.String(e.Tag)+") "+
				// An operator's own statement may be about to change the names too.
				"OR match(query, '^(EXCHANGE|RENAME) ') AND position(query, "+sqltext.String(e.Database)+") > 0 "+
				"AND multiSearchAny(query, ["+sqltext.Strings(e.Names.Own())+"]))")
			if err != nil || len(queued) > 0 {
				return queued, err
			}
		}
		return e.mutations(ctx, "position(command, "+mark+") > 0", e.Names.Own()...)
	})
}

// Await calls look until it names nothing to wait for, and says why it waits once that takes long.
func (e Estate) Await(ctx context.Context, look func() ([]string, error)) error {
	for pause := poll; ; pause = min(pause*3/2, slowestPoll) {
		waiting, err := look()
		if err != nil || len(waiting) == 0 {
			if pause == slowestPoll {
				e.Events.Emit(event.Throttled{})
			}
			return err
		}
		if pause == slowestPoll {
			e.Events.Emit(event.Throttled{Reason: "waiting for " + strings.Join(waiting[:min(len(waiting), 3)], ", ")})
		}
		if err := ch.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
