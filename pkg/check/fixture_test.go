package check

import (
	"cmp"
	"strings"
	"testing"
	"testing/fstest"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// load reads a plan for the tables t and t2, with more lines at its top level and more checks on its copy.
func load(more, requires string) *plan.Plan {
	text := `version: 1
name: t
cluster: "{cluster}"
tables: {live: t, successor: t2, backup: bak}
stages:
  - {name: copy, uses: copy, requires: [` + requires + `]}
  - {name: verify, uses: verify}
  - {name: exchange, uses: exchange}
  - {name: wrap, uses: wrap, with: {sharding_key: k}}
` + more
	return must(plan.LoadFS(fstest.MapFS{"t.yaml": {Data: []byte(text)}}, "t.yaml"))
}

func target(t *testing.T, p *plan.Plan, database string, dsns ...string) Target {
	t.Helper()
	c := must(ch.Connect(t.Context(), dsns, database, p.Cluster, ch.Options{Tag: t.Name()}))
	t.Cleanup(c.Close)
	names := state.NamesOf(p.Tables)
	nodes := must(catalog.Read(t.Context(), c, append(names.All(), "gone", "deletion_events_local")...))
	layout := state.Observe(nodes[0], names, state.UUIDs{}, p.Signature)
	old, next := layout.Holder(names, state.Old), layout.Holder(names, state.New)
	return Target{
		Plan: p, Cluster: c, Nodes: nodes, Names: names, State: layout.State(), Old: old, New: next,
		Scope: sqltmpl.Scope{LiveName: names.Live, Old: c.Table(old), New: c.Table(next), Bridge: c.Table("deletion_events_local"), Everywhere: c.All},
	}
}

// expect holds a report to one failed check that says all of some things, or to none where name is empty.
func expect(t *testing.T, report Report, name string, says ...string) {
	t.Helper()
	var failed, details []string
	for _, result := range report {
		if details = append(details, result.Detail); result.Outcome == Failed {
			failed = append(failed, result.Name)
		}
	}
	if got := strings.Join(failed, " "); got != name {
		t.Fatalf("failed: %s, want: %s\n%v", cmp.Or(got, "none"), cmp.Or(name, "none"), report)
	}
	for _, want := range says {
		if !strings.Contains(strings.Join(details, "\n"), want) {
			t.Errorf("no detail says %q:\n%v", want, report)
		}
	}
}

// table is a CREATE statement with further columns, and further clauses after the sorting key.
func table(name, columns, clauses string) string {
	return "CREATE TABLE " + name + " (" + strings.Join(append([]string{"k UInt64", "at DateTime"}, sqltext.Split(columns)...), ", ") +
		") ENGINE = ReplacingMergeTree(at) ORDER BY k " + clauses + ";"
}

// tables is t and t2, with a column v of the given types.
func tables(old, next string) string { return table("t", "v "+old, "") + table("t2", "v "+next, "") }
