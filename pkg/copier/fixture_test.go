package copier

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/sqltmpl"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func defaults(t testing.TB) *plan.Plan {
	t.Helper()
	const text = "{version: 1, name: t, tables: {live: src, successor: dst}, " +
		"stages: [{name: copy, uses: copy}, {name: verify, uses: verify}, {name: exchange, uses: exchange}]}"
	p, err := plan.LoadFS(fstest.MapFS{"t.yaml": {Data: []byte(text)}}, "t.yaml")
	succeed(t, err)
	return p
}

// fixture copies from the table src to the table dst.
type fixture struct {
	Copier
	t       *testing.T
	db      sandboxtest.DB
	cluster *ch.Cluster

	mu       sync.Mutex
	warnings []string
}

// setUp runs the statements that make and fill the tables, then connects with the given options.
func setUp(t *testing.T, db sandboxtest.DB, opts ch.Options, statements ...string) *fixture {
	t.Helper()
	db.Exec(statements...)
	opts.Tag = db.Name
	cluster, err := ch.Connect(t.Context(), []string{db.DSN}, db.Name, "", opts)
	succeed(t, err)
	t.Cleanup(cluster.Close)
	nodes, err := catalog.Read(t.Context(), cluster, "src", "dst")
	succeed(t, err)
	p := defaults(t)
	m, err := mapping.Read(t.Context(), cluster.First(), p, nodes[0].Tables["src"], nodes[0].Tables["dst"])
	succeed(t, err)
	f := &fixture{t: t, db: db, cluster: cluster}
	f.Copier = Copier{
		Conn: cluster.First(), Route: m.Forward(), Pace: p.Pace,
		Scope: sqltmpl.Scope{Old: m.Old.Name, New: m.New.Name, Everywhere: cluster.All},
		Events: func(e event.Event) {
			if w, ok := e.(event.Warning); ok {
				f.mu.Lock()
				defer f.mu.Unlock()
				f.warnings = append(f.warnings, w.Text)
			}
		},
	}
	return f
}

// duplicates is a plain table of 3,000 rows, each there three times, whose successor has ten partitions.
func duplicates(t *testing.T, successorSettings string) *fixture {
	t.Helper()
	return setUp(t, sandboxtest.Database(t), ch.Options{},
		"CREATE TABLE src (k UInt64, v String) ENGINE = MergeTree ORDER BY k",
		"CREATE TABLE dst (k UInt64, v String) ENGINE = MergeTree PARTITION BY k % 10 ORDER BY v "+successorSettings,
		"INSERT INTO src SELECT number % 1000 AS k, hex(k) FROM numbers(3000)")
}

func (f *fixture) chunks() []Chunk {
	f.t.Helper()
	chunks, err := Plan(f.t.Context(), f.Pair, f.Pace)
	succeed(f.t, err)
	return chunks
}

func (f *fixture) copy(past Past, chunks ...Chunk) error {
	for _, chunk := range chunks {
		if err := f.Copy(f.t.Context(), chunk, past, f.Events.Meter("copy", 0, 0)); err != nil {
			return err
		}
	}
	return nil
}

// difference counts the rows that dst lacks, and those that it has too many of.
func (f *fixture) difference() string {
	f.t.Helper()
	const only = "(SELECT count() FROM (SELECT * FROM %s EXCEPT ALL SELECT * FROM %s))"
	return f.db.String("SELECT format('{} missing, {} surplus', " + fmt.Sprintf(only, "src", "dst") + ", " + fmt.Sprintf(only, "dst", "src") + ")")
}

const none = "0 missing, 0 surplus"

func (f *fixture) expect(want string) {
	f.t.Helper()
	if got := f.difference(); got != want {
		f.t.Fatalf("the successor has %s, want %s", got, want)
	}
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one that says %q", err, want)
	}
}
