package cluster_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/event"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/reconcile"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
	"orchestrate/sqltmpl"
)

// What the sandbox answers where a server with Keeper would go on.
const (
	noKeeper         = 225
	noDistributedDDL = 392
)

const tag = "orchestrate:test:"

// pretence is one node, taken for a member of a cluster with another routing. It keeps what is sent.
type pretence struct {
	swap.Estate
	db    sandboxtest.DB
	route mapping.Route
	sent  []string
}

func pretend(t *testing.T, routing ch.Routing) *pretence {
	e := newEstate(t, sandboxtest.Server(t).Node)
	p := &pretence{db: e.dbs[0]}
	cluster := must(ch.Connect(t.Context(), e.dsns, "", e.plan.Cluster, ch.Options{Events: func(ev event.Event) {
		p.sent = append(p.sent, ev.(event.Statement).SQL)
	}}))(t)
	t.Cleanup(cluster.Close)
	tables := must(catalog.Read(t.Context(), cluster, "items", "items_v2"))(t)[0].Tables
	p.route = must(mapping.Read(t.Context(), cluster.First(), e.plan, tables["items"], tables["items_v2"]))(t).Forward()
	cluster.Routing, p.sent = routing, nil
	p.Estate = swap.Estate{Cluster: cluster, Names: state.NamesOf(e.plan.Tables), Tag: tag}
	return p
}

// lastSent is the last statement that holds a text.
func (p *pretence) lastSent(t *testing.T, text string) string {
	t.Helper()
	for _, statement := range slices.Backward(p.sent) {
		if strings.Contains(statement, text) {
			return statement
		}
	}
	t.Fatalf("no %s among %q", text, p.sent)
	return ""
}

func (p *pretence) ledger() *ledger.Ledger {
	return &ledger.Ledger{Cluster: p.Cluster, Name: "ledger", KeeperPath: "/" + p.Database + "/ledger"}
}

func TestStatementsForEveryNodeParse(t *testing.T) {
	for _, routing := range []ch.Routing{ch.OnCluster, ch.ByDatabase} {
		t.Run(string(routing), func(t *testing.T) {
			p := pretend(t, routing)
			ddl := slices.Concat(
				[]string{p.ledger().CreateSQL(), p.JournalSQL("/journal"), p.HoldSQL(p.route.To.Table, swap.Both)}, p.MirrorSQL(p.route),
				p.ReleaseSQL("items", swap.Both, []catalog.Definition{{Name: swap.Mutations[0], SQL: "7"}}))
			steps := slices.Concat(
				[]swap.Step{p.Exchange(p.Forward()), p.Park(p.Forward()), p.Exchange(p.Back()), p.Park(p.Back()), p.Empty()},
				p.Retire(), p.Recycle(), p.Wrap("{cluster}", "id", false), p.Wrap("{cluster}", "id", true),
				p.Unwrap([]string{"'{cluster}'", "'db'", "'items_local'", "id"}, true))
			for _, step := range steps {
				ddl = append(ddl, step.SQL)
				if step.First != nil {
					_ = step.First(t.Context()) // it is sent, and refused
				}
			}
			_, _, _ = changes.Dropped(t.Context(), p.Cluster, tag, p.Names.Own(), 0)
			system := []string{p.lastSent(t, "FLUSH DISTRIBUTED"), p.lastSent(t, "FLUSH LOGS"), p.System("FLUSH ASYNC INSERT QUEUE", "")}

			for _, statement := range slices.Concat(ddl, system) {
				parsed := p.db.String("SELECT formatQuerySingleLine(" + sqltext.String(statement) + ")")
				if want := routing == ch.OnCluster || slices.Contains(system, statement); strings.Contains(parsed, " ON CLUSTER sandbox") != want {
					t.Errorf("want ON CLUSTER: %t, in %s", want, parsed)
				}
				if routing == ch.ByDatabase && strings.HasPrefix(parsed, "RENAME") && strings.Count(parsed, " TO ") > 1 {
					t.Errorf("such a database renames one table at a time: %s", parsed)
				}
			}
		})
	}
}

