package reconcile

import (
	"slices"

	"orchestrate/pkg/compare"
)

// Place is where a row was seen: in a table, or as a note in the journal.
type Place string

// The places.
const (
	InParked Place = "parked"
	InBase   Place = "base"
	InLive   Place = "live"
	// Mirrored notes a row that reached the live table after the snapshot and before the swap.
	Mirrored Place = "mirrored"
	// Swept notes a row that the sweep was about to attach.
	Swept Place = "swept"
	// Removed notes the block of a row that the sweep was about to delete.
	Removed Place = "removed"
	// Cleared notes a key of which the sweep was about to delete a row. The parked table may yet get that row again.
	Cleared Place = "cleared"
	// Doubted notes a key that is contested, before the sweep removes the evidence.
	Doubted Place = "doubted"
	// Settled notes a key on which the sweep is done.
	Settled Place = "settled"
)

// Row is one physical row, or one note.
type Row struct {
	compare.Located
	Seen Place
	Hash uint64
	Gone bool
	// Version only orders the rows that were read together.
	Version, Slot uint64
	// First, Last and Level are from the name of the row's part.
	First, Last, Level int64
	Ref                uint64
}

// LiveRow is a row of the live table, with what its block says.
type LiveRow struct {
	Row
	// Late is set if its part holds blocks above the snapshot's.
	Late bool
	// Outlived is set if a delete that matches it came before its block.
	Outlived bool
}

func (r LiveRow) merged() bool { return r.Late && r.First != r.Last }

// Facts are all that is known of one key. Each list is in rising rank.
type Facts struct {
	Parked, Base, Notes []Row
	Live                []LiveRow
	// Deleted is set if a delete sent to the live table matches the parked table's current row.
	Deleted bool
}

// Rules are the same for all keys of a table.
type Rules struct {
	// LastWins is set if, of two rows of one version, the later replaces the earlier.
	Keyed, Exclusive, LastWins bool
	// DeletesOnly treats every key as deleted in the parked table.
	DeletesOnly bool
}

// Outcome is how a key stands in the live table once nothing is left to do.
type Outcome string

// The outcomes.
const (
	Unchanged  Outcome = "unchanged"
	Present    Outcome = "present"
	Superseded Outcome = "superseded"
	Deleted    Outcome = "deleted"
)

// Verdict is what to do about one key.
type Verdict struct {
	// Insert is how many copies of the parked table's row to add.
	Insert uint64
	Remove []Row
	// Claim lists those of Remove that the journal must note before they go, or an equal row would be taken for them.
	Claim     []Row
	Outcome   Outcome
	Contested bool
}

// Decide makes one key what it would be had the parked table's rows been there at
// the swap. Rows that the application wrote since are never touched. Applying a
// verdict and deciding again leads to one with nothing to do, from any point in between.
func Decide(f Facts, rules Rules) (v Verdict) {
	if rules.DeletesOnly {
		f.Parked = nil
	}
	if len(f.notes(Settled)) > 0 {
		return Verdict{Outcome: Unchanged}
	}
	if rules.Keyed {
		v = decideKey(f, rules)
	} else {
		v = decideCount(f)
	}
	v.Contested = v.Contested || len(f.notes(Doubted)) > 0
	return v
}

func (f Facts) notes(place Place) []Row {
	return slices.DeleteFunc(slices.Clone(f.Notes), func(r Row) bool { return r.Seen != place })
}

// current is the row that a reader would see. Its hash is zero if there is none.
func current(rows []Row) Row {
	if len(rows) == 0 || rows[len(rows)-1].Gone {
		return Row{}
	}
	return rows[len(rows)-1]
}

func holds(rows []Row, hash uint64) bool {
	return slices.ContainsFunc(rows, func(r Row) bool { return r.Hash == hash })
}

// origin is who wrote a live row.
type origin int

const (
	application origin = iota
	snapshot
	mirror
	sweep
)

// sweptLevel is the level of a part that the sweep attached. An insert makes
// level 0, or 1 in a keyed table, and the sweep merges its parts once more.
func sweptLevel(keyed bool) int64 {
	if keyed {
		return 2
	}
	return 1
}

