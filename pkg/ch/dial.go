// Package ch talks to ClickHouse: one pinned replica per shard, pinned settings,
// an id on every statement, and DDL routed to every node.
package ch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	// NodeID is the SQL that identifies the node on which it runs.
	NodeID = "concat(hostName(), ':', toString(tcpPort()))"

	// dialAttempts is how often a load balancer may hand us another replica before we give up.
	dialAttempts = 16
)

var (
	errRedial    = errors.New("the HTTP connection was closed")
	errOtherNode = errors.New("the address keeps leading to another replica")
)

// pinned opens connections only to the node that the first one reached. A pool
// behind a load balancer would otherwise read on one replica what it wrote on another.
type pinned struct {
	opts *clickhouse.Options
	tag  string
	node atomic.Pointer[string]
}

func (p *pinned) Driver() driver.Driver { return clickhouse.Connector(p.opts).Driver() }

func (p *pinned) Connect(ctx context.Context) (driver.Conn, error) {
	ctx = clickhouse.Context(ctx, clickhouse.WithQueryID(""), clickhouse.WithSettings(nil))
	for range dialAttempts {
		conn, err := clickhouse.Connector(p.oneSocket()).Connect(ctx)
		if err != nil {
			return nil, err
		}
		node, err := identify(clickhouse.Context(ctx, clickhouse.WithQueryID(nextID(p.tag))), conn)
		if err == nil && (p.node.CompareAndSwap(nil, &node) || *p.node.Load() == node) {
			return conn, nil
		}
		if _ = conn.Close(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w than %s; connect to that node directly", errOtherNode, *p.node.Load())
}

// oneSocket stops the HTTP transport from silently dialling again, which would skip the identity check.
func (p *pinned) oneSocket() *clickhouse.Options {
	opts := *p.opts
	if opts.Protocol == clickhouse.HTTP {
		var dialled atomic.Bool
		opts.DialContext = func(ctx context.Context, addr string) (net.Conn, error) {
			if dialled.Swap(true) {
				return nil, errRedial
			}
			return (&net.Dialer{Timeout: opts.DialTimeout}).DialContext(ctx, "tcp", addr)
		}
	}
	return &opts
}

func identify(ctx context.Context, conn driver.Conn) (string, error) {
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, "SELECT "+NodeID, nil)
	if err != nil {
		return "", err
	}
	row := make([]driver.Value, 1)
	err = errors.Join(rows.Next(row), rows.Close())
	return fmt.Sprint(row[0]), err
}

// session runs f on one connection. Unlike sql.DB's own methods it never
// repeats a statement that may have been sent: a second EXCHANGE would swap back.
func (c *Conn) session(ctx context.Context, f func(*sql.Conn) error) error {
	for {
		conn, err := c.db.Conn(ctx)
		if err != nil {
			return err
		}
		if err = f(conn); err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // takes it out of the pool
		}
		if _ = conn.Close(); !errors.Is(err, errRedial) {
			return err
		}
	}
}
