package crash_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

// process is `orchestrate apply` behind a proxy.
type process struct {
	*exec.Cmd
	output bytes.Buffer
	script *h.Script
}

// spawn starts one. The judge gets a function that sends it a signal.
func spawn(t *testing.T, binary string, e *h.Estate, judge func(p h.Point, sql *string, signal func(os.Signal)) h.Fate) *process {
	t.Helper()
	p, started := &process{Cmd: exec.CommandContext(t.Context(), binary, "apply", e.Plan.Path)}, make(chan struct{})
	p.script = e.Script(func(point h.Point, sql *string) h.Fate {
		<-started
		return judge(point, sql, func(signal os.Signal) { _ = p.Process.Signal(signal) })
	})
	p.Env, p.Stdout, p.Stderr = []string{"CLICKHOUSE_DSN=" + p.script.DSN}, &p.output, &p.output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	return p
}

func (p *process) exits(t *testing.T, code int) {
	t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != code {
		t.Fatalf("want exit %d, got %v\n%s", code, err, &p.output)
	}
}

func TestSignals(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "orchestrate")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "orchestrate/cmd/orchestrate").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	t.Run("Ctrl-C kills the running statement and frees the lock", func(t *testing.T) {
		e := plain.in(t)
		p := spawn(t, binary, e, func(point h.Point, sql *string, _ func(os.Signal)) h.Fate { return endless(point, sql) })
		h.Eventually(t, "the copy writes", func() bool { return running(e) })
		_ = p.Process.Signal(os.Interrupt)
		p.exits(t, int(fault.Failed))
		h.Eventually(t, "the copy is killed", func() bool { return !running(e) })
		if holder := e.Status().Run; holder != nil {
			t.Errorf("the lock is still held: %+v", holder)
		}
		plain.finish(t, e)
	})

	for _, tc := range []struct {
		name   string
		at     h.Point
		signal os.Signal
		exit   int
		check  func(*testing.T, *h.Estate)
	}{
		{"kill -9 as the swap is sent", h.Swap, os.Kill, -1, func(t *testing.T, e *h.Estate) {
			h.Eventually(t, "the swap is made", func() bool { _, isNew := e.InUse(); return isNew })
			if e.Wrong() == "" {
				t.Error("the tail should be missing")
			}
			e.Lapse()
		}},
		{"Ctrl-C finishes a swap that has begun", h.Swap, os.Interrupt, int(fault.Failed), func(t *testing.T, e *h.Estate) {
			if e.Is(state.Exchanged); e.Wrong() != "" {
				t.Errorf("the tail was not swept:\n%s", e.Wrong())
			}
		}},
		{"Ctrl-C takes back a swap's preparations", h.First("create-base"), os.Interrupt, int(fault.Failed), func(_ *testing.T, e *h.Estate) {
			e.Rests(state.Original)
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			e := unseen.in(t)
			p := spawn(t, binary, e, func(point h.Point, _ *string, signal func(os.Signal)) h.Fate {
				if point == tc.at {
					signal(tc.signal)
					time.Sleep(200 * time.Millisecond) // for the signal to arrive before the reply
				}
				return h.Pass
			})
			if p.exits(t, tc.exit); !slices.Contains(p.script.Points(), tc.at) {
				t.Fatalf("the run ended before %s:\n%s", tc.at, &p.output)
			}
			tc.check(t, e)
			e.Burst()
			unseen.finish(t, e)
		})
	}
}