// origins goes by block numbers. Where a merge has erased those it goes by content,
// which is exact as long as a key's versions rise.
func (f Facts) origins() []origin {
	unclaimed := map[uint64]int{} // mirrored copies of each content that no row is known to be
	for _, note := range f.notes(Mirrored) {
		unclaimed[note.Hash]++
	}
	claimed := map[[2]uint64]bool{}
	for _, note := range f.notes(Removed) {
		if id := [2]uint64{note.Hash, uint64(note.First)}; !claimed[id] {
			claimed[id] = true
			unclaimed[note.Hash]--
		}
	}
	origins := make([]origin, len(f.Live))
	for i, row := range f.Live {
		swept := holds(f.notes(Swept), row.Hash)
		switch {
		case !row.Late, row.merged() && holds(f.Base, row.Hash):
			origins[i] = snapshot
		case swept && !row.merged() && row.Level >= sweptLevel(true):
			origins[i] = sweep
		case claimed[[2]uint64{row.Hash, uint64(row.First)}]:
			origins[i] = mirror
		case unclaimed[row.Hash] > 0 && !row.Outlived:
			origins[i] = mirror
			unclaimed[row.Hash]--
		}
	}
	return origins
}

func decideKey(f Facts, rules Rules) (v Verdict) {
	want, mirrored := current(f.Parked), f.notes(Mirrored)
	if want.Hash == current(f.Base).Hash && len(f.Notes) == 0 {
		return Verdict{Outcome: Unchanged}
	}
	var present, superseded, written, doubt bool
	for i, origin := range f.origins() {
		row, keep := f.Live[i], true
		switch {
		case origin == application:
			written = true
			superseded = superseded || row.Version >= want.Version && (!rules.Exclusive || row.Slot == want.Slot)
		case row.Hash == want.Hash:
			// The live table's deletes have reached this row by themselves, unless it was swept in
			// behind them. Swept in behind a write of the same version, it would also win wrongly.
			keep = origin != sweep || !f.Deleted && !superseded
			present = present || keep
		default:
			// A stale row may stay only under the row that replaces it.
			replaced := row.Version < want.Version ||
				rules.LastWins && !row.merged() && slices.ContainsFunc(f.Live[i:], func(r LiveRow) bool { return r.Hash == want.Hash })
			keep = want.Hash != 0 && !f.Deleted && replaced && (!rules.Exclusive || row.Slot == want.Slot)
		}
		if !keep {
			v.Remove = append(v.Remove, row.Row)
			doubt = doubt || row.merged() // the merge may have let it swallow a write
			if origin == mirror {
				v.Claim = append(v.Claim, row.Row)
			}
		}
	}
	switch {
	case want.Hash != 0 && superseded:
		v.Outcome = Superseded
	case present:
		v.Outcome = Present
	case want.Hash == 0 || f.Deleted:
		v.Outcome = Deleted
	default:
		v.Outcome, v.Insert = Present, 1
	}
	v.Contested = doubt || written && exposed(want, slices.Concat(f.Base, mirrored))
	return v
}

// exposed reports whether, at the swap, the live table showed anything but want.
func exposed(want Row, delivered []Row) bool {
	if want.Hash == 0 {
		return len(delivered) > 0
	}
	return !holds(delivered, want.Hash) || slices.ContainsFunc(delivered, func(r Row) bool { return r.Version > want.Version })
}

// decideCount is for rows that have no key, where Facts holds copies of one row.
func decideCount(f Facts) (v Verdict) {
	if len(f.Parked) == len(f.Base) && len(f.Notes) == 0 || slices.ContainsFunc(slices.Concat(f.Parked, f.Base), func(r Row) bool { return r.Gone }) {
		return Verdict{Outcome: Unchanged}
	}
	var ours, merged []Row
	for _, row := range f.Live {
		switch {
		case row.merged():
			merged = append(merged, row.Row)
		case !row.Late, row.Level >= sweptLevel(false) && len(f.notes(Swept)) > 0:
			ours = append(ours, row.Row)
		}
	}
	// A merge has made the tool's copies and the application's alike. As many as the tool
	// placed are taken to be its own. Once it has acted, other counts are in doubt.
	want, placed := len(f.Parked), len(f.Base)
	if f.Deleted {
		want, placed = 0, 0
	}
	if len(f.Notes) > 0 {
		placed = want
		v.Contested = len(merged) > 0 && len(ours)+len(merged) != want
	}
	ours = append(ours, merged[:max(0, min(len(merged), placed-len(ours)))]...)
	if v.Outcome = Present; want == 0 {
		v.Outcome = Deleted
	}
	if len(ours) > want {
		v.Remove, v.Claim = ours[want:], ours[want:]
	}
	v.Insert = uint64(max(0, want-len(ours)))
	return v
}
