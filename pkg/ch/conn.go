package ch

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// killTimeout bounds the attempt to kill a statement after its caller gave up.
const killTimeout = 5 * time.Second

// Options are what all of a run's connections share.
type Options struct {
	// Tag starts every query id, and is the log_comment.
	Tag string
	// Memory caps each statement, in bytes. Zero leaves the profile's cap.
	Memory uint64
	Events event.Sink
}

// Conn is a pool of connections to one node.
type Conn struct {
	// Node identifies the node, as NodeID does.
	Node string
	// Shard is the node's shard, counted from 0.
	Shard int
	// User, Version and Database describe the session; Database is the DSN's.
	User, Version, Database string
	// ReadOnly is set for a readonly=2 user.
	ReadOnly bool
	// Fence, once set, must pass before each Exec.
	Fence func(context.Context) error

	mutating sync.Mutex
	db       *sql.DB
	addr     string
	opts     Options
	profile  map[string]string
	base     clickhouse.Settings
}

// sequence numbers the statements of this process.
var sequence atomic.Uint64

func nextID(tag string) string { return fmt.Sprintf("%s:%d", tag, sequence.Add(1)) }

// Dial connects to one node.
func Dial(ctx context.Context, dsn string, opts Options) (*Conn, error) {
	driverOpts, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		db: sql.OpenDB(&pinned{opts: driverOpts, tag: opts.Tag}), addr: driverOpts.Addr[0], opts: opts,
		Database: driverOpts.Auth.Database, base: clickhouse.Settings{},
	}
	c.db.SetMaxIdleConns(16)
	if err := c.learn(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// learn reads who we are and which settings exist, since those differ by version.
func (c *Conn) learn(ctx context.Context) error {
	session, err := One[struct {
		Node, User, Version string
		Names, Values       []string
	}](ctx, c, "SELECT "+NodeID+", currentUser(), version(), groupArray(name), groupArray(value) FROM system.settings")
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	c.Node, c.User, c.Version = session.Node, session.User, session.Version
	c.profile = make(map[string]string, len(session.Names))
	for i, name := range session.Names {
		c.profile[name] = session.Values[i]
	}
	if c.profile["readonly"] == "1" {
		return fault.Refused.Errorf("user %s has readonly=1, which forbids the settings that make results trustworthy. "+
			"Use readonly=2 to read, or readonly=0 to write", sqltext.String(c.User))
	}
	c.ReadOnly = c.profile["readonly"] != "0"
	base := []Setting{{"log_comment", c.opts.Tag}}
	if memory := c.opts.Memory; memory > 0 {
		// Aggregations and sorts spill to disk well before the cap.
		base = append(base, Set("max_memory_usage", memory),
			Set("max_bytes_before_external_group_by", memory/4), Set("max_bytes_before_external_sort", memory/4),
			Set("max_bytes_ratio_before_external_group_by", 0), Set("max_bytes_ratio_before_external_sort", 0))
	}
	for _, pin := range pins {
		if c.profile[pin.Name] != pin.Value {
			base = append(base, pin)
		}
	}
	c.base = c.settings(base)
	return nil
}

// Close ends the connections.
func (c *Conn) Close() { _ = c.db.Close() }

// Exec runs a statement that changes something, at most once.
func (c *Conn) Exec(ctx context.Context, statement string, settings ...Setting) error {
	if c.Fence != nil {
		if err := c.Fence(ctx); err != nil {
			return err
		}
	}
	return c.Unfenced(ctx, statement, settings...)
}

// Mutate is Exec for mutations, one at a time: of two that start at the same instant,
// an unreplicated table can acknowledge one and never apply it.
func (c *Conn) Mutate(ctx context.Context, statement string) error {
	c.mutating.Lock()
	defer c.mutating.Unlock()
	return c.Exec(ctx, statement)
}

// Unfenced is Exec for the lock's own writes and for statements that change nothing.
func (c *Conn) Unfenced(ctx context.Context, statement string, settings ...Setting) error {
	return c.send(ctx, statement, settings, func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, statement)
		return err
	})
}

type progressKey struct{}

// Watch makes statements under ctx report the rows that they write. Only the native protocol does.
func Watch(ctx context.Context, wrote func(rows uint64)) context.Context {
	return context.WithValue(ctx, progressKey{}, wrote)
}

// send passes no arguments beside the SQL, since the driver would then rewrite ? and {a:b} inside it.
func (c *Conn) send(ctx context.Context, statement string, settings []Setting, f func(context.Context, *sql.Conn) error) error {
	id := nextID(c.opts.Tag)
	c.opts.Events.Emit(event.Statement{ID: id, SQL: statement})
	options := []clickhouse.QueryOption{clickhouse.WithQueryID(id), clickhouse.WithSettings(c.settings(settings))}
	if wrote, ok := ctx.Value(progressKey{}).(func(uint64)); ok {
		options = append(options, clickhouse.WithProgress(func(p *clickhouse.Progress) { wrote(p.WroteRows) }))
	}
	err := c.session(ctx, func(conn *sql.Conn) error { return f(clickhouse.Context(ctx, options...), conn) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		c.kill(id)
		return context.Cause(ctx)
	case Lost(err):
		return fmt.Errorf("no connection to %s: %w", c.addr, err)
	case Code(err) == AccessDenied || Code(err) == ReadOnly:
		return fault.Refused.Errorf("%w\nSee: orchestrate grants --help", err)
	}
	return err
}

// kill is best effort: the next run finds what is left by its query id.
func (c *Conn) kill(id string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(killTimeout, cancel).Stop()
	defer cancel()
	_ = c.session(ctx, func(conn *sql.Conn) error {
		ctx := clickhouse.Context(ctx, clickhouse.WithQueryID(nextID(c.opts.Tag)), clickhouse.WithSettings(c.settings(nil)))
		_, err := conn.ExecContext(ctx, "KILL QUERY WHERE query_id = "+sqltext.String(id)+" ASYNC")
		return err
	})
}

// Each streams a query's rows. The columns fill T's fields in order, or T itself if it is no struct.
func Each[T any](ctx context.Context, c *Conn, query string, f func(T) error, settings ...Setting) error {
	var row T
	targets := fields(reflect.ValueOf(&row).Elem())
	return c.send(ctx, query, settings, func(ctx context.Context, conn *sql.Conn) error {
		rows, err := conn.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			if err := f(row); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// fields lists pointers to v's fields, those of nested structs included.
func fields(v reflect.Value) (targets []any) {
	if v.Kind() != reflect.Struct {
		return []any{v.Addr().Interface()}
	}
	for _, field := range v.Fields() {
		targets = append(targets, fields(field)...)
	}
	return targets
}

// Select returns all of a query's rows, read as Each reads them.
func Select[T any](ctx context.Context, c *Conn, query string, settings ...Setting) ([]T, error) {
	var rows []T
	err := Each(ctx, c, query, func(row T) error {
		rows = append(rows, row)
		return nil
	}, settings...)
	return rows, err
}

// One returns a query's first row, or the zero T if there is none.
func One[T any](ctx context.Context, c *Conn, query string, settings ...Setting) (row T, err error) {
	rows, err := Select[T](ctx, c, query, settings...)
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
