package crash_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	h "orchestrate/test/harness"
)

func TestOneRunOutlastsADroppedTunnel(t *testing.T) {
	drops := []h.Point{
		h.First("record-claim"), h.First("insert-items_v2"), h.First("record-held"), h.First("record-swapping"),
		h.Swap, h.First("alter-staging-move"), h.First("rename-items_v2"), h.First("record-proven"),
	}
	for _, fate := range []h.Fate{h.After, h.Blip} {
		t.Run(string(fate), func(t *testing.T) {
			t.Parallel()
			e := plain.in(t)
			script := e.Script(func(p h.Point, _ *string) h.Fate {
				if slices.Contains(drops, p) {
					return fate
				}
				return h.Pass
			})
			opts := script.Options()
			opts.Reconnect = time.Minute
			opts.Events = func(ev event.Event) {
				if _, warned := ev.(event.Warning); warned {
					script.Down.Store(false)
				}
			}
			if _, err := e.Try(h.Exchange, opts); err != nil {
				t.Fatal(err)
			}
			for _, drop := range drops {
				if !slices.Contains(script.Points(), drop) {
					t.Errorf("the run never came to %s", drop)
				}
			}
			if slices.Contains(script.Points(), h.Point{Label: h.Swap.Label, N: 2}) {
				t.Error("EXCHANGE was sent twice")
			}
			plain.judge(t, e)
		})
	}
}

func TestTheServerRestarts(t *testing.T) {
	t.Parallel()
	node := sandboxtest.Start(t, sandbox.Options{}).Node
	for _, tc := range []struct {
		name, label string
		reconnect   time.Duration
	}{
		{"while the mirror stands", h.Swap.Label, 0},
		{"before the sweep, and the run waits", "drop-mirror", time.Minute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			e := h.New(t, h.Shape{Node: node})
			restart := sync.OnceFunc(func() {
				if err := node.Restart(t.Context()); err != nil {
					t.Error(err)
				}
				e.Burst()
			})
			_, err := e.Try(h.Exchange, cutover.Options{Reconnect: tc.reconnect, Events: func(ev event.Event) {
				statement, _ := ev.(event.Statement)
				label := h.Label(statement.SQL)
				if label == "record-swapping" {
					e.Burst()
				}
				if label == tc.label {
					restart()
				}
			}})
			// The driver may notice a dead connection before it sends anything, and then nothing is lost.
			if err != nil && (tc.reconnect > 0 || !ch.Lost(err)) {
				t.Fatal(err)
			}
			e.Lapse()
			forward.finish(t, e)
		})
	}
}

// endless replaces the copy's INSERT with one that writes until it is killed.
func endless(p h.Point, sql *string) h.Fate {
	if p == h.First("insert-items_v2") {
		*sql = "INSERT INTO items_v2 (id, v) SELECT 9000 + number, 1 FROM system.numbers WHERE sleepEachRow(0.2) = 0 " +
			"SETTINGS max_block_size = 1, min_insert_block_size_rows = 1, max_execution_time = 120"
	}
	return h.Pass
}

func running(e *h.Estate) bool {
	return e.String("SELECT count() FROM system.processes WHERE current_database = currentDatabase() AND query_kind = 'Insert' AND query LIKE '%sleepEachRow%'") != "0"
}

// Not parallel: every swap on the server would wait for the endless insert.
func TestAStatementOutlivesItsClient(t *testing.T) {
	e := plain.in(t)
	script := e.Script(endless)
	var run sync.WaitGroup
	run.Go(func() {
		if _, err := e.Try(h.Exchange, script.Options()); !ch.Lost(err) {
			t.Errorf("want a lost connection, got %v", err)
		}
	})
	h.Eventually(t, "the copy writes", func() bool { return e.String(successorRows) != "0" })
	script.Sever()
	run.Wait()
	if !running(e) {
		t.Fatal("the statement died with its client")
	}
	e.Lapse()
	plain.finish(t, e)
	if running(e) {
		t.Error("the statement still runs")
	}
}
