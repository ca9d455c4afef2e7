package lifecycle_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func TestOfTwoSimultaneousWritersOneProceeds(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{Plain: true})
	var atClaim, runs sync.WaitGroup
	atClaim.Add(2)
	outcomes, oneEnded := make([]error, 2), make(chan struct{}, 2)
	for i := range outcomes {
		// Both have seen a free lock before either claims it, and the winner holds it until the other is done.
		meet := sync.OnceFunc(func() { atClaim.Done(); atClaim.Wait() })
		runs.Go(func() {
			defer func() { oneEnded <- struct{}{}; meet() }()
			_, outcomes[i] = e.Try(h.Exchange, cutover.Options{Events: func(ev event.Event) {
				switch statement, _ := ev.(event.Statement); h.Label(statement.SQL) {
				case "record-claim":
					meet()
				case "record-invoked":
					select {
					case <-oneEnded:
					case <-time.After(time.Minute):
					}
				}
			}})
		})
	}
	runs.Wait()
	if err := errors.Join(outcomes...); !slices.Contains(outcomes, nil) || fault.Of(err) != fault.Refused || !strings.Contains(err.Error(), "is locked by") {
		t.Fatalf("want one success and one refusal, got %v", outcomes)
	}
	e.Rests(state.Exchanged)
}

func TestADeadHoldersLockFreesItself(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	script := e.Script(after("record-planned"))
	opts := script.Options()
	opts.Lease = 2 * time.Second
	if _, err := e.Try(h.Exchange, opts); err == nil || e.Status().Run == nil {
		t.Fatalf("the run should have died with the lock: %v", err)
	}
	e.Must(h.Apply("backfill"))
	if holder := e.Status().Run; holder != nil {
		t.Errorf("still held by %+v", holder)
	}
}

// The first run's tunnel drops with its swap prepared. A second run takes over and empties the successor. Then the tunnel comes back.
func TestARunThatLostItsLockWritesNothingMore(t *testing.T) {
	t.Parallel()
	e := h.New(t, h.Shape{})
	script := e.Script(after("record-swapping"))
	opts := script.Options()
	opts.Lease, opts.Reconnect = time.Second, time.Minute
	var sent []h.Point
	takeOver := sync.OnceFunc(func() {
		e.Must(stage("A"))
		sent = script.Points()
		script.Down.Store(false)
	})
	opts.Events = func(ev event.Event) {
		if _, warned := ev.(event.Warning); warned {
			takeOver()
		}
	}
	if _, err := e.Try(h.Exchange, opts); !errors.Is(err, ledger.ErrLost) || fault.Of(err) != fault.Refused {
		t.Errorf("want a lost lock, got %v", err)
	}
	if more := script.Points()[len(sent):]; len(more) > 0 {
		t.Errorf("it went on to send %v", more)
	}
	e.Rests(state.Original)
}
