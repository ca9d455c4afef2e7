package cluster_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/grants"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

// protocol is one way into a node.
type protocol struct {
	dsn  func(*sandbox.Node, string) string
	addr func(*sandbox.Node) string
}

func eachProtocol(t *testing.T, run func(*testing.T, protocol)) {
	t.Run("native", func(t *testing.T) { run(t, protocol{(*sandbox.Node).DSN, (*sandbox.Node).Addr}) })
	t.Run("http", func(t *testing.T) { run(t, protocol{(*sandbox.Node).HTTPDSN, (*sandbox.Node).HTTPAddr}) })
}

func TestLifecycleOverHTTPTagsEveryStatement(t *testing.T) {
	server := sandboxtest.Server(t)
	e := newEstate(t, server.Node)
	db, app := e.dbs[0], e.startApp()
	e.dsns = []string{server.HTTPDSN(db.Name)}
	var mu sync.Mutex
	var sent []string
	e.events = func(ev event.Event) {
		mu.Lock()
		defer mu.Unlock()
		if s, ok := ev.(event.Statement); ok {
			sent = append(sent, s.ID)
		}
	}
	e.reach(state.Wrapped, h.Wrap)
	app.wantIn("items_local")
	e.reach(state.RolledBack, h.Back)
	app.wantIn("items")

	// The application speaks the native protocol, and this test's own queries name a format of their own.
	// Killing a heartbeat that is in flight when a run ends makes the server log an internal query in our name.
	db.Exec("SYSTEM FLUSH LOGS query_log")
	const tools = " FROM system.query_log WHERE current_database = currentDatabase() AND interface = 2 AND is_initial_query AND NOT is_internal" +
		" AND http_user_agent LIKE '%clickhouse-go%'"
	if logged := db.Strings("SELECT DISTINCT query_id" + tools + " AND startsWith(query_id, log_comment || ':')"); len(logged) < len(sent)*9/10 {
		t.Errorf("sent %d statements, and query_log has %d with their log_comment", len(sent), len(logged))
	}
	// These open a connection, before it is known that the user may send a setting.
	greetings := []string{"SELECT displayName(), ", "SELECT " + ch.NodeID}
	for _, query := range db.Strings("SELECT DISTINCT query" + tools + " AND NOT (startsWith(query_id, 'orchestrate:') AND startsWith(query_id, log_comment || ':'))") {
		if !slices.ContainsFunc(greetings, func(g string) bool { return strings.HasPrefix(query, g) }) {
			t.Errorf("no query id or log_comment on: %s", query)
		}
	}
}

func TestReadTimeoutDoesNotLimitAStatement(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		const slow = "SELECT toString(sleep(0.5))"
		dsn := p.dsn(sandboxtest.Server(t).Node, "default") + "?read_timeout=100ms"
		must(ch.One[string](t.Context(), dial(t, dsn), slow))(t)

		bare := clickhouse.OpenDB(must(clickhouse.ParseDSN(dsn))(t))
		defer bare.Close()
		if err := bare.QueryRow(slow).Scan(new(string)); err == nil || !strings.Contains(err.Error(), "timeout") {
			t.Errorf("control: the bare driver gave %v", err)
		}
	})
}

func TestCancellingKillsTheStatement(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		db := sandboxtest.Database(t)
		db.Exec("CREATE TABLE sink (n UInt8) ENGINE = Null")
		conn := dial(t, p.dsn(sandboxtest.Server(t).Node, db.Name))
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() {
			ended <- conn.Exec(ctx, "INSERT INTO sink SELECT sleep(0.05) FROM system.numbers", ch.Set("max_block_size", 1))
		}()
		const running = "SELECT count() FROM system.processes WHERE current_database = currentDatabase() AND query_kind = 'Insert' AND NOT is_cancelled"
		for len(ended) == 0 && db.String(running) == "0" {
			continue
		}
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) || db.String(running) != "0" {
			t.Errorf("got %v, with %s still running", err, db.String(running))
		}
	})
}

func TestReadOnlyUsers(t *testing.T) {
	const database = "shop"
	var read []string
	for _, grant := range grants.For(loadPlan(t), database, nil, grants.Options{User: "u", Routing: ch.Direct})[0].Grants {
		read = append(read, strings.TrimSuffix(grant, " TO "+sqltext.Ident("u")))
	}
	server := sandboxtest.Start(t, sandbox.Options{Users: []sandbox.User{{Name: "one", Readonly: 1, Grants: read}, {Name: "two", Readonly: 2, Grants: read}}})
	admin := estateIn(t, sandboxtest.Named(t, server.Node, database))
	as := func(user string) *estate {
		e := *admin
		e.dsns = []string{server.DSNAs(user, database)}
		return &e
	}
	as("one").refuses(h.Observe, fault.Refused, "readonly=1", "Use readonly=2")

	reader := as("two")
	preview := func(opts cutover.PreviewOptions) h.Command {
		return func(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) {
			p, err := c.Preview(ctx, opts)
			if err == nil && (len(p.Steps) == 0 || p.Estimate == nil) {
				t.Errorf("an empty preview: %+v", p)
			}
			return cutover.Result{State: p.State}, err
		}
	}
	verify := func(ctx context.Context, c *cutover.Cutover) (cutover.Result, error) {
		comparison, err := c.Verify(ctx, cutover.VerifyOptions{Keys: 1})
		return cutover.Result{State: comparison.State}, err
	}
	reader.reach(state.Original, h.Observe)
	reader.reach(state.Original, preview(cutover.PreviewOptions{SQL: true}))
	reader.refuses(verify, fault.Differs)
	reader.refuses(h.Apply("backfill"), fault.Refused, "readonly=2")
	admin.reach(state.Original, h.Apply("backfill"))
	reader.reach(state.Original, verify)
	admin.reach(state.Exchanged, h.Exchange)
	reader.reach(state.Exchanged, h.Observe)
	reader.reach(state.Exchanged, verify)
	reader.reach(state.Exchanged, preview(cutover.PreviewOptions{Rollback: &cutover.RollbackOptions{}, SQL: true}))
}

func TestRehearsalTouchesOnlyItsScratchDatabase(t *testing.T) {
	// The plan and the DSN both name a database that holds the real tables.
	e := newEstate(t, sandboxtest.Server(t).Node)
	db := e.dbs[0]
	e.plan.Database = db.Name
	databases, tables, start := db.Strings("SHOW DATABASES"), e.tables(), db.String("SELECT now64(6)")
	report, err := rehearse.Run(t.Context(), rehearse.Options{
		Plan: e.plan, Scenario: rehearse.Wrap, DSNs: e.dsns, Shape: rehearse.Shape{Rows: 500}, Traffic: rehearse.Traffic{Writes: 3, Deletes: -1},
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, report.Text())
	}
	if !slices.Equal(databases, db.Strings("SHOW DATABASES")) || !slices.Equal(tables, e.tables()) {
		t.Errorf("the rehearsal left %q, and %q", db.Strings("SHOW DATABASES"), e.tables())
	}
	touched := func() []string {
		db.Exec("SYSTEM FLUSH LOGS query_log")
		return db.Strings("SELECT DISTINCT arrayJoin(databases) AS d FROM system.query_log WHERE query_start_time_microseconds > '" + start +
			"' AND d NOT IN ('system', '_table_function')")
	}
	if got := touched(); len(got) != 1 || !strings.HasPrefix(got[0], "rehearsal_") {
		t.Errorf("the rehearsal's statements touched %q", got)
	}
	if db.String("SELECT max(id) FROM items"); !slices.Contains(touched(), db.Name) {
		t.Error("control: a read of the real table does not show")
	}
}
