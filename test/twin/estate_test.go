// Package twin tests the promise: after a cutover or a rollback, the live table
// holds what a twin holds that had the same traffic and was never migrated.
//
// The application acts from the tool's event callback, just before a given statement is sent.
// TWIN_DEPTH, TWIN_SAMPLE and TWIN_SEED widen the histories beyond those that CI plays.
// Tests that hold an insert open run alone, since a swap waits for every insert on its server.
package twin

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// Statements that mark the points of a run.
const (
	atCopy       = `^INSERT INTO .* \(.*\)\nSELECT `
	atCatchUp    = `AS _mark\n`
	atHold       = `MODIFY SETTING finished_mutations_to_keep`
	atSnapshot   = `^ALTER TABLE \S+base\S* ATTACH PARTITION ALL`
	atCalm       = `written_rows = 0`
	atExchange   = `^EXCHANGE TABLES`
	atSwapped    = `^DROP TABLE IF EXISTS \S+mirror|system\.asynchronous_inserts`
	atDrain      = `system\.processes.*'Delete'`
	atAttach     = `(?s)^ALTER TABLE .*_staging`
	atToolDelete = `deleted by orchestrate'\)$`
	atPark       = `^RENAME TABLE`
)

// estate is a database with a plan, and the cues of its next command.
type estate struct {
	sandboxtest.DB
	t    *testing.T
	plan *plan.Plan

	mu   sync.Mutex
	cues []*cue
}

// cue acts once, just before the tool sends a statement. It waits for statements that match each of its patterns in turn.
type cue struct {
	patterns []*regexp.Regexp
	act      func()
}

func newEstate(t *testing.T, db sandboxtest.DB, yaml string, schema ...string) *estate {
	t.Helper()
	db.Exec(schema...)
	e := &estate{DB: db, t: t}
	if yaml != "" {
		e.load(yaml)
	}
	return e
}

func (e *estate) load(yaml string) {
	e.t.Helper()
	var err error
	if e.plan, err = plan.LoadFS(fstest.MapFS{"plan.yaml": {Data: []byte(yaml)}}, "plan.yaml"); err != nil {
		e.t.Fatalf("%v\n%s", err, yaml)
	}
}

func (e *estate) at(act func(), patterns ...string) {
	c := &cue{act: act}
	for _, pattern := range patterns {
		c.patterns = append(c.patterns, regexp.MustCompile(pattern))
	}
	e.cues = append(e.cues, c)
}

func (e *estate) run(statements ...string) func() { return func() { e.Exec(statements...) } }

func (e *estate) observe(ev event.Event) {
	statement, ok := ev.(event.Statement)
	if !ok || strings.Contains(statement.SQL, e.plan.Ledger.Table) {
		return // the lock's heartbeat must not wait for a cue
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.cues {
		if len(c.patterns) > 0 && c.patterns[0].MatchString(statement.SQL) {
			if c.patterns = c.patterns[1:]; len(c.patterns) == 0 {
				c.act()
			}
		}
	}
}

// command runs one command as a new process would, and fails the test if a cue was never reached.
func command[T any](e *estate, gates []string, f func(*cutover.Cutover, context.Context) (T, error)) (T, error) {
	e.t.Helper()
	c, err := cutover.Open(e.t.Context(), e.plan, cutover.Options{DSNs: []string{e.DSN}, Database: e.Name, Events: e.observe, Confirm: gates})
	if err != nil {
		e.t.Fatal(err)
	}
	defer c.Close()
	result, err := f(c, e.t.Context())
	for _, c := range e.cues {
		if len(c.patterns) > 0 {
			e.t.Fatalf("no statement matched %s; the command ended with: %v", c.patterns[0], err)
		}
	}
	e.cues = nil
	return result, err
}

// gates lists all but those that accept a doubt.
func (e *estate) gates() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.plan.Gates)), func(gate string) bool { return slices.Contains(e.plan.Accept, gate) })
}

func (e *estate) tryApply(until string, more ...string) (cutover.Result, error) {
	e.t.Helper()
	return command(e, append(e.gates(), more...), func(c *cutover.Cutover, ctx context.Context) (cutover.Result, error) {
		return c.Apply(ctx, cutover.ApplyOptions{Until: until})
	})
}

func (e *estate) apply(until string) cutover.Result {
	e.t.Helper()
	result, err := e.tryApply(until)
	e.wantFault(err, fault.None)
	return result
}

func (e *estate) rollback(opts cutover.RollbackOptions) cutover.Result {
	e.t.Helper()
	result, err := command(e, e.gates(), func(c *cutover.Cutover, ctx context.Context) (cutover.Result, error) { return c.Rollback(ctx, opts) })
	e.wantFault(err, fault.None)
	return result
}

func (e *estate) verify(opts cutover.VerifyOptions, want fault.Kind) cutover.Comparison {
	e.t.Helper()
	result, err := command(e, nil, func(c *cutover.Cutover, ctx context.Context) (cutover.Comparison, error) { return c.Verify(ctx, opts) })
	e.wantFault(err, want)
	return result
}

func (e *estate) wantFault(err error, want fault.Kind, words ...string) {
	e.t.Helper()
	if fault.Of(err) != want {
		e.t.Fatalf("the outcome is %q, want %q: %.1500v", fault.Of(err), want, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			e.t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

// want checks a query's only value.
func (e *estate) want(query, want string) {
	e.t.Helper()
	if got := e.String(query); got != want {
		e.t.Errorf("%s\ngives %q, want %q", query, got, want)
	}
}
