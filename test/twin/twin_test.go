package twin

import (
	"cmp"
	"fmt"
	"maps"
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
	split = tables{
		old: converted.old, next: newColumns + byVersion + "PARTITION BY v % 2 ORDER BY k",
		entries: conversions + partitioned + "\n  - {in: split-versions, reason: test}",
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
	return tr.histories(knob("TWIN_DEPTH", cmp.Or(tr.depth, 1)), knob("TWIN_SAMPLE", 600), uint64(knob("TWIN_SEED", 1)))
}

// tombstonesIn allows tombstones only while the live table has the flag. A table without
// it cannot remember one, so a later write that the tombstone would hide is left out.
func tombstonesIn(from, to slot) traffic {
	return traffic{ops: append([]op{tombstone}, plainOps...), allowed: func(h history) bool {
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
	plain, deep := traffic{ops: plainOps}, traffic{ops: plainOps, depth: 2}
	unranked := traffic{ops: []op{same, equal, remove}, depth: 2}
	for _, c := range []twinCase{
		{name: "mirror", tables: converted, traffic: deep},
		{name: "no mirror", tables: converted, traffic: deep, noMirror: true},
		{name: "a lone delete, swept ahead of the swap", tables: converted, ops: plainOps, depth: 2, allowed: func(h history) bool {
			return !h.has(func(s step) bool { return s.op == remove && s.slot == preSnapshot })
		}},
		{name: "equal types", tables: alike, traffic: plain},
		{name: "no version", tables: arrival, traffic: unranked},
		{name: "duplicates", tables: duplicates, traffic: unranked},
		{name: "tombstones in both", tables: flagged, ops: append([]op{tombstone}, plainOps...)},
		{name: "tombstones in the old", tables: flaggedOld, traffic: tombstonesIn(early, lingering)},
		{name: "coarser key", tables: coarser, traffic: plain},
		{name: "finer key", tables: finer, traffic: plain},
		{name: "split versions", tables: split, traffic: plain},
		{name: "back B", tables: converted, traffic: deep, back: "B"},
		{name: "back C with tombstones", tables: flaggedNew, traffic: tombstonesIn(early, lingering), back: "C"},
		{name: "back duplicates", tables: duplicates, traffic: unranked, back: "B"},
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
	var exposed, unseen map[int]string
	atSwap := func() { exposed, unseen = a.wrong(sideBySide), a.wrong(func(history) bool { return true }) }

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
		from := swapped
		if c.tables == alike {
			from = preSweep // until the mirror is dropped it runs backwards, and such a write looks like one of the tail
		}
		a.checkContested(result.Proof.Contested, exposed, from)
	}
	if result.Proof.Mirrored {
		// The mirror carries no delete, and a tombstone is one to a table that lacks the flag.
		maps.DeleteFunc(unseen, func(k int, _ string) bool {
			return a.histories[k].has(func(s step) bool { return s.op == remove || s.op == tombstone })
		})
		a.report("had an acknowledged write that was invisible at the swap", unseen)
	}
}

// checkContested takes the keys that the live table was wrong about at the swap, and the first slot whose writes must be noticed.
func (a *application) checkContested(contested []string, exposed map[int]string, from slot) {
	a.t.Helper()
	missed, needless := map[int]string{}, map[int]string{}
	for k, h := range a.histories {
		listed := slices.Contains(contested, label(k))
		_, wasWrong := exposed[k]
		deletedSince := h.has(func(s step) bool { return s.op == remove && s.slot >= swapped })
		inTail := h.has(func(s step) bool { return s.slot >= preSnapshot && s.slot <= lingering })
		switch {
		case !listed && wasWrong && writtenIn(from, preSweep)(h) && !writtenIn(swapped, from-1)(h) && !deletedSince:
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

// A merge of the outgoing table hides backdated rows from every hint, so that only the proof finds them.
func TestTheProofMendsWhatTheHintsMiss(t *testing.T) {
	misleading := converted
	misleading.entries += "\nchanges: {written: [at]}"
	a := newApplication(misleading.open(t, false), traffic{ops: plainOps}.standard())
	a.play("live", loaded)
	a.at(func() { a.play("live", early) }, atCatchUp)
	a.at(func() {
		a.play("live", tail)
		a.Exec("OPTIMIZE TABLE live FINAL")
	}, atExchange)
	a.at(func() { a.play("live", preSweep) }, atExchange, atDrain)
	a.at(func() { a.play("live", racingAttach) }, atPark, atAttach)
	a.at(func() { a.play("live", racingDelete) }, atPark, atToolDelete)
	var missed map[int]string
	a.at(func() { missed = a.wrong(nil) }, atPark)
	if a.apply(""); len(missed) == 0 {
		t.Error("the sweep missed nothing, so the proof was not tested")
	}
	a.report("are wrong", a.wrong(nil))
}

// The control for the hold on merges. Without block numbers some keys do go wrong, and each of those must be listed.
func TestAMergeAcrossTheSnapshotLeavesNoKeyWrongInSilence(t *testing.T) {
	a := newApplication(converted.open(t, true), traffic{ops: plainOps}.standard())
	a.play("live", loaded)
	a.at(func() { a.play("live", early) }, atCatchUp)
	a.cross("next", nil)
	a.at(a.run("OPTIMIZE TABLE live FINAL"), atExchange, atDrain)
	contested := a.apply("").Proof.Contested
	wrong := a.wrong(nil)
	if len(wrong) == 0 {
		t.Error("no key is wrong, so the hold is not tested")
	}
	maps.DeleteFunc(wrong, func(k int, _ string) bool { return slices.Contains(contested, label(k)) })
	a.report("are wrong and not contested", wrong)
}

func label(k int) string { return fmt.Sprintf("(%d)", k) }
