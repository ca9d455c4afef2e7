// Package sandboxtest gives each test a database of its own on a real ClickHouse.
// A test that cannot have one fails; it never skips.
package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sqltext"
)

var (
	shared      *sandbox.Server
	startShared func() error // set by Main
)

// client keeps no connection, so a DB works across a restart of its node.
var client = http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Main is the whole of a TestMain. It runs the tests, then stops the shared server.
func Main(m *testing.M) {
	sandbox.Main()
	startShared = sync.OnceValue(func() (err error) {
		shared, err = sandbox.Start(context.Background(), sandbox.Options{Eager: true})
		return err
	})
	code := m.Run()
	if shared != nil {
		if err := shared.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Server returns the server that the test binary shares, starting it on first use.
// A test that kills a node, or needs options, calls Start instead.
func Server(t testing.TB) *sandbox.Server {
	t.Helper()
	if startShared == nil {
		t.Fatal("TestMain must call sandboxtest.Main")
	}
	Check(t, startShared())
	return shared
}

// Start returns an eager server of the test's own, which is closed when the test ends.
func Start(t testing.TB, opts sandbox.Options) *sandbox.Server {
	t.Helper()
	opts.Eager = true
	s, err := sandbox.Start(t.Context(), opts)
	Check(t, err)
	t.Cleanup(func() { Check(t, s.Close()) })
	return s
}

// DB is an Atomic database that is dropped when its test ends. Its methods fail
// the test on any error, and resolve unqualified names in this database.
type DB struct {
	Name string
	DSN  string

	t    testing.TB
	node *sandbox.Node
}

// Database returns a fresh database on the shared server.
func Database(t testing.TB) DB {
	t.Helper()
	return On(t, Server(t).Node)
}

// On returns a fresh database on node.
func On(t testing.TB, node *sandbox.Node) DB {
	t.Helper()
	return Named(t, node, "test_"+strings.ToLower(rand.Text()[:10]))
}

// Named creates the database name on node.
func Named(t testing.TB, node *sandbox.Node, name string) DB {
	t.Helper()
	quoted := sqltext.Ident(name)
	system := DB{Name: "system", t: t, node: node}
	system.Exec("CREATE DATABASE " + quoted + " ENGINE = Atomic")
	t.Cleanup(func() {
		if node.Running() {
			system.Exec("DROP DATABASE IF EXISTS " + quoted)
		}
	})
	return DB{Name: name, DSN: node.DSN(name), t: t, node: node}
}

// Exec runs the statements in order.
func (db DB) Exec(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		db.send(statement)
	}
}

// String returns the first value of the query's first row, as Strings writes it.
func (db DB) String(query string) string {
	db.t.Helper()
	values := db.Strings(query)
	if len(values) == 0 {
		db.t.Fatalf("no rows from: %s", query)
	}
	return values[0]
}

// Strings returns the first column of the query's rows, in ClickHouse's own text
// form. NULL is "NULL".
func (db DB) Strings(query string) []string {
	db.t.Helper()
	var values []string
	for rows := json.NewDecoder(bytes.NewReader(db.send(query))); rows.More(); {
		var row []string
		Check(db.t, rows.Decode(&row))
		values = append(values, strings.ReplaceAll(row[0], "ᴺᵁᴸᴸ", "NULL"))
	}
	return values
}

// send uses HTTP, where the server writes values of every type as text.
func (db DB) send(statement string) []byte {
	db.t.Helper()
	params := url.Values{"database": {db.Name}, "default_format": {"JSONCompactStringsEachRow"}, "wait_end_of_query": {"1"}}
	target := url.URL{Scheme: "http", User: url.UserPassword(sandbox.Admin, db.node.Password()), Host: db.node.HTTPAddr(), RawQuery: params.Encode()}
	response, err := client.Post(target.String(), "text/plain", strings.NewReader(statement))
	Check(db.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Check(db.t, err)
	if response.StatusCode != http.StatusOK {
		db.t.Fatalf("%s\nin: %s", bytes.TrimSpace(body), statement)
	}
	return body
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
