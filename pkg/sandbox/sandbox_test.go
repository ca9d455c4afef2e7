package sandbox_test

import (
	"testing"

	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func want(t *testing.T, db sandboxtest.DB, query, value string) {
	t.Helper()
	if got := db.String(query); got != value {
		t.Errorf("%s = %q, want %q", query, got, value)
	}
}

func TestOneNodeIsACluster(t *testing.T) {
	db := sandboxtest.Database(t)
	db.Exec("CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY k",
		"CREATE TABLE d AS t ENGINE = Distributed('{cluster}', currentDatabase(), t, k)",
		"INSERT INTO t VALUES (1), (2), (3)", "DELETE FROM t WHERE k = 2", "SYSTEM FLUSH LOGS")
	want(t, db, "SELECT sum(k) FROM d", "4")
	want(t, db, "SELECT count() FROM clusterAllReplicas('{cluster}', system.one)", "1")
	want(t, db, "SELECT count() > 0 FROM system.query_log WHERE current_database = currentDatabase()", "1")
	want(t, db, "SELECT count() > 0 FROM system.part_log WHERE database = currentDatabase()", "1")
	want(t, db, "SELECT NULL", "NULL")
}

func TestDataSurvivesACrash(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{Timezone: "Asia/Kolkata"})
	db := sandboxtest.On(t, s.Node)
	db.Exec("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT 7 AS k")
	s.Kill()
	if err := s.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	want(t, db, "SELECT k FROM t", "7")
	want(t, db, "SELECT serverTimezone()", "Asia/Kolkata")
}
