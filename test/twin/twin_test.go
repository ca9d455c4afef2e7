package twin

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"orchestrate/pkg/cutover"
)

var (
	plainOps = []op{same, higher, equal, lower, remove}

	converted = tables{old: oldColumns + byVersion + "ORDER BY k", next: newColumns + byVersion + partitions + "ORDER BY k", entries: conversions + partitioned}
	alike     = tables{old: oldColumns + byVersion + "ORDER BY k", next: oldColumns + byVersion + partitions + "ORDER BY k", entries: partitioned}
	arrival   = tables{
		old: oldColumns + ") ENGINE = ReplacingMergeTree ORDER BY k", next: newColumns + ") ENGINE = ReplacingMergeTree " + partitions + "ORDER BY k",
		entries: conversions + partitioned,
	}
	duplicates = tables{
		old: oldColumns + ") ENGINE = MergeTree ORDER BY k", next: newColumns + ") ENGINE = MergeTree " + partitions + "ORDER BY k",
		entries: conversions + partitioned,
	}
	flagged    = tables{old: oldColumns + withFlag + "ORDER BY k", next: newColumns + withFlag + partitions + "ORDER BY k", entries: conversions + partitioned}
	flaggedNew = tables{
		old: converted.old, next: flagged.next, twin: flagged.old,
		entries: conversions + "\n  gone: {old: none, new: UInt8, reason: test}" + partitioned,
	}
	flaggedOld = tables{
		old: flagged.old, next: converted.next,
		entries: conversions + "\n  gone: {old: UInt8, new: none, reason: test}" + partitioned,
	}
	rekeyed = conversions + partitioned + "\n  - {in: sorting-key, reason: test}"
	coarser = tables{old: oldColumns + byVersion + "ORDER BY (k, sub)", next: converted.next, twin: converted.old, entries: rekeyed, finer: "old"}
	finer   = tables{old: converted.old, next: newColumns + byVersion + partitions + "ORDER BY (k, sub)", entries: rekeyed, finer: "new"}
)

// knob reads a number from the environment, for runs that go further than CI's.
func knob(name string, standard int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, standard)
}

func (tr traffic) standard() []history {
	return tr.histories(knob("TWIN_DEPTH", 2), knob("TWIN_SAMPLE", 1000), uint64(knob("TWIN_SEED", 1)))
}

// tombstonesIn allows tombstones only while the live table has the flag. A table without
// it cannot remember one, so a later write that the tombstone would hide is left out.
func tombstonesIn(from, to slot) traffic {
	return traffic{append([]op{tombstone}, plainOps...), func(h history) bool {
		i := slices.IndexFunc(h, func(s step) bool { return s.op == tombstone })
		return i < 0 || !h.has(func(s step) bool { return s.op == tombstone && (s.slot < from || s.slot > to) }) &&
			!h[i:].has(func(s step) bool { return s.op != remove && s.op.version() < tombstone.version() })
	}}
}

func writtenIn(from, to slot) func(history) bool {
	return func(h history) bool {
		return h.has(func(s step) bool { return s.op != remove && s.slot >= from && s.slot <= to })
	}
}

type twinCase struct {
	name string
	tables
	traffic
	// back is the stage of a rollback. Without one the histories cross the cutover itself.
	back     string
	noMirror bool
}

func TestTwin(t *testing.T) {
	plain, both := traffic{ops: plainOps}, traffic{ops: append([]op{tombstone}, plainOps...)}
	for _, c := range []twinCase{
		{name: "mirror", tables: converted, traffic: plain},
		{name: "no mirror", tables: converted, traffic: plain, noMirror: true},
		{name: "equal types", tables: alike, traffic: plain},
		{name: "no version", tables: arrival, traffic: traffic{ops: []op{same, equal, remove}}},
		{name: "duplicates", tables: duplicates, traffic: traffic{ops: []op{same, equal, remove}}},
		{name: "tombstones in both", tables: flagged, traffic: both},
		{name: "tombstones in the old", tables: flaggedOld, traffic: tombstonesIn(early, lingering)},
		{name: "coarser key", tables: coarser, traffic: plain},
		{name: "finer key", tables: finer, traffic: plain},
		{name: "back B", tables: converted, traffic: plain, back: "B"},
		{name: "back C with tombstones", tables: flaggedNew, traffic: tombstonesIn(early, lingering), back: "C"},
		{name: "back duplicates", tables: duplicates, traffic: traffic{ops: []op{same, equal, remove}}, back: "B"},
		{name: "back coarser key", tables: coarser, traffic: plain, back: "B"},
	} {
		t.Run(c.name, c.run)
	}
}