// Without Keeper a replicated table can be attached, read-only. The server still judges its
// definition, and judges a mutation before it finds that it cannot run it.
func TestReplicatedTablesAcceptTheToolsStatements(t *testing.T) {
	p := pretend(t, ch.OnCluster)
	if entries, err := p.ledger().Read(t.Context()); err != nil || len(entries) > 0 {
		t.Errorf("a ledger that does not exist gave %v, %v", entries, err)
	}
	p.lastSent(t, "SYSTEM SYNC REPLICA")
	for name, statement := range map[string]string{
		"ledger": p.ledger().CreateSQL(), "journal": p.JournalSQL("/" + p.Database + "/journal"),
		"replicated": "CREATE TABLE replicated (id UInt64, amount UInt64, version UInt64) " +
			"ENGINE = ReplicatedReplacingMergeTree('/" + p.Database + "/t', '{replica}', version) PARTITION BY id % 3 ORDER BY id",
	} {
		_, definition, _ := strings.Cut(statement, "(")
		p.db.Exec("ATTACH TABLE " + name + " UUID '" + p.db.String("SELECT generateUUIDv4()") + "' (" + definition)
	}
	table := must(catalog.Read(t.Context(), p.Cluster, "replicated"))(t)[0].Tables["replicated"]
	p.db.Exec(p.ScratchSQL(table)...)
	p.db.Exec(p.SnapshotSQL(table))
	if got := p.db.String("SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = " + sqltext.String(p.Names.Base)); got != "ReplacingMergeTree" {
		t.Errorf("the snapshot is a %s", got)
	}

	p.route.To = p.route.To.Named(table.SQL())
	remove := func(where string) error {
		rows := []compare.Located{{Partition: "1"}, {Partition: "2"}}
		return compare.DeleteRows(t.Context(), compare.Pair{Conn: p.First(), Route: p.route}, rows, func([]compare.Located) string { return where })
	}
	if err := remove(sqltmpl.Render("sweep.ref", p.route.To) + " IN (1, 2)"); ch.Code(err) != noKeeper {
		t.Errorf("the sweep's delete gave %v", err)
	}
	if err := remove("rand() = 1"); ch.Code(err) != ch.BadArguments || !strings.Contains(err.Error(), "deterministic") {
		t.Errorf("control: a random delete gave %v", err)
	}
}

func TestSweepSyncsASharedJournal(t *testing.T) {
	p := pretend(t, ch.OnCluster)
	sweep := reconcile.Sweep{Conn: p.First(), Route: p.route, Journal: p.Table(p.Names.Journal), SharedJournal: true}
	_ = sweep.Tail(t.Context(), changes.Beginning, nil) // the journal does not exist
	if want := []string{"SYSTEM SYNC REPLICA " + sweep.Journal + " LIGHTWEIGHT"}; !slices.Equal(p.sent, want) {
		t.Errorf("sent %q, want %q", p.sent, want)
	}
}

// A replicated table skips an attached part whose checksum it has seen before.
func TestStagedPartsNeverShareAChecksum(t *testing.T) {
	p := pretend(t, ch.Direct)
	p.db.Exec(p.ScratchSQL(p.route.To.Table)...)
	checksum := func(table string) string {
		p.db.Exec("TRUNCATE TABLE "+table, "INSERT INTO "+table+" VALUES (1, 1, 1)", "OPTIMIZE TABLE "+table+" FINAL")
		return p.db.String("SELECT hash_of_all_files FROM system.parts WHERE active AND rows > 0 AND database = currentDatabase() AND table = " + sqltext.String(table))
	}
	if first, second := checksum(p.Names.Staging), checksum(p.Names.Staging); first == second {
		t.Errorf("both have %s", first)
	}
	if first, second := checksum("items_v2"), checksum("items_v2"); first != second {
		t.Errorf("control: an ordinary table's equal parts have %s and %s", first, second)
	}
}

func TestQueuedStatementsThatARunWaitsFor(t *testing.T) {
	p := pretend(t, ch.OnCluster)
	_ = p.AwaitOrphans(context.Background(), compare.OwnMark) // the queue is in Keeper
	const queue = "system.distributed_ddl_queue"
	query := p.lastSent(t, queue)
	p.db.Exec("CREATE TABLE queue AS " + queue + " ENGINE = Memory")
	for _, row := range [][4]string{
		{"ours, not begun", "Inactive", tag + "run", "ALTER TABLE $db.items_v2 ON CLUSTER c MODIFY SETTING a = 1"},
		{"ours, running", "Active", tag + "run", "EXCHANGE TABLES $db.items AND $db.items_v2 ON CLUSTER c"},
		{"an operator's rename", "Inactive", "", "RENAME TABLE $db.items_v2 TO $db.x ON CLUSTER c"},
		{"finished", "Finished", tag + "run", "EXCHANGE TABLES $db.items AND $db.items_v2 ON CLUSTER c"},
		{"being removed", "Removing", tag + "run", "DROP TABLE $db.items_v2 ON CLUSTER c"},
		{"the application's delete", "Active", "", "DELETE FROM $db.items ON CLUSTER c WHERE id = 1"},
		{"another table's", "Active", "orchestrate:other:run", "EXCHANGE TABLES $db.a AND $db.b ON CLUSTER c"},
	} {
		p.db.Exec("INSERT INTO queue (entry, host, status, settings, query) SELECT " + sqltext.Strings([]string{row[0], "h", row[1]}) +
			", map('log_comment', " + sqltext.String(row[2]) + "), " + sqltext.String(strings.ReplaceAll(row[3], "$db", p.Database)))
	}
	got := slices.Sorted(slices.Values(p.db.Strings(strings.Replace(query, queue, "queue", 1))))
	if diff := cmp.Diff([]string{"an operator's rename on h", "ours, not begun on h", "ours, running on h"}, got); diff != "" {
		t.Error(diff)
	}
}
