// Package crash_test cuts every command at every statement, and has the same command finish it.
package crash_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

var (
	full = flag.Bool("full", false, "cut before and after every statement, and not a sample")
	seed = flag.Uint64("seed", 1, "picks the sample")
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

type scenario struct {
	name    string
	shape   h.Shape
	setup   []h.Command
	command h.Command
	end     state.State
	// swaps is set if the command sends EXCHANGE.
	swaps bool
	// done checks what else the command promises: it is a query that returns 0.
	done string
}

const successorRows = "SELECT count() FROM items_v2"

var (
	exchanged, wrapped = []h.Command{h.Exchange}, []h.Command{h.Wrap}

	forward   = scenario{name: "forward", command: h.Exchange, end: state.Exchanged, swaps: true}
	unseen    = scenario{name: "forward-no-mirror", shape: h.Shape{NoMirror: true}, command: h.Exchange, end: state.Exchanged, swaps: true}
	plain     = scenario{name: "forward-plain", shape: h.Shape{Plain: true}, command: h.Exchange, end: state.Exchanged, swaps: true}
	rollbackB = scenario{name: "rollback-B", setup: exchanged, command: h.Back, end: state.RolledBack, swaps: true}
	rollbackC = scenario{name: "rollback-C", setup: wrapped, command: h.Back, end: state.RolledBack, swaps: true}
	wrap      = scenario{name: "wrap", setup: exchanged, command: h.Wrap, end: state.Wrapped}
	unwrap    = scenario{name: "unwrap", setup: wrapped, command: h.Unwrap, end: state.Exchanged}

	scenarios = []scenario{
		forward, unseen, plain, rollbackB, rollbackC, wrap, unwrap, wrap.withoutView(), unwrap.withoutView(),
		{name: "rollback-A", setup: []h.Command{h.Apply("backfill")}, command: h.Back, end: state.Original, done: successorRows},
		{name: "discard-writes", setup: exchanged, command: h.Discard, end: state.RolledBack, swaps: true},
		{name: "repair", setup: []h.Command{h.Exchange, h.Back}, command: h.Repair, end: state.RolledBack, done: "SELECT countIf(note = '') FROM items"},
		{name: "finalize", setup: exchanged, command: h.Finalize, end: state.Finalized},
		{name: "recycle", setup: []h.Command{h.Exchange, h.Back, h.Repair}, command: h.Finalize, end: state.Original, done: successorRows},
	}
)

// withoutView changes names by another way.
func (s scenario) withoutView() scenario {
	s.name, s.shape.NoView = s.name+"-no-view", true
	return s
}

// in builds the estate from which the scenario's command starts.
func (s scenario) in(t *testing.T) *h.Estate {
	t.Helper()
	e := h.New(t, s.shape)
	e.Discarding = s.name == "discard-writes"
	if len(s.setup) > 0 {
		e.Must(s.setup...)
		e.Burst()
		e.Insert("(5000, 1, '')")
	}
	return e
}

// finish runs the command again, and judges the outcome.
func (s scenario) finish(t *testing.T, e *h.Estate) {
	t.Helper()
	var want, sent int32
	if _, isNew := e.InUse(); s.swaps && isNew != (s.end == state.Exchanged) {
		want = 1
	}
	result, err := e.Try(s.command, cutover.Options{Confirm: h.Routine, Events: func(ev event.Event) {
		if statement, ok := ev.(event.Statement); ok && h.Label(statement.SQL) == h.Swap.Label {
			atomic.AddInt32(&sent, 1)
		}
	}})
	if err != nil {
		t.Fatalf("the same command did not finish: %v", err)
	}
	if sent != want || result.State != s.end {
		t.Errorf("it sent EXCHANGE %d times and ended %s; want %d and %s", sent, result.State, want, s.end)
	}
	s.judge(t, e)
}

func (s scenario) judge(t *testing.T, e *h.Estate) {
	t.Helper()
	e.Rests(s.end)
	if s.done != "" && e.String(s.done) != "0" {
		t.Errorf("%s gives %s", s.done, e.String(s.done))
	}
	if !s.swaps {
		return
	}
	if status := e.Status(); status.ProofOwed || len(status.Proofs) == 0 || !status.Proofs[len(status.Proofs)-1].Proven {
		t.Errorf("the swap is not proven: %+v", status.Proofs)
	}
}

type cut struct {
	h.Point
	fate h.Fate
}

// cuts runs the scenario once unharmed, to learn its statements.
func (s scenario) cuts(t *testing.T) (cuts []cut) {
	e := s.in(t)
	script := e.Script(h.At(h.Point{}, h.Pass))
	if _, err := e.Try(s.command, script.Options()); err != nil {
		t.Fatal(err)
	}
	s.judge(t, e)
	marks := 0
	for _, point := range script.Points() {
		// How often a catch-up repeats, and a claim is renewed, depends on the machine's speed.
		if point.Label == "record-marked" {
			if marks++; marks > 3 || marks > 2 && len(s.setup) > 0 {
				continue
			}
		}
		if point.Label != "record-claim" || point.N == 1 {
			cuts = append(cuts, cut{point, h.Before}, cut{point, h.After})
		}
	}
	t.Logf("%d cuts among %v", len(cuts), script.Points())
	return cuts
}

// sampled picks one cut, at a statement that changes tables. TestCutAgainAndAgain has the ledger's.
func (s scenario) sampled(cuts []cut) []cut {
	cuts = slices.DeleteFunc(cuts, func(c cut) bool { return strings.HasPrefix(c.Label, "record") })
	i := rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(s.name))))).IntN(len(cuts))
	return cuts[i : i+1]
}

func TestCutAtEveryStatement(t *testing.T) {
	for _, s := range scenarios {
		if s.shape.NoView && !*full {
			continue // TestARenameStopsHalfway has their worst cut
		}
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			cuts := s.cuts(t)
			if !*full {
				cuts = s.sampled(cuts)
			}
			for _, c := range cuts {
				t.Run(fmt.Sprint(c.fate, "-", c.Point), func(t *testing.T) {
					t.Parallel()
					e := s.in(t)
					e.Cut(s.command, h.At(c.Point, c.fate))
					if !e.Midwrap() {
						e.Burst()
					}
					s.finish(t, e)
				})
			}
		})
	}
}
