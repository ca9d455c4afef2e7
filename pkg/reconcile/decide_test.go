package reconcile

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// row has a content, which also names it in a verdict, and a version.
func row(hash, version uint64) Row { return Row{Hash: hash, Version: version, Ref: hash} }

func copied(r Row) LiveRow { return LiveRow{Row: r} }

func written(r Row, block int64) LiveRow {
	r.First, r.Last, r.Level = block, block, 1
	return LiveRow{Row: r, Late: true}
}

func attached(r Row, block int64) LiveRow {
	live := written(r, block)
	live.Level = sweptLevel(true)
	return live
}

func noted(place Place, r Row) Row {
	r.Seen = place
	return r
}

func TestDecide(t *testing.T) {
	low, stale, tail, rival, high := row(1, 1), row(2, 2), row(3, 3), row(4, 3), row(5, 4)
	type rows = []Row
	type live = []LiveRow
	type want struct {
		Insert    uint64
		Remove    []uint64
		Outcome   Outcome
		Contested bool
	}
	for _, c := range []struct {
		name  string
		facts Facts
		plain bool
		want  want
	}{
		{name: "untouched", facts: Facts{Parked: rows{stale}, Base: rows{stale}, Live: live{copied(stale)}}, want: want{Outcome: Unchanged}},
		{name: "inserted in the tail", facts: Facts{Parked: rows{tail}}, want: want{Insert: 1, Outcome: Present}},
		{name: "an outranked row may stay", facts: Facts{Parked: rows{tail}, Base: rows{stale}, Live: live{copied(stale)}}, want: want{Insert: 1, Outcome: Present}},
		{name: "re-created with a lower version", facts: Facts{Parked: rows{low}, Base: rows{stale}, Live: live{copied(stale)}}, want: want{1, []uint64{2}, Present, false}},
		{name: "deleted in the tail", facts: Facts{Base: rows{stale}, Live: live{copied(stale)}}, want: want{Remove: []uint64{2}, Outcome: Deleted}},
		{name: "deleted, and re-created since", facts: Facts{Base: rows{stale}, Live: live{copied(stale), written(low, 9)}}, want: want{0, []uint64{2}, Deleted, true}},
		{name: "deleted since", facts: Facts{Parked: rows{tail}, Deleted: true}, want: want{Outcome: Deleted}},
		{name: "superseded since", facts: Facts{Parked: rows{tail}, Live: live{written(high, 9)}}, want: want{Outcome: Superseded, Contested: true}},
		{name: "a later write wins a tie", facts: Facts{Parked: rows{tail}, Live: live{written(rival, 9)}}, want: want{Outcome: Superseded, Contested: true}},
		{name: "a later write of a lower version loses", facts: Facts{Parked: rows{tail}, Live: live{written(low, 9)}}, want: want{Insert: 1, Outcome: Present, Contested: true}},
		{name: "mirrored, so nobody missed it", facts: Facts{Parked: rows{tail}, Notes: rows{noted(Mirrored, tail)}, Live: live{written(tail, 8), written(high, 9)}}, want: want{Outcome: Superseded}},
		{name: "mirrored and then deleted", facts: Facts{Notes: rows{noted(Mirrored, tail)}, Live: live{written(tail, 8)}}, want: want{Remove: []uint64{3}, Outcome: Deleted}},
		{name: "swept in behind a delete", facts: Facts{Parked: rows{tail}, Notes: rows{noted(Swept, tail)}, Live: live{attached(tail, 9)}, Deleted: true}, want: want{Remove: []uint64{3}, Outcome: Deleted}},
		{name: "swept in behind a tie", facts: Facts{Parked: rows{tail}, Notes: rows{noted(Swept, tail)}, Live: live{written(rival, 8), attached(tail, 9)}}, want: want{0, []uint64{3}, Superseded, true}},
		{name: "back in the parked table after it was cleared", facts: Facts{Parked: rows{stale}, Base: rows{stale}, Notes: rows{{Seen: Cleared}}}, want: want{Insert: 1, Outcome: Present}},
		{name: "settled", facts: Facts{Parked: rows{tail}, Notes: rows{{Seen: Settled}}}, want: want{Outcome: Unchanged}},
		{name: "two more copies", plain: true, facts: Facts{Parked: rows{low, low, low}, Base: rows{low}, Live: live{copied(low)}}, want: want{Insert: 2, Outcome: Present}},
		{name: "only the tool's copy goes", plain: true, facts: Facts{Base: rows{low}, Live: live{copied(low), {Hash: 1, Ref: 7, Late: true}}}, want: want{Remove: []uint64{1}, Outcome: Deleted}},
	} {
		v := Decide(c.facts, Rules{Keyed: !c.plain})
		got := want{Insert: v.Insert, Outcome: v.Outcome, Contested: v.Contested}
		for _, r := range v.Remove {
			got.Remove = append(got.Remove, r.Ref)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

// winner is what FINAL shows of rows in the order of their arrival.
func winner(rows []Row) (best Row) {
	for _, r := range rows {
		if r.Version >= best.Version {
			best = r
		}
	}
	return best
}

// Whatever the application does to a key before the swap, after it and between a
// decision and its effect, the sweep ends, and leaves what an unmigrated table shows.
func TestTheSweepEndsAtTheTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			f     Facts
			twin  []Row
			block int64
		)
		traffic := func(label string, write func(Row), remove func()) {
			for _, n := range rapid.SliceOfN(rapid.Uint64Range(0, 6), 0, 3).Draw(t, label) {
				if n == 0 {
					twin = nil
					remove()
				} else {
					twin = append(twin, row(n, (n+1)/2))
					write(row(n, (n+1)/2))
				}
			}
		}
		arrive := func(r LiveRow) {
			r.Ref = uint64(100 + r.First)
			f.Live = append(f.Live, r)
		}
		rank := func(rows []Row) []Row {
			return slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int { return int(a.Version) - int(b.Version) })
		}
		later := func(label string) {
			traffic(label, func(r Row) { block++; arrive(written(r, block)) }, func() { f.Live, f.Deleted = nil, len(f.Parked) > 0 })
		}
		traffic("before the snapshot", func(Row) {}, func() {})
		if len(twin) > 0 {
			f.Base, f.Live = []Row{winner(twin)}, []LiveRow{copied(winner(twin))}
		}
		traffic("in the tail", func(Row) {}, func() {})
		f.Parked = rank(twin)
		later("after the swap")
		for round := 0; ; round++ {
			seen := f
			seen.Live = slices.SortedStableFunc(slices.Values(f.Live), func(a, b LiveRow) int { return int(a.Version) - int(b.Version) })
			v := Decide(seen, Rules{Keyed: true})
			if v.Insert == 0 && len(v.Remove) == 0 {
				break
			}
			if round == maxRounds {
				t.Fatalf("no end: %+v", f)
			}
			if round < 2 {
				later("racing")
			}
			if block++; v.Insert > 0 {
				f.Notes = append(f.Notes, noted(Swept, current(f.Parked)))
				arrive(attached(current(f.Parked), block))
				continue
			}
			f.Notes = append(f.Notes, Row{Seen: Cleared})
			f.Live = slices.DeleteFunc(f.Live, func(r LiveRow) bool { return slices.Contains(v.Remove, r.Row) })
		}
		var live []Row
		for _, r := range f.Live {
			live = append(live, r.Row)
		}
		if got, want := winner(live).Hash, winner(twin).Hash; got != want {
			t.Fatalf("the live table shows %d, and the twin %d: %+v", got, want, f)
		}
	})
}
