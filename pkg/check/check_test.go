package check

import (
	"cmp"
	"strings"
	"testing"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

const (
	retyped   = "columns: {v: {reason: r}}\n"
	lossy     = "columns: {v: {reason: r, lossy: true}}\n"
	bridged   = "changes: {deleted: {table: gone, time: at, where: k >= 0, key: {k: k}}}\n"
	exchanged = "EXCHANGE TABLES t AND t2; RENAME TABLE t2 TO bak;"
	hundred   = "INSERT INTO t (k, at) SELECT number, 1 FROM numbers(100);"
	byValue   = "PARTITION BY v"
)

// Each case that fails stands next to a control that differs in little else.
func TestChecksOnOneServer(t *testing.T) {
	alike := tables("Int32", "Int32")
	projected := func(name, mode string) string {
		return table(name, "v Int32, PROJECTION p (SELECT * ORDER BY v)",
			"SETTINGS deduplicate_merge_projection_mode = 'rebuild', lightweight_mutation_projection_mode = '"+mode+"'")
	}
	dictionary := func(on string) string {
		return "CREATE DICTIONARY d (k UInt64, v Int32) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE '" + on + "')) LAYOUT(FLAT()) LIFETIME(0);"
	}
	text := tables("String", "Int32") + "INSERT INTO t SELECT number, 1, toString(number) FROM numbers(500);"
	wide := tables("Int32", "Int64") + exchanged + "INSERT INTO t VALUES (1, 1, 1), (7, 1, 5000000000);"
	for _, c := range []struct {
		name, sql, plan, requires string
		move                      state.Move
		begun, discard            bool
		fails                     string
		says                      []string
	}{
		{name: "alike", sql: alike + hundred},
		{name: "summing", sql: table("t", "", "") + "CREATE TABLE t2 AS t ENGINE = SummingMergeTree ORDER BY k", fails: "engine", says: []string{"SummingMergeTree"}},
		{name: "all failures at once", sql: table("t", "v Int32", "TTL at + INTERVAL 99 YEAR") + table("t2", "", ""), plan: bridged,
			fails: "schema-parity storage-parity bridge", says: []string{"t.v is missing from t2", "toIntervalYear(99)", "remove the hint at t.yaml:"}},
		{name: "another TTL allowed", sql: table("t", "", "TTL at + INTERVAL 9 YEAR") + table("t2", "", ""), plan: "differences: [{in: ttl, new: none, reason: r}]"},
		{name: "harmless drift", sql: table("t", "", "") + table("t2", "v Int32", "")},

		{name: "rows of its own", sql: alike + hundred + "INSERT INTO t2 SELECT number + 90, 1, 0 FROM numbers(20)",
			fails: "empty-successor", says: []string{"10 of 20 keys", "orchestrate rollback t.yaml"}},
		{name: "rows of its own, begun", sql: alike + "INSERT INTO t2 VALUES (1, 1, 1)", begun: true},
		{name: "a script's copy", sql: alike + hundred + "INSERT INTO t2 SELECT number + 50, 1, 0 FROM numbers(52)", says: []string{"earlier copy"}},
		{name: "a script's copy, then deletes", plan: bridged, sql: alike + table("gone", "", "") +
			"INSERT INTO t2 SELECT number, 1, 0 FROM numbers(20); INSERT INTO gone SELECT k, at FROM t2", says: []string{"earlier copy"}},
		{name: "deletes of other keys", plan: bridged, sql: alike + table("gone", "", "") +
			"INSERT INTO t2 SELECT number, 1, 0 FROM numbers(20); INSERT INTO gone SELECT k + 15, at FROM t2", fails: "empty-successor"},

		{name: "numbers as text", sql: text, plan: retyped},
		{name: "throws", sql: text + "INSERT INTO t SELECT number + 1000, 1, if(number = 321, 'x', '1') FROM numbers(500)", plan: lossy,
			fails: "conversions", says: []string{"v cannot be converted", "(1321) has 'x'"}},
		{name: "loses", sql: text + "INSERT INTO t VALUES (900, 1, '007'), (901, 1, '08')", plan: retyped, fails: "conversions", says: []string{"in 2 rows", "(900) has '007'"}},
		{name: "loses, as declared", sql: text + "INSERT INTO t VALUES (900, 1, '007')", plan: lossy},
		{name: "invalid conversion", sql: text, plan: "columns: {v: {reason: r, forward: nope(v)}}", fails: "conversions", says: []string{"nope"}},
		{name: "NULL and NaN come back", sql: tables("Nullable(Float32)", "Nullable(Float64)") + "INSERT INTO t VALUES (1, 1, NULL), (2, 1, nan)", plan: retyped},
		{name: "NULL does not", sql: tables("Nullable(Int32)", "Int32") + "INSERT INTO t VALUES (1, 1, NULL)",
			plan: "columns: {v: {reason: r, forward: 'ifNull(v, 0)'}}", fails: "conversions", says: []string{"(1) has NULL"}},
		{name: "a new derived column throws", sql: table("t", "v String", "") + table("t2", "v String, u UUID MATERIALIZED toUUID(v)", "") + hundred, fails: "conversions"},
		{name: "overflows on the way back", sql: wide, plan: lossy, move: state.RollbackB, fails: "conversions", says: []string{"in 1 rows", "(7) has 5000000000"}},
		{name: "overflow superseded", sql: wide + "INSERT INTO t VALUES (7, 2, 5)", plan: lossy, move: state.RollbackB},
		{name: "overflow discarded", sql: wide, plan: lossy, move: state.RollbackB, discard: true},
		{name: "column added in the soak", sql: alike + exchanged + "ALTER TABLE t ADD COLUMN w Int8; INSERT INTO t VALUES (1, 1, 1, 1)", move: state.RollbackB, fails: "conversions"},
		{name: "column added and unused", sql: alike + exchanged + "ALTER TABLE t ADD COLUMN w Int8; INSERT INTO t VALUES (1, 1, 1, 0)", move: state.RollbackB},

		{name: "splits", sql: table("t", "v Int32", "") + table("t2", "v Int32", byValue), fails: "split-versions"},
		{name: "splits, as declared", sql: table("t", "v Int32", "") + table("t2", "v Int32", byValue), plan: "differences: [{in: split-versions, reason: r}]"},
		{name: "splits as before", sql: table("t", "v Int32", byValue) + table("t2", "v Int32", byValue)},

		{name: "bad hints", sql: alike + table("gone", "", ""), plan: "changes: {written: [v, w], deleted: {table: gone, time: at, key: {k: id}}}",
			fails: "bridge", says: []string{"t.v is Int32", "t has no column w", "gone has no column id"}},
		{name: "bad bridge condition", sql: alike + table("gone", "", ""), plan: strings.Replace(bridged, "k >=", "nope >=", 1), fails: "bridge", says: []string{"nope"}},

		{name: "disk", sql: alike + hundred, requires: "{free-disk: 1e15}", fails: "free-disk", says: []string{"lower the factor at t.yaml:6"}},

		{name: "projection", sql: projected("t", "throw") + projected("t2", "throw"), fails: "dependents", says: []string{"t2 has projections"}},
		{name: "projection rebuilt", sql: projected("t", "throw") + projected("t2", "rebuild")},
		{name: "patch parts", sql: alike + "ALTER TABLE t MODIFY SETTING enable_block_number_column = 1, enable_block_offset_column = 1", fails: "dependents"},
		{name: "block numbers alone", sql: alike + "ALTER TABLE t MODIFY SETTING enable_block_number_column = 1"},
		{name: "view on the successor", sql: alike + "CREATE MATERIALIZED VIEW mv ENGINE = Null AS SELECT k FROM t2", fails: "dependents"},
		{name: "view on the live table", sql: alike + "CREATE MATERIALIZED VIEW mv ENGINE = Null AS SELECT k FROM t"},
		{name: "dictionary on the successor", sql: alike + dictionary("t2"), move: state.Exchange, fails: "dependents"},
		{name: "dictionary on the live table", sql: alike + dictionary("t"), move: state.Exchange},
		{name: "dictionary, told early", sql: alike + dictionary("t"), says: []string{"the wrap will be refused"}},
		{name: "dictionary stays with the name", sql: alike + dictionary("t") + exchanged, move: state.Wrap, fails: "dependents"},

		{name: "failing mutation", sql: alike + hundred + "ALTER TABLE t UPDATE v = throwIf(k = 3) WHERE 1 SETTINGS mutations_sync = 0", move: state.Exchange,
			fails: "replication-settled", says: []string{"KILL MUTATION"}},
		{name: "fresh mutation", sql: alike + hundred + "SYSTEM STOP MERGES t; ALTER TABLE t UPDATE v = 1 WHERE 1 SETTINGS mutations_sync = 0", move: state.Exchange},

		{name: "own", sql: alike + hundred, says: []string{"n=100, last=99"},
			requires: `{name: rows, sql: "SELECT count() FROM {{.Old}}; -- all", expect: 100}, {name: a, audit: true, sql: "SELECT count() AS n, max(k) AS last FROM {{.Old}}"}`},
		{name: "own fails", sql: alike, requires: `{name: rows, sql: "SELECT count() FROM {{.Old}}", expect: 100, fix: Fill it.}`,
			fails: "rows", says: []string{"it returns 0, and 100 is needed. Fill it."}},
		{name: "own may not write", sql: alike, requires: `{name: drop, sql: "DROP TABLE {{.Old}}", expect: 0}`, fails: "drop"},
		{name: "a broken audit only reports", sql: alike, requires: `{name: a, sql: "SELECT nope", audit: true}`, says: []string{"nope"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			db, p := sandboxtest.Database(t), load(c.plan, c.requires)
			db.Exec(sqltext.Statements(c.sql)...)
			const unfinished = "SELECT count() FROM system.mutations WHERE database = currentDatabase() AND command LIKE '%throwIf%' AND latest_fail_reason = ''"
			for strings.Contains(c.sql, "throwIf") && db.String(unfinished) != "0" {
				t.Log("waiting for the mutation to fail")
			}
			tg := target(t, p, db.Name, db.DSN)
			tg.Begun, tg.DiscardWrites = c.begun, c.discard
			expect(t, must(Run(t.Context(), tg, cmp.Or(c.move, state.Copy), p.Stages[0].Step)), c.fails, c.says...)
		})
	}
}

func TestShippedPlansPassAndChangeNothing(t *testing.T) {
	for _, name := range []string{"traces", "spans", "events"} {
		db, p := sandboxtest.Database(t), must(plan.Load("../../plans/"+name+".yaml"))
		db.Exec(sqltext.Statements(p.Rehearsal.Schema.Text)...)
		if name != "events" {
			db.Exec("INSERT INTO " + name + " (id, end_time) SELECT toString(generateUUIDv7(number)), if(number > 0, now64(9), NULL) FROM numbers(3)")
		}
		tg := target(t, p, db.Name, db.DSN)
		for _, stage := range p.Stages {
			expect(t, must(Run(t.Context(), tg, state.Move(stage.Uses), stage.Step)), "")
		}
		if got := db.String("SELECT count() FROM system.mutations WHERE database = currentDatabase()"); got != "0" {
			t.Errorf("the checks left %s mutations", got)
		}
	}
}

func TestChecksOnTwoShards(t *testing.T) {
	server := sandboxtest.Start(t, sandbox.Options{Shards: 2, Users: []sandbox.User{{Name: "viewer", Readonly: 2, Grants: []string{"GRANT SELECT, SHOW ROW POLICIES ON *.*"}}}})
	p := load("", "")
	var dbs []sandboxtest.DB
	for _, node := range server.Nodes {
		dbs = append(dbs, sandboxtest.Named(t, node, "db"))
		dbs[len(dbs)-1].Exec(sqltext.Statements(strings.ReplaceAll(tables("Int32", "Int32"), "k UInt64", "k Int8"))...)
	}
	dbs[0].Exec("CREATE TABLE router AS t ENGINE = Distributed(sandbox, db, t, k)",
		"INSERT INTO router SELECT number - 50, 1, 0 FROM numbers(100) SETTINGS distributed_foreground_insert = 1")
	run := func(move state.Move) Report {
		return must(Run(t.Context(), target(t, p, "db", dbs[0].DSN, dbs[1].DSN), move, plan.Step{}))
	}
	expect(t, run(state.Wrap), "")

	viewer := target(t, p, "db", server.Nodes[0].DSNAs("viewer", "db"), server.Nodes[1].DSNAs("viewer", "db"))
	expect(t, must(Run(t.Context(), viewer, state.Copy, plan.Step{})), "privileges", "readonly=0")
	viewer.DryRun = true
	expect(t, must(Run(t.Context(), viewer, state.Copy, load("", "{name: one, sql: SELECT 1, expect: 1}").Stages[0].Step)), "", "readonly=2")

	dbs[0].Exec("INSERT INTO t VALUES (101, 1, 0)")
	expect(t, run(state.Copy), "", "the wrap will be refused: 1 rows")
	expect(t, run(state.Wrap), "sharding-key", "belong to another shard")
	p.Stages[3].With.ShardingKey = "toString(k)"
	expect(t, run(state.Wrap), "sharding-key", "an integer is needed")

	dbs[1].Exec("ALTER TABLE t2 ADD COLUMN w Int8")
	expect(t, run(state.Verify), "schema-parity", "column w of t2")
	dbs[1].Exec("ALTER TABLE t2 DROP COLUMN w")
	for _, db := range dbs {
		db.Exec(sqltext.Statements(exchanged)...)
	}
	expect(t, run(state.RollbackB), "")
	resharded := target(t, p, "db", dbs[0].DSN, dbs[1].DSN)
	delete(resharded.Nodes[1].Tables, "bak")
	expect(t, must(Run(t.Context(), resharded, state.RollbackB, plan.Step{})), "cluster", "bak is missing")
}

func TestRefusalListsEveryFailure(t *testing.T) {
	report := Report{{"disk", Failed, "full"}, {"fine", Passed, ""}, {"ids", Audit, "3"}, {"schema-parity", Failed, "one\ntwo"}}
	const want = `2 checks failed for stage "backfill"; nothing was changed
  disk           full
  schema-parity  one
                 two`
	if err := report.Err("backfill"); fault.Of(err) != fault.Refused || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if err := report[1:3].Err("backfill"); err != nil {
		t.Error(err)
	}
}
