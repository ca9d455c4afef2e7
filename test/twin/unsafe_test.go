package twin

import (
	"fmt"
	"testing"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
)

func TestWhatTheSweepCannotRepeatNeedsAccepting(t *testing.T) {
	t.Parallel()
	before, after := []string{atExchange}, []string{atExchange, atDrain}
	for _, c := range []struct {
		name, statement, listed string
		at                      []string
	}{
		{"update", "ALTER TABLE live UPDATE body = 'x' WHERE k = 1", "UPDATE body", after},
		{"update before the swap", "ALTER TABLE live UPDATE body = 'x' WHERE k = 1", "UPDATE body", before},
		{"truncate", "TRUNCATE TABLE live", "TRUNCATE", after},
		{"drop partition", "ALTER TABLE live DROP PARTITION 1", "DROP PARTITION", after},
		{"subquery", "DELETE FROM live WHERE k IN (SELECT number FROM numbers(3))", "SELECT", after},
		{"clock", "ALTER TABLE live DELETE WHERE at < now() AND k = 1 SETTINGS mutations_sync = 2", "now()", after},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e := converted.filled(t, 20)
			e.at(e.run(c.statement), c.at...)
			_, err := e.tryApply("", e.plan.Accept...) // too early: nothing is listed yet
			e.wantFault(err, fault.Unknown, c.listed, "--confirm "+e.plan.Accept[0])
			if c.name == "update" {
				_, err = e.tryApply("")
				e.wantFault(err, fault.Unknown, c.listed)
			}
			result, err := e.tryApply("", e.plan.Accept...)
			if e.wantFault(err, fault.None); len(result.Proof.Accepted) == 0 || len(result.Proof.Doubts) > 0 {
				t.Errorf("the proof does not record what was accepted: %+v", result.Proof)
			}
			e.want("SELECT count() FROM system.tables WHERE database = currentDatabase() AND name LIKE 'live_orchestrate%'", "0")
		})
	}
}

func TestTheSameOperationsAreCarriedWhenTheyComeEarlier(t *testing.T) {
	t.Parallel()
	e := converted.filled(t, 20)
	e.at(e.run("ALTER TABLE live UPDATE body = 'x' WHERE k = 1", "DELETE FROM live WHERE k IN (SELECT number FROM numbers(10, 5))"), atHold)
	e.apply("")
	e.want("SELECT (count(), countIf(body = 'x')) FROM live FINAL", "(15,1)")
}

func TestDDLStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, table, copied string
		at                  string
	}{
		{"between chunks", "live", "count() < 2000", atCopy},
		{"before the swap", "next", "count() = 2000", atSnapshot},
		{"under the mirror", "live", "count() = 2000", `^CREATE MATERIALIZED VIEW \S+mirror`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e := converted.filled(t, 2000)
			e.plan.Pace.Workers, e.plan.Pace.ChunkRows = 1, 1000
			e.at(e.run("ALTER TABLE "+c.table+" ADD COLUMN added UInt8"), c.at)
			_, err := e.tryApply("")
			e.wantFault(err, fault.Refused, "added")
			e.want("SELECT "+c.copied+" FROM next", "1")
			e.want("SELECT arraySort(groupArray(name)) FROM system.tables WHERE database = currentDatabase() AND name LIKE 'live%' AND partition_key = ''", "['live']")

			e.Exec("ALTER TABLE " + c.table + " DROP COLUMN added")
			e.apply("")
			e.want("SELECT count() FROM live", "2000")
		})
	}
}

func TestAViewSeesEachRowOnce(t *testing.T) {
	t.Parallel()
	for name, ts := range map[string]tables{"mirrored": converted, "mirrored both ways": alike, "swept": duplicates} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := ts.filled(t, 20)
			e.Exec("CREATE TABLE seen (k UInt64) ENGINE = MergeTree ORDER BY k", "CREATE MATERIALIZED VIEW watcher TO seen AS SELECT k FROM live")
			written := 0
			write := func() {
				written++
				e.Exec(fmt.Sprintf("INSERT INTO live (k, v) VALUES (%d, 1)", 100+written))
			}
			cue := func() {
				for _, point := range [][]string{{atHold}, {atSnapshot}, {atExchange}, {atExchange, atSwapped}, {atExchange, atDrain}, {atPark}} {
					e.at(write, point...)
				}
			}
			cue()
			e.apply("")
			write()
			cue()
			e.rollback(cutover.RollbackOptions{})
			write()
			e.want("SELECT (count(), uniqExact(k)) FROM seen", fmt.Sprintf("(%d,%[1]d)", written))
			e.want("SELECT uniqExact(k) FROM live", fmt.Sprint(20+written))
		})
	}
}

func TestDeletesByConvertedColumnsCrossTheSwap(t *testing.T) {
	t.Parallel()
	e := converted.filled(t, 100)
	e.Exec("INSERT INTO live (k, v, body, at) VALUES (201, 1, 'by nanoseconds', '2024-01-01 00:00:00.000000001')")
	e.at(e.run(
		"DELETE FROM live WHERE body IS NULL",
		"DELETE FROM live WHERE live.at = toDateTime64('2024-01-01 00:00:00.000000001', 9, 'UTC')",
		"INSERT INTO live (k, v, body) VALUES (301, 1, NULL), (303, 1, 'tail'), (304, 1, 'tail'), (1, 2, 'tail')",
	), atExchange)
	e.at(e.run("DELETE FROM live WHERE body = '' AND k > 300", "DELETE FROM live IN PARTITION 0 WHERE body = 'tail'"), atExchange, atDrain)
	for i := range e.plan.Stages {
		e.plan.Stages[i].With.Mirror = new(false)
	}
	e.apply("")
	e.want("SELECT (count(), arraySort(groupArrayIf(k, body != 'loaded'))) FROM live FINAL", "(91,[1,303])")
}
