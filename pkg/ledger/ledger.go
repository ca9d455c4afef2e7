// Package ledger keeps a cutover's progress, and its lock, in one append-only ClickHouse table.
package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// Format is the version of the entries that this build writes, and the newest that it reads.
const Format = 1

// Kind says what an entry's body is.
type Kind string

// Entry is one row of the ledger.
type Entry struct {
	Kind Kind      `json:"kind"`
	At   time.Time `json:"at"`
	// Run identifies the process that wrote it, and Who the person and machine.
	Run  string          `json:"run"`
	Who  string          `json:"who"`
	Body json.RawMessage `json:"body"`
}

// Ledger is one run's view of the entries for one live table.
type Ledger struct {
	Cluster *ch.Cluster
	// Name is the ledger's table, and KeeperPath its place if it is replicated.
	Name, KeeperPath string
	// Target is the live table.
	Target   string
	Run, Who string

	sequence atomic.Uint64
}

// CreateSQL is the statement that a DBA may run beforehand.
func (l *Ledger) CreateSQL() string {
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s%s (
    format UInt16, target String, kind LowCardinality(String), at DateTime64(6, 'UTC'),
    run String, sequence UInt64, who String, body String
) ENGINE = %s ORDER BY (target, kind, at)`, l.table(), l.Cluster.On(), l.Cluster.ReplicatedEngine(l.KeeperPath))
}

func (l *Ledger) table() string { return l.Cluster.Table(l.Name) }

func (l *Ledger) conn() *ch.Conn { return l.Cluster.First() }

// Exists reports whether the table is there.
func (l *Ledger) Exists(ctx context.Context) (bool, error) {
	return ch.One[bool](ctx, l.conn(), fmt.Sprintf("SELECT count() > 0 FROM system.tables WHERE database = %s AND name = %s",
		sqltext.String(l.Cluster.Database), sqltext.String(l.Name)))
}

// Create makes the table.
func (l *Ledger) Create(ctx context.Context) error {
	return ch.Queued(l.conn().Unfenced(ctx, l.CreateSQL()))
}

// Append writes an entry under the lock.
func Append[Body any](ctx context.Context, l *Ledger, kind Kind, body Body) error {
	statement, err := insert(l, kind, body)
	if err != nil {
		return err
	}
	return l.conn().Exec(ctx, statement)
}

func insert[Body any](l *Ledger, kind Kind, body Body) (string, error) {
	text, err := json.Marshal(body)
	return fmt.Sprintf("INSERT INTO %s (format, target, kind, at, run, sequence, who, body) SELECT %d, %s, %s, now64(6), %s, %d, %s, %s",
		l.table(), Format, sqltext.String(l.Target), sqltext.String(string(kind)), sqltext.String(l.Run),
		l.sequence.Add(1), sqltext.String(l.Who), sqltext.String(string(text))), err
}

// selectRows sees what was written on the other replicas too. A missing table has no rows.
func selectRows[Row any](ctx context.Context, l *Ledger, query string) (rows []Row, err error) {
	if l.Cluster.Routing != ch.Direct && !l.conn().ReadOnly {
		err = l.conn().Sync(ctx, l.table())
	}
	if err == nil {
		rows, err = ch.Select[Row](ctx, l.conn(), query)
	}
	if ch.Code(err) == ch.UnknownTable {
		return nil, nil
	}
	return rows, err
}

// Read returns the entries in order, less those of the lock. A missing table has none.
func (l *Ledger) Read(ctx context.Context) ([]Entry, error) {
	rows, err := selectRows[struct {
		Format         uint16
		Kind           Kind
		At             int64
		Run, Who, Body string
	}](ctx, l, fmt.Sprintf(
		"SELECT format, kind, toUnixTimestamp64Micro(at), run, who, body FROM %s WHERE target = %s AND (kind NOT IN (%s) OR format > %d) ORDER BY at, sequence",
		l.table(), sqltext.String(l.Target), lockKinds, Format))
	var entries []Entry
	for _, row := range rows {
		if row.Format > Format {
			return nil, fault.Refused.Errorf("the ledger %s has entries of format %d, and this build reads up to %d. Upgrade orchestrate", l.Name, row.Format, Format)
		}
		entries = append(entries, Entry{row.Kind, time.UnixMicro(row.At).UTC(), row.Run, row.Who, json.RawMessage(row.Body)})
	}
	return entries, err
}
