// Package cluster_test runs cutovers over several nodes and over each kind of connection.
package cluster_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// wantFault demands an error of a kind that says each of some things.
func wantFault(t *testing.T, err error, kind fault.Kind, says ...string) {
	t.Helper()
	if fault.Of(err) != kind || slices.ContainsFunc(says, func(s string) bool { return !strings.Contains(err.Error(), s) }) {
		t.Fatalf("got %s: %v\nwant %s, with %q", fault.Of(err), err, kind, says)
	}
}

func dial(t *testing.T, dsn string) *ch.Conn {
	t.Helper()
	conn := must(ch.Dial(t.Context(), dsn, ch.Options{Tag: "test"}))(t)
	t.Cleanup(conn.Close)
	return conn
}

func nodeID(db sandboxtest.DB) string { return db.String("SELECT " + ch.NodeID) }

func loadPlan(t *testing.T) *plan.Plan { return must(plan.Load("testdata/plan.yaml"))(t) }

// loadedRows is how many ids an estate starts with, over all its nodes.
const loadedRows = 600

// estate is the plan's tables in a database of one name on some nodes. Node n of k holds the ids with id % k = n.
type estate struct {
	*testing.T
	plan   *plan.Plan
	dbs    []sandboxtest.DB
	dsns   []string
	events event.Sink
}

func newEstate(t *testing.T, nodes ...*sandbox.Node) *estate {
	t.Helper()
	first := sandboxtest.On(t, nodes[0])
	dbs := []sandboxtest.DB{first}
	for _, node := range nodes[1:] {
		dbs = append(dbs, sandboxtest.Named(t, node, first.Name))
	}
	return estateIn(t, dbs...)
}

func estateIn(t *testing.T, dbs ...sandboxtest.DB) *estate {
	t.Helper()
	e := &estate{T: t, plan: loadPlan(t), dbs: dbs}
	for n, db := range dbs {
		db.Exec(sqltext.Statements(e.plan.Rehearsal.Schema.Text)...)
		db.Exec(fmt.Sprintf("INSERT INTO items SELECT number, 0, 0 FROM numbers(%d) WHERE number %% %d = %d", loadedRows, len(dbs), n))
		e.dsns = append(e.dsns, db.DSN)
	}
	return e
}

// try runs one command as a process of its own would, with every gate confirmed.
func (e *estate) try(run h.Command) (cutover.Result, error) {
	return run.Run(e.Context(), e.plan, cutover.Options{DSNs: e.dsns, Events: e.events, Confirm: slices.Collect(maps.Keys(e.plan.Gates))})
}

func (e *estate) reach(want state.State, run h.Command) {
	e.Helper()
	result, err := e.try(run)
	if err != nil || result.State != want {
		e.Fatalf("state %s, want %s: %v", result.State, want, err)
	}
}

// refuses also demands that the command changed no table's name or definition.
func (e *estate) refuses(run h.Command, kind fault.Kind, says ...string) {
	e.Helper()
	before := e.tables()
	_, err := e.try(run)
	wantFault(e.T, err, kind, says...)
	if after := e.tables(); !slices.Equal(before, after) {
		e.Fatalf("the tables were\n%q\nand are\n%q", before, after)
	}
}

func (e *estate) tables() (all []string) {
	for _, db := range e.dbs {
		all = append(all, db.Strings("SELECT (uuid, create_table_query) FROM system.tables WHERE database = currentDatabase() ORDER BY name")...)
	}
	return all
}

// onStatement calls f just before each statement that starts with a prefix is sent.
func onStatement(prefix string, f func()) event.Sink {
	return func(e event.Event) {
		if s, ok := e.(event.Statement); ok && strings.HasPrefix(s.SQL, prefix) {
			f()
		}
	}
}
