package sandbox_test

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"syscall"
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
	want(t, db, "SELECT count() FROM system.processes WHERE user = 'default'", "0")
}

func TestDataSurvivesACrash(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{Timezone: "Asia/Kolkata"})
	db := sandboxtest.On(t, s.Node)
	db.Exec("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT 7 AS k", "SYSTEM FLUSH LOGS")
	s.Kill()
	squatter, err := net.Listen("tcp", s.HTTPAddr())
	must(t, err)
	if err := s.Restart(t.Context()); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("restart on a taken port: %v", err)
	}
	must(t, squatter.Close())
	must(t, s.Restart(t.Context()))
	want(t, db, "SELECT k FROM t", "7")
	want(t, db, "SELECT serverTimezone()", "Asia/Kolkata")
	db.Exec("SYSTEM FLUSH LOGS")
	want(t, db, "SELECT count() FROM system.query_log WHERE type = 'QueryFinish' AND startsWith(query, 'CREATE TABLE t')", "1")
}

func TestShardsReachEachOther(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{Shards: 2, Replicas: 2})
	var db sandboxtest.DB
	for _, node := range s.Nodes {
		db = sandboxtest.Named(t, node, "odd `name")
		db.Exec("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT concat(getMacro('shard'), getMacro('replica')) AS k")
	}
	want(t, db, "SELECT arraySort(groupArray(k)) FROM clusterAllReplicas('{cluster}', currentDatabase(), t)", "['11','12','21','22']")
	want(t, db, "SELECT arraySort(groupArray(left(k, 1))) FROM cluster('{cluster}', currentDatabase(), t)", "['1','2']")
}

func TestBadOptionsAreRefused(t *testing.T) {
	busy := sandboxtest.Start(t, sandbox.Options{Dir: filepath.Join(t.TempDir(), "a&b <c>")})
	data := sandboxtest.On(t, busy.Node).String("SELECT path FROM system.disks")
	for fragment, opts := range map[string]sandbox.Options{
		"1 to 16 nodes":       {Shards: 5, Replicas: 5},
		`user "default"`:      {Users: []sandbox.User{{Name: "default"}}},
		`user "a><b"`:         {Users: []sandbox.User{{Name: "a><b"}}},
		"Nowhere/Land":        {Timezone: "Nowhere/Land"},
		"choose another port": {TCPPort: int(netip.MustParseAddrPort(busy.Addr()).Port())},
		"another sandbox":     {Dir: filepath.Join(data, "..", "..")},
	} {
		if _, err := sandbox.Start(t.Context(), opts); err == nil || !strings.Contains(err.Error(), fragment) {
			t.Errorf("got %v, want an error with %q", err, fragment)
		}
	}
}
