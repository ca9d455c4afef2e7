package rehearse

import (
	"testing"
	"time"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
)

// An oracle that cries wolf is useless: with no cutover, and with one while nobody writes, all is well.
func TestRightTableIsJudgedClean(t *testing.T) {
	for name, p := range map[string]*plan.Plan{
		"traces":     shipped(t, "traces"),
		"spans":      shipped(t, "spans"),
		"events":     shipped(t, "events"),
		"tombstones": everyType(t, "ReplacingMergeTree(v, gone)"),
		"no version": everyType(t, "ReplacingMergeTree"),
		"plain":      everyType(t, "MergeTree"),
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, sandboxtest.Database(t), p)
			for _, then := range []func(){func() { f.copyAll(); f.exchange() }, func() {}} {
				a := f.under(brisk)
				if a.MissedReads.Count+a.Reappeared+len(a.Errors) > 0 || a.KeysDeleted == 0 || (a.RowsUpdated > 0) != (f.version.name != "") {
					t.Errorf("activity: %+v", a)
				}
				f.wantClean()
				if f.tombstone != "" {
					break // the naive copy reads FINAL, which leaves the tombstones behind
				}
				then()
			}
		})
	}
}

func TestNaiveCutoverIsCaught(t *testing.T) {
	f := create(t, sandboxtest.Database(t), shipped(t, "traces"))
	f.under(brisk, f.copyAll, func() {})
	shown := f.under(brisk, f.exchange, func() {})
	v := f.verdict()
	if v.Lost.Count == 0 || v.Stale.Count == 0 || v.Undeleted.Count == 0 || len(v.Lost.Examples) == 0 {
		t.Errorf("verdict: %+v", v)
	}
	if shown.MissedReads.Count == 0 {
		t.Errorf("no read was missed: %+v", shown)
	}
}

func TestEachFaultIsNamed(t *testing.T) {
	const sync = " SETTINGS mutations_sync = 1"
	const first = " WHERE at = (SELECT min(at) FROM events)"
	for _, c := range []struct {
		name, plan string
		swap       bool
		damage     string
		want       func(Verdict) Finding
	}{
		{"one nanosecond", "traces", false, "ALTER TABLE traces UPDATE start_time = addNanoseconds(start_time, 1) WHERE end_time IS NULL" + sync, stale},
		{"epoch made NULL", "traces", false, "ALTER TABLE traces UPDATE ttft = nan WHERE ttft IS NULL" + sync, stale},
		{"converted value", "spans", true, "ALTER TABLE spans UPDATE usage = map() WHERE type = 'llm'" + sync, stale},
		{"older parent", "spans", false, "DELETE FROM spans WHERE metadata = '{\"attempt\":0}' AND id IN (SELECT id FROM spans FINAL GROUP BY id, project_id HAVING count() > 1)", lost},
		{"duplicate dropped", "events", false, "OPTIMIZE TABLE events FINAL DEDUPLICATE", lost},
		{"duplicate added", "events", false, "INSERT INTO events SELECT * FROM events" + first + " LIMIT 1", func(v Verdict) Finding { return v.Doubled }},
		{"view fired again", "events", false, "INSERT INTO events SELECT * FROM events" + first + " LIMIT 1", views},
		{"view dropped", "events", false, "DROP VIEW events_daily_mv", views},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := create(t, sandboxtest.Database(t), shipped(t, c.plan))
			if c.swap {
				f.copyAll()
				f.exchange()
			}
			f.db.Exec(c.damage)
			if v := f.verdict(); v.Clean() || len(c.want(v).Examples) == 0 {
				t.Errorf("verdict: %+v", v)
			}
		})
	}
}

func lost(v Verdict) Finding  { return v.Lost }
func stale(v Verdict) Finding { return v.Stale }
func views(v Verdict) Finding { return v.Views }

func TestDiscardExcusesWritesButNotDeletes(t *testing.T) {
	f := create(t, sandboxtest.Database(t), shipped(t, "traces"))
	f.copyAll()
	f.exchange()
	window := Window{From: time.Now()}
	f.under(Traffic{Writes: 100, Deletes: 100})
	f.exchange()
	window.To = time.Now()
	if v := must(f.Judge(t.Context(), window))(t); v.Lost.Count+v.Stale.Count > 0 || v.Undeleted.Count == 0 {
		t.Errorf("with the deletes not carried back: %+v", v)
	}
	f.db.Exec("DELETE FROM traces WHERE (project_id, id) NOT IN (SELECT project_id, id FROM traces_local_v2)")
	if v := must(f.Judge(t.Context(), window))(t); !v.Clean() {
		t.Errorf("with the deletes carried back: %+v", v)
	}
	if v := f.verdict(); v.Lost.Count == 0 {
		t.Errorf("without the window, no write was lost: %+v", v)
	}
}
