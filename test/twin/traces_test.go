package twin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"orchestrate"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
)

// traces is the shipped plan on its example tables, beside a twin. A trace's number is its name.
type traces struct{ *estate }

const longAgo = "2024-01-01 00:00:00.123456789"

func openTraces(t *testing.T, db sandboxtest.DB, rows int) traces {
	t.Helper()
	schema, err := orchestrate.Files.ReadFile("examples/traces/schema.sql")
	if err != nil {
		t.Fatal(err)
	}
	tr := traces{newEstate(t, db, "", append(sqltext.Statements(string(schema)), "CREATE TABLE twin AS traces")...)}
	if tr.plan, err = plan.LoadFS(orchestrate.Files, "plans/traces.yaml"); err != nil {
		t.Fatal(err)
	}
	tr.write(trace{from: 0, count: rows, created: longAgo, updated: longAgo})
	return tr
}

// trace is a run of traces. An empty time is the present.
type trace struct {
	from, count      int
	project          int
	input            string
	created, updated string
}

func (tr traces) both(statement string) {
	tr.Exec(strings.ReplaceAll(statement, "TABLE_", "traces"), strings.ReplaceAll(statement, "TABLE_", "twin"))
}

// traceID is a version 7 id in one of three weeks. That of trace 77 lies in 2199.
const traceID = `toString(toUUID(concat(leftPad(hex(if(number = 77, 7230000000000, 1704067200000 + number % 3 * 604800000)), 12, '0'),
	'70008000', leftPad(toString(number), 12, '0'))))`

func project(n int) string { return fmt.Sprintf("'00000000-0000-7000-8000-%012d'", n) }

func (tr traces) write(t trace) {
	stamp := func(at string) string {
		if at == "" {
			at = time.Now().UTC().Format("2006-01-02 15:04:05.000000000")
		}
		return "toDateTime64('" + at + "', 9, 'UTC')"
	}
	tr.both(fmt.Sprintf(`INSERT INTO TABLE_ (id, workspace_id, project_id, name, start_time, end_time, ttft, input, output, created_at, last_updated_at)
		SELECT %s, concat('w', number %% 2), %s, toString(number), %s AS start, if(number %% 4 = 0, NULL, start + number), if(number %% 5 = 0, NULL, number / 8),
			%s, '{"a":1,"b":"é"}', %s, %s FROM numbers(%d, %d)`,
		traceID, project(t.project), stamp(longAgo), sqltext.String(t.input), stamp(t.created), stamp(t.updated), t.from, t.count))
}

func (tr traces) announce(from, count int) {
	tr.Exec(fmt.Sprintf(`INSERT INTO deletion_events_local (source_table, workspace_id, project_id, deleted_id)
		SELECT 'traces', concat('w', number %% 2), %s, %s FROM numbers(%d, %d)`, project(0), traceID, from, count))
}

func (tr traces) remove(from, count int) {
	ids := tr.Strings(fmt.Sprintf("SELECT %s FROM numbers(%d, %d)", traceID, from, count))
	tr.both(fmt.Sprintf("DELETE FROM TABLE_ WHERE project_id = %s AND id IN (%s)", project(0), sqltext.Strings(ids)))
}

// wantTwin compares stored and derived columns, with NULL and its sentinels as one.
func (tr traces) wantTwin(rows int) {
	tr.t.Helper()
	read := func(table string) []string {
		return tr.Strings(`SELECT toString((name, project_id, id, input, toUnixTimestamp64Micro(start_time), ifNull(toUnixTimestamp64Micro(end_time), 0),
			ifNull(ttft, nan), toUnixTimestamp64Micro(created_at), toUnixTimestamp64Micro(last_updated_at),
			input_length, output_length, truncated_input, output_keys, ifNull(duration, nan))) AS row FROM ` + table + " FINAL ORDER BY row")
	}
	twin := read("twin")
	if diff := cmp.Diff(twin, read("traces")); diff != "" || len(twin) != rows {
		tr.t.Errorf("the twin has %d rows, want %d (-twin +live):\n%.3000s", len(twin), rows, diff)
	}
}

