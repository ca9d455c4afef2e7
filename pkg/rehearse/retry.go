package rehearse

import (
	"context"
	"errors"
	"time"
	"uuid"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/cenkalti/backoff/v7"

	"orchestrate/pkg/sqltext"
)

// retryable are the errors that an application must expect from a swap, a wrap or a restart.
var retryable = map[int32]bool{
	0:   true, // no answer
	60:  true, // UNKNOWN_TABLE, between the steps of a RENAME
	209: true, // SOCKET_TIMEOUT
	210: true, // NETWORK_ERROR
	216: true, // QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING: the last attempt outlived its connection
	218: true, // TABLE_IS_DROPPED
	236: true, // ABORTED
	242: true, // TABLE_IS_READ_ONLY
	319: true, // UNKNOWN_STATUS_OF_INSERT
	341: true, // UNFINISHED
	394: true, // QUERY_WAS_CANCELLED
	741: true, // TABLE_UUID_MISMATCH, in a race with EXCHANGE
	999: true, // KEEPER_EXCEPTION
}

// patience outlasts a server's restart.
const patience = time.Minute

// raced marks an error of any code as one to retry.
type raced struct{ error }

func (r raced) Unwrap() error { return r.error }

// retry repeats an attempt until it is acknowledged, and returns how many ended in an error.
//
// The attempts share a query id, so that none can still be running once the key's next operation starts.
// Each has its own deduplication token, so that a replicated table keeps a row that is sent twice on purpose.
func (a *App) retry(ctx context.Context, attempt func(context.Context) error) (doubts int, err error) {
	id := "rehearsal-" + uuid.New().String()
	pauses := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: 500 * time.Millisecond}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt(clickhouse.Context(ctx, clickhouse.WithQueryID(id),
			clickhouse.WithSettings(clickhouse.Settings{"max_threads": 1, "insert_deduplication_token": uuid.New().String()})))
		if err == nil || ctx.Err() != nil {
			return struct{}{}, err
		}
		doubts++
		var code int32
		if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
			code = exception.Code
		}
		a.locked(func() { a.activity.Errors[code]++ })
		if _, race := errors.AsType[raced](err); !race && !retryable[code] {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(patience))
	if err = backoff.LastError(err); err != nil && ctx.Err() == nil {
		a.locked(func() { a.activity.Failed.add(id, sqltext.Printable(err.Error())) })
	}
	return doubts, err
}

// exec is an attempt at one statement.
func (a *App) exec(statement string) func(context.Context) error {
	return func(ctx context.Context) error { return a.conn.Exec(ctx, statement) }
}
