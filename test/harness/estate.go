// Package harness is a tiny table with its plan, an application that writes to it and to an
// un-migrated twin, and a proxy that can cut a run at any statement.
package harness

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
)

//go:embed plan.yaml
var planText string

// Shape varies an estate. The zero value is a ReplacingMergeTree whose swap is mirrored.
type Shape struct {
	// Plain makes both tables plain MergeTrees, with duplicate rows.
	Plain    bool
	NoMirror bool
	// NoView leaves out the application's materialized view.
	NoView bool
	// Node is the shared server's unless set, and Database a fresh name.
	Node     *sandbox.Node
	Database string
}

// Estate is one database. Its methods fail the test on any error that they do not return.
type Estate struct {
	sandboxtest.DB
	Plan *plan.Plan
	// DSNs has an address for each shard.
	DSNs []string
	// Discarding keeps from the twin whatever is written to the new table, as --discard-writes will.
	Discarding bool
	// Rising keeps the application from re-creating a key with a lower version.
	Rising bool

	t     *testing.T
	shape Shape
	text  string
	// engines holds each table's engine and settings by UUID, as they were at the start.
	engines []string

	mu              sync.Mutex
	bursts, written int
}

// New makes an estate in state original.
func New(t *testing.T, shape Shape) *Estate {
	t.Helper()
	if shape.Node == nil {
		shape.Node = sandboxtest.Server(t).Node
	}
	db := sandboxtest.Named(t, shape.Node, cmp.Or(shape.Database, "test_"+rand.Text()[:10]))
	e := &Estate{DB: db, DSNs: []string{db.DSN}, t: t, shape: shape, text: planText}
	engine := "ReplacingMergeTree(v)"
	if shape.Plain {
		engine = "MergeTree"
	}
	table := "CREATE TABLE %s (id UInt32, v UInt32, note %s, written DateTime64(6, 'UTC') DEFAULT now64(6)) ENGINE = " + engine + " ORDER BY id %s"
	e.Exec(
		// The swap changes this setting, and must put back the table's own value.
		fmt.Sprintf(table, "items", "Nullable(String)", "SETTINGS finished_mutations_to_keep = 77"),
		fmt.Sprintf(table, "items_v2", "String", "PARTITION BY id % 3"),
		fmt.Sprintf(table, "twin", "Nullable(String)", ""),
		"CREATE TABLE seen (id UInt32) ENGINE = Log")
	if !shape.NoView {
		e.Exec("CREATE MATERIALIZED VIEW watcher TO seen AS SELECT id FROM items")
	}
	e.seed()
	e.engines = e.Strings(enginesSQL)
	e.Edit("mirror: true", fmt.Sprint("mirror: ", !shape.NoMirror))
	return e
}

// Edit replaces text in the plan. It takes pairs of old and new.
func (e *Estate) Edit(pairs ...string) {
	e.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(e.text, pair[0]) {
			e.t.Fatalf("the plan has no %q", pair[0])
		}
		e.text = strings.Replace(e.text, pair[0], pair[1], 1)
	}
	path := filepath.Join(e.t.TempDir(), "plan.yaml")
	sandboxtest.Check(e.t, os.WriteFile(path, []byte(e.text), 0o600))
	var err error
	e.Plan, err = plan.Load(path)
	sandboxtest.Check(e.t, err)
}

// Routine lists the stock gates, less the one that accepts an unproven outcome.
var Routine = []string{"discard-copy", "write-loss-accepted", "soak-complete", "soak-cut-short", "contested-reviewed"}

// Open connects, directly unless the options have an address. The caller closes it.
func (e *Estate) Open(opts cutover.Options) *cutover.Cutover {
	e.t.Helper()
	if opts.DSNs == nil {
		opts.DSNs = e.DSNs
	}
	c, err := cutover.Open(e.t.Context(), e.Plan, opts)
	sandboxtest.Check(e.t, err)
	return c
}

// Try runs a command as a process of its own would.
func (e *Estate) Try(command Command, opts cutover.Options) (cutover.Result, error) {
	e.t.Helper()
	c := e.Open(opts)
	defer c.Close()
	return command(e.t.Context(), c)
}

// Must runs commands with the routine gates confirmed, and returns the last result.
func (e *Estate) Must(commands ...Command) (result cutover.Result) {
	e.t.Helper()
	for _, command := range commands {
		var err error
		if result, err = e.Try(command, cutover.Options{Confirm: Routine}); err != nil {
			e.t.Fatalf("exit %d: %v", fault.Of(err), err)
		}
	}
	return result
}

// Stops runs a command that must end with one kind of outcome, and a message that has some text.
func (e *Estate) Stops(command Command, kind fault.Kind, text string, gates ...string) cutover.Result {
	e.t.Helper()
	result, err := e.Try(command, cutover.Options{Confirm: gates})
	if fault.Of(err) != kind || !strings.Contains(fmt.Sprint(err), text) {
		e.t.Fatalf("want exit %d with %q, got exit %d: %v", kind, text, fault.Of(err), err)
	}
	return result
}

// Status is what `status` would show.
func (e *Estate) Status() cutover.Status {
	e.t.Helper()
	c := e.Open(cutover.Options{})
	defer c.Close()
	status, err := c.Status(e.t.Context())
	sandboxtest.Check(e.t, err)
	return status
}

// Is fails the test unless the estate is in a state.
func (e *Estate) Is(want state.State) {
	e.t.Helper()
	if status := e.Status(); status.State != want {
		e.t.Fatalf("want state %s, got %s %s", want, status.State, cmp.Or(status.Problem, fmt.Sprint(status.Nodes)))
	}
}

// Lapse ends every lease at once, as waiting for it would.
func (e *Estate) Lapse() {
	e.t.Helper()
	if e.Has("orchestrate_ledger") {
		e.Exec(`INSERT INTO orchestrate_ledger SELECT format, target, kind, at, run, sequence + 1000000, who, '{"lease_seconds":0}'
			FROM orchestrate_ledger WHERE kind IN ('claim', 'beat', 'release') ORDER BY sequence DESC LIMIT 1 BY run`)
	}
}

// Has reports whether a table exists.
func (e *Estate) Has(table string) bool {
	e.t.Helper()
	return e.String("EXISTS TABLE "+table) == "1"
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("still waiting until " + what)
		}
	}
}
