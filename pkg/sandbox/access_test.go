package sandbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

// answer returns the query's value, or the text of its error.
func answer(t *testing.T, dsn, query string) string {
	t.Helper()
	opts, err := clickhouse.ParseDSN(dsn)
	must(t, err)
	pool := clickhouse.OpenDB(opts)
	defer pool.Close()
	var value string
	if err := pool.QueryRowContext(t.Context(), query).Scan(&value); err != nil {
		return err.Error()
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFilesCannotBeReadWithoutThePassword(t *testing.T) {
	dir := t.TempDir()
	private := filepath.Join(dir, "private.txt")
	must(t, os.WriteFile(private, []byte("for the owner"), 0o600))
	s := sandboxtest.Start(t, sandbox.Options{Dir: dir})
	expect := func(user, fragment string) {
		t.Helper()
		for _, dsn := range []string{"clickhouse://%s@" + s.Addr(), "http://%s@" + s.HTTPAddr()} {
			dsn = fmt.Sprintf(dsn, user) + "/system?max_sessions_for_user=0"
			if got := answer(t, dsn, "SELECT file('"+private+"')"); !strings.Contains(got, fragment) {
				t.Errorf("%s: got %q, want %q", dsn, got, fragment)
			}
		}
	}
	expect("default", "overflown session count")
	expect(sandbox.Admin, "Authentication failed")

	node := filepath.Join(dir, "node1")
	info, err := os.Stat(node)
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the node's folder has mode %v", info.Mode())
	}

	// Control: the session limit is all that stands in the way.
	users := filepath.Join(node, "users.xml")
	text, err := os.ReadFile(users)
	must(t, err)
	must(t, os.WriteFile(users, bytes.Replace(text, []byte("for_user>1<"), []byte("for_user>0<"), 1), 0o600))
	must(t, s.Restart(t.Context()))
	expect("default", "for the owner")
}

func TestRudeClientsDoNotKillTheServer(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{})
	for range 10 {
		answer(t, s.DSN("absent"), "SELECT 1")
		answer(t, s.DSNAs("stranger", "system"), "SELECT 1")
		for addr, partial := range map[string]string{s.Addr(): "\x00\x05ab", s.HTTPAddr(): "GET /ping HTTP/1.1\r\n\r\nGET"} {
			conn, err := net.Dial("tcp", addr)
			must(t, err)
			_, err = conn.Write([]byte(partial))
			must(t, errors.Join(err, conn.(*net.TCPConn).SetLinger(0), conn.Close()))
		}
	}
	if got := answer(t, s.DSN("system"), "SELECT 'alive'"); got != "alive" {
		t.Error(got)
	}
}

func TestUsersHoldOnlyTheirGrants(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{Users: []sandbox.User{
		{Name: "reader", Grants: []string{"GRANT SELECT, INSERT ON shop.*"}, Readonly: 2},
		{Name: "nobody"},
	}})
	sandboxtest.Named(t, s.Node, "shop").Exec("CREATE TABLE t ENGINE = Memory AS SELECT 'a row' AS v")
	for _, c := range []struct{ dsn, query, want string }{
		{s.HTTPDSN("shop"), "SELECT v FROM t", "a row"},
		{s.DSNAs("reader", "shop"), "SELECT v FROM t", "a row"},
		{s.DSNAs("reader", "shop"), "INSERT INTO t SELECT 'another'", "readonly"},
		{s.DSNAs("nobody", "shop"), "SELECT v FROM t", "Not enough privileges"},
	} {
		if got := answer(t, c.dsn, c.query); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.query, got, c.want)
		}
	}
}