func TestRunbookScenarios(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, zone string
		// bridge announces a delete, or fails to.
		bridge func(tr traces, from, count int)
	}{
		{name: "a faithful bridge, on a server west of UTC", zone: "America/St_Johns", bridge: traces.announce},
		{name: "a bridge that drops events and invents others", bridge: func(tr traces, from, count int) {
			tr.announce(from, count/2)
			tr.announce(from+90, 5)
		}},
		{name: "no bridge"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			db := sandboxtest.Database(t)
			if c.zone != "" {
				db = sandboxtest.On(t, sandboxtest.Start(t, sandbox.Options{Timezone: c.zone}).Node)
			}
			tr := openTraces(t, db, 600)
			if tr.plan.Pace.Workers, tr.plan.Pace.ChunkRows = 1, 300; c.bridge == nil {
				tr.plan.Changes.Deleted = nil
				for i := range tr.plan.Stages {
					tr.plan.Stages[i].Requires = nil
				}
				tr.Exec("DROP TABLE deletion_events_local")
			}
			// Each round has a hundred traces of its own, and leaves 31 fewer rows.
			round := func(n int) func() {
				return func() {
					tr.write(trace{from: n, count: 1, project: 1, input: "same id, other project"})
					if c.bridge != nil {
						c.bridge(tr, n, 40)
					}
					tr.remove(n, 40)
					tr.write(trace{from: n + 1, count: 2, input: "resurrected"})
					tr.write(trace{from: n + 3, count: 2, input: "resurrected, older than before", created: "2020-01-01 00:00:00", updated: "2020-01-01 00:00:00"})
					tr.write(trace{from: n + 50, count: 2, input: "backdated version", updated: "2024-06-01 00:00:00"})
					tr.write(trace{from: n + 52, count: 2, input: "both times backdated", created: longAgo, updated: "2024-06-01 00:00:00"})
					tr.write(trace{from: n + 54, count: 2, input: "loses", updated: "2020-01-01 00:00:00"})
					tr.write(trace{from: n + 1000, count: 4, input: "new and backdated", created: longAgo, updated: longAgo})
				}
			}
			round(0)()
			tr.at(round(100), atCopy, atCopy)
			tr.at(func() { tr.remove(170, 1); tr.remove(171, 1) }, atCatchUp)
			tr.at(func() { round(200)(); tr.Exec("OPTIMIZE TABLE traces FINAL") }, atHold) // the merge hides the backdated rows from every hint
			tr.at(round(300), atExchange)
			tr.at(round(400), atExchange, atDrain)
			if proof := tr.apply("").Proof; !proof.Proven {
				t.Errorf("not proven: %+v", proof)
			}
			tr.wantTwin(600 - 5*31 - 2)
			tr.verify(cutover.VerifyOptions{Keys: 10}, fault.None)
			tr.want("SELECT toYear(id_at) FROM traces WHERE name = '77'", "2199")
		})
	}
}

func TestAnEmptyTableGoesThereAndBack(t *testing.T) {
	t.Parallel()
	tr := openTraces(t, sandboxtest.Database(t), 0)
	tr.apply("")
	tr.want("SELECT partition_key != '' FROM system.tables WHERE database = currentDatabase() AND name = 'traces'", "1")
	tr.write(trace{count: 20})
	tr.rollback(cutover.RollbackOptions{})
	tr.wantTwin(20)
}

func TestDiscardingWritesStillCarriesDeletes(t *testing.T) {
	t.Parallel()
	tr := openTraces(t, sandboxtest.Database(t), 100)
	tr.apply("")
	tr.Exec("CREATE TABLE kept AS twin", "INSERT INTO kept SELECT * FROM twin")
	round := func(n int) func() {
		return func() {
			tr.write(trace{from: n, count: 10, input: "discarded"})
			tr.write(trace{from: n + 1000, count: 1, input: "discarded"})
			tr.announce(n+15, 5) // never run
			tr.remove(n+5, 10)
			tr.write(trace{from: n + 14, count: 1, input: "discarded"})
			tr.Exec(fmt.Sprintf("DELETE FROM kept WHERE toUInt64(name) BETWEEN %d AND %d", n+5, n+14))
		}
	}
	round(0)()
	tr.at(round(20), atSnapshot)
	tr.at(round(40), atExchange)
	tr.at(func() {
		tr.Exec("EXCHANGE TABLES twin AND kept")
		tr.write(trace{from: 50, count: 1, input: "written after the rollback"})
	}, atExchange, atDrain)
	tr.rollback(cutover.RollbackOptions{DiscardWrites: true})
	tr.wantTwin(71)
	tr.want("SELECT count() FROM traces_post_rollback_backup FINAL WHERE input = 'discarded'", "21")
}

func TestTheSentinelRepairKeepsToItsWindow(t *testing.T) {
	t.Parallel()
	tr := openTraces(t, sandboxtest.Database(t), 20)
	sentinel := func(n int, at string) {
		tr.Exec(fmt.Sprintf(`INSERT INTO traces (id, workspace_id, project_id, name, start_time, end_time, ttft, created_at, last_updated_at)
			SELECT %s, 'w', %s, 'sentinel', '%s', toDateTime64(0, 9, 'UTC'), nan, '%s', '%[4]s' FROM numbers(%d, 1)`, traceID, project(0), longAgo, at, n))
	}
	sentinel(100, "2025-01-01 11:59:59")
	sentinel(101, "2025-01-01 12:30:00")
	sentinel(102, "2025-01-01 13:00:01")
	tr.apply("")
	tr.rollback(cutover.RollbackOptions{})
	const rows = "SELECT groupArray((end_time IS NULL, ttft IS NULL, sign(duration))) FROM (SELECT *, duration FROM traces WHERE name = 'sentinel' ORDER BY created_at)"
	tr.want(rows, "[(0,0,-1),(0,0,-1),(0,0,-1)]")

	noon := time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)
	got := tr.rollback(cutover.RollbackOptions{Repair: true, From: noon, To: noon.Add(time.Hour)}).Repairs
	if diff := cmp.Diff([]cutover.Rewrite{{Column: "end_time", Before: 1}, {Column: "ttft", Before: 1}}, got); diff != "" {
		t.Error(diff)
	}
	tr.want(rows, "[(0,0,-1),(1,1,NULL),(0,0,-1)]")
}
