// Package rehearse runs a whole cutover on generated rows, under an application that never pauses,
// and judges the result against that application's own record.
//
// Run does all of it. Its parts also stand alone: Create makes and fills the tables, Estate.Start runs
// the application, and Estate.Judge is the oracle. They talk to the server as any client would, and
// share no code with the mechanisms that they judge.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// Estate is a plan's tables in one database, with the record of what was done to them.
type Estate struct {
	*generator
	plan *plan.Plan
	site site
	// conn reaches the first shard, which gets every row. ddl reaches each node that needs a CREATE.
	conn driver.Conn
	ddl  []driver.Conn
	// skew is how far the server's clock is ahead.
	skew time.Duration

	// record holds each key that an App has touched, and drawn each row number handed to one.
	record map[string]*entity
	drawn  map[int]bool
}

// Create makes the tables of the plan's rehearsal.schema in an existing database, and loads the live
// one. There is a DSN for each shard; the rows go to the first. Where the plan's cluster has replicas,
// the tables are replicated. The caller closes the Estate and drops the database.
func Create(ctx context.Context, p *plan.Plan, dsns []string, database string, shape Shape) (_ *Estate, err error) {
	if err := needsSchema(p); err != nil {
		return nil, err
	}
	if shape, err = shape.withDefaults(); err != nil {
		return nil, err
	}
	e, err := reach(ctx, p, dsns, database, database)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = e.Close()
		}
	}()
	if err := e.define(ctx, p.Rehearsal.Schema.Text); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Rehearsal.Schema.Name, err)
	}
	if err := e.study(ctx, shape); err != nil {
		return nil, err
	}
	if err := e.load(ctx); err != nil {
		return nil, fmt.Errorf("loading rows: %w", err)
	}
	if len(e.old.views) > 0 {
		err = e.define(ctx, e.witnessSchema())
	}
	return e, err
}

// reach connects to each shard, in the database login, and finds out how DDL must be sent.
func reach(ctx context.Context, p *plan.Plan, dsns []string, database, login string) (*Estate, error) {
	if len(dsns) == 0 {
		return nil, errors.New("no server was given")
	}
	e := &Estate{plan: p, site: site{database: database}, record: map[string]*entity{}, drawn: map[int]bool{}}
	for _, dsn := range dsns {
		conn, err := connect(dsn, login)
		if err != nil {
			return nil, errors.Join(err, e.Close())
		}
		e.ddl = append(e.ddl, conn)
	}
	e.conn = e.ddl[0]
	var now int64
	var replicas uint64
	err := e.conn.QueryRow(ctx, "WITH (SELECT (groupArray('{' || macro || '}'), groupArray(substitution)) FROM system.macros) AS m "+
		"SELECT toUnixTimestamp64Micro(now64(6)), count() FROM system.clusters WHERE replica_num > 1 AND cluster = "+
		"arrayFold((name, macro, value) -> replaceAll(name, macro, value), m.1, m.2, "+sqltext.String(p.Cluster)+")").Scan(&now, &replicas)
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.skew = time.Until(time.UnixMicro(now))
	if replicas > 0 {
		e.site.cluster, e.site.keeperPath = p.Cluster, fmt.Sprintf("%s/%s/tables", p.Ledger.KeeperPath, database)
	}
	return e, nil
}

func connect(dsn, database string) (driver.Conn, error) {
	options, err := ch.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	if database != "" {
		options.Auth.Database = database
	}
	options.MaxOpenConns, options.MaxIdleConns = 32, 32
	options.ReadTimeout = time.Hour
	// An acknowledgement must mean that the rows are stored, whatever the user's profile says.
	options.Settings["wait_for_async_insert"] = 1
	options.Settings["distributed_foreground_insert"] = 1
	options.Settings["lightweight_deletes_sync"] = 2
	options.Settings["parallel_distributed_insert_select"] = 0
	options.Settings["max_partitions_per_insert_block"] = 0
	options.Settings["max_query_size"] = 16 << 20
	return clickhouse.Open(options)
}

// Close ends the connections. It drops nothing.
func (e *Estate) Close() error { return errors.Join(each(e.ddl, driver.Conn.Close)...) }

func (e *Estate) live() string { return sqltext.Ident(e.plan.Tables.Live) }

// now is the server's time.
func (e *Estate) now() time.Time { return time.Now().Add(e.skew) }

// everywhere runs DDL on every node.
func (e *Estate) everywhere(ctx context.Context, statement string) error {
	for _, conn := range e.ddl {
		if err := conn.Exec(ctx, statement); err != nil || e.site.cluster != "" {
			return err
		}
	}
	return nil
}

// define runs a script of CREATE statements, once all of them are known to stay within the site.
func (e *Estate) define(ctx context.Context, script string) error {
	statements := sqltext.Statements(script)
	for i := range statements {
		// The server's own spelling has no EXTRACT(... FROM ...) or the like to mistake for a table.
		err := e.conn.QueryRow(ctx, "SELECT formatQuerySingleLine("+sqltext.String(statements[i])+")").Scan(&statements[i])
		if err != nil {
			return fmt.Errorf("statement %d: %s", i+1, parity.Brief(err))
		}
		if statements[i], err = e.site.confine(statements[i]); err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err)
		}
	}
	for i, statement := range statements {
		if err := e.everywhere(ctx, statement); err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err)
		}
	}
	return nil
}

// study reads the two tables and builds the generator. It draws the rows' dates closer until the TTL spares them.
func (e *Estate) study(ctx context.Context, shape Shape) error {
	old, err := describe(ctx, e.conn, e.plan.Tables.Live)
	if err != nil {
		return err
	}
	successor, err := describe(ctx, e.conn, e.plan.Tables.Successor)
	if err != nil {
		return err
	}
	l, err := newLayout(e.plan, old, successor)
	if err != nil {
		return err
	}
	d := dice{Shape: shape, now: e.now().Truncate(time.Second), span: time.Duration(shape.Weeks) * 7 * 24 * time.Hour}
	for ; d.span > time.Minute; d.span /= 2 {
		if e.generator, err = newGenerator(ctx, e.conn, l, e.plan.Rehearsal.Rows, d); err != nil {
			return err
		}
		if spared, err := e.outlives(ctx, e.conn); err != nil {
			return err
		} else if spared {
			return e.distinctKeys(ctx, e.conn)
		}
	}
	return errors.New("the table's TTL would remove rows during the rehearsal: load fewer rows, or lengthen the TTL in the rehearsal's schema")
}

// blockSize keeps a block of generated rows near 16 MiB.
func (e *Estate) blockSize() string {
	return fmt.Sprintf("max_block_size = %d", max(64, 16<<20/(1000+4*e.dice.PayloadBytes)))
}

// load writes the later revisions as small parts of their own, which stay unmerged beside the large ones.
func (e *Estate) load(ctx context.Context) error {
	columns := commas(each(e.old.writable(), quoted))
	for _, layer := range e.layers {
		err := e.conn.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s SETTINGS max_insert_threads = 2, %s",
			e.live(), columns, e.rows(layer.numbers(0, e.dice.Rows)), e.blockSize()))
		if err != nil {
			return err
		}
	}
	return nil
}
