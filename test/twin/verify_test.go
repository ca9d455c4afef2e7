package twin

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

// filled has the keys below n. Every tenth row holds a NULL.
func (ts tables) filled(t *testing.T, n int) *estate {
	t.Helper()
	e := ts.open(t, true)
	e.Exec(fmt.Sprintf("INSERT INTO live (k, v, body) SELECT number, 1, if(number %% 10 = 0, NULL, 'loaded') FROM numbers(%d)", n))
	return e
}

func (e *estate) wantKeys(got cutover.Comparison, want ...string) {
	e.t.Helper()
	var keys []string
	for _, d := range got.Keys {
		keys = append(keys, d.Kind+" "+d.Key)
	}
	if slices.Sort(keys); !slices.Equal(keys, want) {
		e.t.Errorf("verify names other keys (-want +got):\n%s", cmp.Diff(want, keys))
	}
}

func TestVerifyNamesEachKindOfDamage(t *testing.T) {
	t.Parallel()
	e := alike.filled(t, 2000)
	e.plan.Pace.ChunkRows = 500
	e.apply("backfill")
	e.verify(cutover.VerifyOptions{}, fault.None)
	e.Exec(`ALTER TABLE next UPDATE body = 'x' WHERE k = 1, UPDATE sub = 9 WHERE k = 10, UPDATE body = '' WHERE k = 20, DELETE WHERE k = 1500`,
		"INSERT INTO next (k, v) VALUES (5000, 1)")
	all := []string{"changed (1)", "changed (10)", "changed (20)", "missing (1500)", "surplus (5000)"}
	got := e.verify(cutover.VerifyOptions{Keys: 10}, fault.Differs)
	if e.wantKeys(got, all...); !got.Full || got.Changed != 3 || got.Missing != 1 || got.Surplus != 1 {
		t.Errorf("wrong counts: %+v", got)
	}
	e.wantKeys(e.verify(cutover.VerifyOptions{Keys: 10, Where: "k BETWEEN 1000 AND 2000"}, fault.Differs), "missing (1500)")
	e.wantKeys(e.verify(cutover.VerifyOptions{Keys: 10, Stride: 100}, fault.Differs), all[:3]...)

	e.Exec("INSERT INTO twin SELECT * FROM live WHERE k >= 1000")
	if got := e.verify(cutover.VerifyOptions{New: "twin", Sample: 10}, fault.Differs); got.Full || got.Missing < 60 || got.Missing > 140 || got.Surplus > 0 {
		t.Errorf("one key in ten of 1000 missing ones: %+v", got)
	}

	e.apply("")
	e.wantKeys(e.verify(cutover.VerifyOptions{Keys: 10}, fault.None))
}

func TestVerifyCountsEqualRows(t *testing.T) {
	t.Parallel()
	e := duplicates.filled(t, 100)
	e.Exec("INSERT INTO live SELECT * FROM live WHERE k = 7")
	e.apply("backfill")
	e.Exec("INSERT INTO next SELECT * FROM next WHERE k = 8", "INSERT INTO live SELECT * FROM live WHERE k = 7")
	if got := e.verify(cutover.VerifyOptions{}, fault.Differs); got.Missing != 1 || got.Surplus != 1 {
		t.Errorf("want one row with too few copies and one with too many: %+v", got)
	}
	e.apply("")
	e.want("SELECT (count(), countIf(k = 7), countIf(k = 8)) FROM live", "(103,4,1)")
}

func TestVerifyAfterASwapTellsChangesFromDamage(t *testing.T) {
	t.Parallel()
	e := converted.filled(t, 100)
	e.apply("")
	e.Exec("INSERT INTO live (k, v, body) VALUES (1, 2, 'updated'), (2, 1, 'same version'), (500, 1, 'new')", "DELETE FROM live WHERE k = 3")
	if got := e.verify(cutover.VerifyOptions{}, fault.None); got.Later != 4 || len(got.Proofs) != 1 || !got.Proofs[0].Proven {
		t.Errorf("want 4 later changes and the proof: %+v", got)
	}
	// To the comparison, these are rows that the cutover lost and got wrong.
	e.Exec("INSERT INTO " + e.plan.Tables.Backup + " (k, v, body) VALUES (600, 1, 'lost'), (4, 2, 'stale')")
	e.wantKeys(e.verify(cutover.VerifyOptions{Keys: 10}, fault.Differs), "changed (4)", "missing (600)")
}

func TestTheRepairBudgetStopsTheRunBeforeTheSwap(t *testing.T) {
	t.Parallel()
	e := converted.filled(t, 3000)
	e.apply("catch-up")
	e.Exec("ALTER TABLE next UPDATE body = 'damaged' WHERE k < 1500")
	_, err := e.tryApply("")
	e.wantFault(err, fault.Differs, "repair_budget", "changed")
	e.want("SELECT countIf(body = 'damaged') FROM live", "0")

	e.plan.Stages[slices.IndexFunc(e.plan.Stages, func(s plan.Stage) bool { return s.Uses == plan.Verify })].With.RepairBudget = 60
	e.apply("")
	e.want("SELECT (count(), countIf(body = 'damaged')) FROM live FINAL", "(3000,0)")
}

func TestATieUnderACoarserKeyIsBrokenTheSameWayAfterAMerge(t *testing.T) {
	t.Parallel()
	e := coarser.open(t, true)
	e.Exec("SYSTEM STOP MERGES live")
	for _, sub := range []int{3, 1, 2} {
		e.Exec(fmt.Sprintf("INSERT INTO live (k, sub, v) SELECT number, %d + number * 10, 1 FROM numbers(50)", sub))
	}
	e.apply("verify")
	e.Exec("SYSTEM START MERGES live", "OPTIMIZE TABLE live FINAL")
	e.verify(cutover.VerifyOptions{}, fault.None)
	e.want("SELECT (count(), uniqExact(sub % 10)) FROM next FINAL", "(50,3)")
}
