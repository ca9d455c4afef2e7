package grants_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/grants"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// accounts are the users of the lifecycle, each with the moves whose grants it holds.
var accounts = map[string][]state.Move{
	"reader":    nil,
	"copier":    {state.Copy, state.CatchUp, state.Verify},
	"swapper":   {state.Exchange},
	"wrapper":   {state.Wrap},
	"unwrapper": {state.Unwrap},
	"a":         {state.RollbackA},
	"b":         {state.RollbackB},
	"c":         {state.RollbackC},
	"repairer":  {state.Repair},
	"finalizer": {state.Finalize},
}

func traces(t *testing.T) *plan.Plan {
	t.Helper()
	p, err := plan.Load("../../plans/traces.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func user(p *plan.Plan, name string, readonly int, moves []state.Move, routing ch.Routing) sandbox.User {
	u := sandbox.User{Name: name, Readonly: readonly}
	for _, set := range grants.For(p, p.Database, moves, grants.Options{User: name, Routing: routing}) {
		for _, grant := range set.Grants {
			u.Grants = append(u.Grants, strings.TrimSuffix(grant, " TO "+sqltext.Ident(name)))
		}
	}
	return u
}

// estate is the traces tables, and the application's own copy of what the live one should hold.
type estate struct {
	*testing.T
	plan   *plan.Plan
	server *sandbox.Server
	db     sandboxtest.DB
	rounds int
}

// traffic inserts rows and deletes older ones, so that the next step has both to carry.
func (e *estate) traffic(deleteFrom string) {
	e.rounds++
	rows := fmt.Sprintf("SELECT concat('01900000-0000-7000-8000-', leftPad(toString(%d + number), 12, '0')), 'w', repeat('p', 36), 'n' FROM numbers(50)", 100*e.rounds)
	gone := fmt.Sprintf("endsWith(id, '0%d')", e.rounds%10)
	e.db.Exec("INSERT INTO traces (id, workspace_id, project_id, name) "+rows, "INSERT INTO expected "+rows,
		"DELETE FROM "+deleteFrom+" WHERE "+gone, "DELETE FROM expected WHERE "+gone)
}

func (e *estate) try(user string, run h.Command) (cutover.Result, error) {
	return run.Run(e.Context(), e.plan, cutover.Options{
		DSNs: []string{e.server.DSNAs(user, e.db.Name)}, Confirm: slices.Collect(maps.Keys(e.plan.Gates)),
	})
}

func (e *estate) as(user string, run h.Command, want state.State) {
	e.Helper()
	if result, err := e.try(user, run); err != nil || result.State != want {
		e.Fatalf("as %s: state %s, want %s: %v", user, result.State, want, err)
	}
	const ids = "SELECT toString(arraySort(groupUniqArray(toString(id)))) FROM "
	if got, want := e.db.String(ids+"traces"), e.db.String(ids+"expected"); got != want {
		e.Fatalf("as %s: the live table holds %s, want %s", user, got, want)
	}
}

func (e *estate) refused(user string, run h.Command, want string) {
	e.Helper()
	if _, err := e.try(user, run); fault.Of(err) != fault.Refused || !strings.Contains(err.Error(), want) {
		e.Fatalf("as %s: got %v, want a refusal with %q", user, err, want)
	}
}

func TestLifecycleWithExactlyTheGrants(t *testing.T) {
	p := traces(t)
	users := []sandbox.User{user(p, "readonly1", 1, nil, ch.Direct), user(p, "readonly2", 2, nil, ch.Direct)}
	for name, moves := range accounts {
		users = append(users, user(p, name, 0, moves, ch.Direct))
	}
	server := sandboxtest.Start(t, sandbox.Options{Users: users})
	e := &estate{T: t, plan: p, server: server, db: sandboxtest.Named(t, server.Node, p.Database)}
	e.db.Exec(sqltext.Statements(p.Rehearsal.Schema.Text)...)
	e.db.Exec("CREATE TABLE expected (id String, w String, p String, n String) ENGINE = MergeTree ORDER BY id")
	e.traffic("traces")

	e.refused("readonly1", h.Observe, "readonly=1")
	e.refused("readonly2", h.Apply("verify"), "readonly=2")
	e.refused("reader", h.Apply("verify"), "lacks INSERT, ALTER DELETE")
	e.as("copier", h.Apply("backfill"), state.Original)
	e.as("a", h.Back, state.Original)

	forward := func() {
		t.Helper()
		e.as("copier", h.Apply("backfill"), state.Original)
		e.traffic("traces")
		e.as("copier", h.Apply("verify"), state.Original)
		e.refused("copier", h.Exchange, "privileges")
		e.traffic("traces")
		e.as("swapper", h.Exchange, state.Exchanged)
		e.traffic("traces")
	}
	recycle := func() {
		t.Helper()
		window := cutover.RollbackOptions{Repair: true, From: time.Now().Add(-time.Hour), To: time.Now().Add(time.Hour)}
		e.db.Exec("ALTER TABLE traces UPDATE ttft = nan WHERE 1 SETTINGS mutations_sync = 2")
		e.as("repairer", h.Rollback(window), state.RolledBack)
		e.as("finalizer", h.Finalize, state.Original)
	}
	forward()
	e.as("b", h.Back, state.RolledBack)
	recycle()

	forward()
	e.as("wrapper", h.Wrap, state.Wrapped)
	e.as("unwrapper", h.Unwrap, state.Exchanged)
	e.as("wrapper", h.Wrap, state.Wrapped)
	e.as("readonly2", h.Observe, state.Wrapped)
	e.traffic("traces_local")
	e.as("c", h.Back, state.RolledBack)
	recycle()

	conn, err := ch.Dial(t.Context(), server.DSNAs("copier", p.Database), ch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, statement := range []string{
		"DELETE FROM traces WHERE 1", "ALTER TABLE traces DELETE WHERE 1", "ALTER TABLE traces UPDATE _row_exists = 0 WHERE 1",
		"ALTER TABLE traces UPDATE name = '' WHERE 1", "INSERT INTO traces (name) SELECT ''", "TRUNCATE TABLE traces", "DROP TABLE traces",
		"ALTER TABLE traces DROP PARTITION tuple()", "EXCHANGE TABLES traces AND traces_local_v2",
	} {
		if err := conn.Exec(t.Context(), statement); ch.Code(err) != ch.AccessDenied {
			t.Errorf("the copy's account ran %s: %v", statement, err)
		}
	}
	forward()
	e.as("finalizer", h.Finalize, state.Finalized)
}

// The sandbox cannot replicate, but it can parse the statements for a cluster that does.
func TestClusterGrantsParseAndRevokeAlike(t *testing.T) {
	db, p := sandboxtest.Database(t), traces(t)
	moves := slices.Concat(slices.Collect(maps.Values(accounts))...)
	var names, statements []string
	for _, set := range grants.For(p, "a`b c", moves, grants.Options{User: "o'neil`", Routing: ch.OnCluster, Replicated: true}) {
		names, statements = append(names, set.Name), slices.Concat(statements, set.Grants, set.Revokes)
		for i, grant := range set.Grants {
			if want := strings.NewReplacer("GRANT ", "REVOKE ", " TO ", " FROM ").Replace(grant); set.Revokes[i] != want {
				t.Errorf("got %s, want %s", set.Revokes[i], want)
			}
		}
	}
	if got, want := strings.Join(names, " "), "read copy exchange wrap rollback repair finalize"; got != want {
		t.Errorf("sets are %s, want %s", got, want)
	}
	parsed := strings.Join(db.Strings("SELECT formatQuerySingleLine(arrayJoin(["+sqltext.Strings(statements)+"]))"), "\n")
	for _, want := range []string{"CLUSTER", "REMOTE", "SYSTEM SYNC REPLICA", "replication_queue"} {
		if !strings.Contains(parsed, want) {
			t.Errorf("no grant of %s", want)
		}
	}
}

func TestReadSetReachesOtherReplicas(t *testing.T) {
	p := traces(t)
	server := sandboxtest.Start(t, sandbox.Options{Replicas: 2, Users: []sandbox.User{
		user(p, "reader", 2, nil, ch.OnCluster), user(p, "local", 2, nil, ch.Direct),
	}})
	e := &estate{T: t, plan: p, server: server}
	for _, node := range server.Nodes {
		e.db = sandboxtest.Named(t, node, p.Database)
		e.db.Exec(sqltext.Statements(p.Rehearsal.Schema.Text)...)
	}
	if result, err := e.try("reader", h.Observe); err != nil || result.State != state.Original {
		t.Errorf("state %s: %v", result.State, err)
	}
	e.refused("local", h.Observe, "Not enough privileges")
}