func (c twinCase) run(t *testing.T) {
	a := newApplication(c.open(t, !c.noMirror), c.standard())
	var sideBySide func(history) bool
	switch c.finer + c.back {
	case "new":
		sideBySide = writtenIn(swapped, preProof)
	case "oldB":
		sideBySide = writtenIn(early, preProof)
	}
	var exposed map[int]string
	atSwap := func() { exposed = a.wrong(sideBySide) }

	a.play("live", loaded)
	var result cutover.Result
	switch c.back {
	case "":
		a.at(func() { a.play("live", early) }, atCatchUp)
		a.cross("next", atSwap)
		result = a.apply("")
	case "B":
		a.apply("")
		a.play("live", early)
	case "C":
		a.apply("wrap")
		a.play("local", early)
	}
	if c.back != "" {
		a.cross(a.plan.Tables.Backup, atSwap)
		result = a.rollback(cutover.RollbackOptions{Stage: c.back})
		a.want(fmt.Sprintf("SELECT (countIf(at = toDateTime64('2024-02-29 12:00:00.123456789', 9, 'UTC')), countIf(body IS NULL)) FROM live WHERE k < %d", untouched),
			fmt.Sprintf("(%d,%d)", untouched, untouched/2))
	}
	if !result.Proof.Proven {
		t.Errorf("not proven: %+v", result.Proof)
	}
	a.report("are wrong", a.wrong(sideBySide))
	if c.old != duplicates.old {
		a.checkContested(result.Contested, exposed)
	}
	if result.Proof.Mirrored {
		// The mirror carries no delete, and a tombstone is one to a table that lacks the flag.
		for k := range exposed {
			if a.histories[k].has(func(s step) bool { return s.op == remove || s.op == tombstone }) || c.finer == "new" {
				delete(exposed, k)
			}
		}
		a.report("had an acknowledged write that was invisible at the swap", exposed)
	}
}

// checkContested takes the keys that the live table was wrong about at the swap.
func (a *application) checkContested(contested []string, exposed map[int]string) {
	a.t.Helper()
	missed, needless := map[int]string{}, map[int]string{}
	for k, h := range a.histories {
		listed := slices.Contains(contested, fmt.Sprintf("(%d)", k))
		_, wasWrong := exposed[k]
		deletedSince := h.has(func(s step) bool { return s.op == remove && s.slot >= swapped })
		inTail := h.has(func(s step) bool { return s.slot >= preSnapshot && s.slot <= lingering })
		switch {
		case !listed && wasWrong && writtenIn(swapped, preSweep)(h) && !deletedSince:
			missed[k] = exposed[k]
		case listed && (!inTail || !writtenIn(swapped, preProof)(h)):
			needless[k] = h.String()
		}
	}
	a.report("were written while the live table was wrong about them, and are not contested", missed)
	a.report("are contested, but were not changed on both sides of the swap", needless)
}

// The control: the same traffic and the same judge, with the swap made and nothing swept.
func TestWithoutTheSweepRowsAreLost(t *testing.T) {
	a := newApplication(converted.open(t, false), traffic{ops: plainOps}.histories(1, 0, 0))
	a.play("live", loaded)
	var lost map[int]string
	a.cross("next", func() { lost = a.wrong(nil) })
	a.apply("")
	for _, want := range []step{{preSwap, writeBeat, higher}, {inFlight, writeBeat, higher}, {tail, deleteBeat, remove}} {
		k := slices.IndexFunc(a.histories, func(h history) bool { return len(h) == 2 && h[1] == want })
		if _, found := lost[k]; !found {
			t.Errorf("%s is right before the sweep, so it does not test it", a.histories[k])
		}
	}
}
