package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Traffic is the application's load. A zero field takes its default, and a negative rate means none.
// A server that cannot keep up gets less: statements do not queue.
type Traffic struct {
	// Writes is INSERT statements a second. Each is followed by a read. Default: 20.
	Writes float64 `json:"writes"`
	// Batch is the most rows in a batch. One INSERT in eight is a batch. Default: 40.
	Batch int `json:"batch"`
	// Deletes is DELETE statements a second. One in four is in bulk. Default: 2.
	Deletes float64 `json:"deletes"`
	// Bulk is the most keys in a bulk delete. Default: Batch.
	Bulk int `json:"bulk"`
	// Bridge is how deletes are announced, if the plan has a bridge. Default: Faithful.
	Bridge BridgeMode `json:"bridge"`
	// NoUpdates leaves out updates by INSERT SELECT, which only a swap without a gap keeps right.
	// A table without a version never gets them.
	NoUpdates bool `json:"no_updates"`
}

// maxRate is far above what one client reaches, and keeps the interval between statements positive.
const maxRate = 100_000

func (t Traffic) withDefaults() (Traffic, error) {
	t.Writes, t.Deletes = cmp.Or(t.Writes, 20), cmp.Or(t.Deletes, 2)
	t.Batch, t.Bridge = cmp.Or(t.Batch, 40), cmp.Or(t.Bridge, Faithful)
	t.Bulk = cmp.Or(t.Bulk, t.Batch)
	if !slices.Contains(BridgeModes, t.Bridge) {
		return t, fmt.Errorf("the bridge mode %q is not one of %v", t.Bridge, BridgeModes)
	}
	if withinLimit := max(t.Writes, t.Deletes, float64(t.Batch), float64(t.Bulk)) <= maxRate; !withinLimit || min(t.Batch, t.Bulk) < 0 {
		return t, fmt.Errorf("rates and the batch size must be at most %d, and the batch size positive", maxRate)
	}
	return t, nil
}

// Activity is what the application did and saw.
type Activity struct {
	// Inserts and Deletes count acknowledged statements; the next three count their rows.
	Inserts     int `json:"inserts"`
	Deletes     int `json:"deletes"`
	RowsWritten int `json:"rows_written"`
	RowsUpdated int `json:"rows_updated"`
	KeysDeleted int `json:"keys_deleted"`
	// MissedReads counts writes that a read straight after their acknowledgement did not show.
	MissedReads Finding `json:"missed_reads"`
	// Errors counts attempts by ClickHouse error code. Code 0 is a lost connection.
	Errors map[int32]int `json:"errors"`
	// Failed counts statements that were given up: their error is not one to retry, or it lasted.
	Failed Finding `json:"failed"`
	// Reappeared counts the watched keys that were read again after their delete was acknowledged, and
	// ReappearedFor is the longest that one stayed. They are polled 4 to 20 times a second.
	Reappeared    int           `json:"reappeared"`
	ReappearedFor time.Duration `json:"reappeared_for_ns"`
}

// App is a running application. Operations on one key follow each other; different keys are concurrent.
type App struct {
	*Estate
	traffic Traffic
	// fresh and loaded supply keys that no App has touched.
	fresh, loaded chan *entity
	stop          context.CancelFunc
	stopped       <-chan struct{}
	workers       sync.WaitGroup

	mu       sync.Mutex
	activity Activity
	// A worker takes a key out of a list and puts it back when done, newest last. Keys in idle were
	// written last, and those in gone deleted. Keys in watched stay deleted for good.
	idle, gone, watched []*entity
}

// Deletes have a worker of their own, so that a slow mutation holds up no write. There is only one:
// of two deletes that start at the same instant, ClickHouse 26.7 can acknowledge one and never apply it.
const writers, deleters = 4, 1

// Start runs the application until Stop. One App runs on an Estate at a time; a later one adds to the
// same record. Cancelling ctx abandons the statements in flight.
func (e *Estate) Start(ctx context.Context, traffic Traffic) (*App, error) {
	traffic, err := traffic.withDefaults()
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	a := &App{Estate: e, traffic: traffic, stop: stop, stopped: running.Done(), activity: Activity{Errors: map[int32]int{}},
		fresh: make(chan *entity, e.stock()), loaded: make(chan *entity, e.stock())}
	dice := func(stream int) *rand.Rand {
		return rand.New(rand.NewPCG(e.dice.Seed, uint64(len(e.record)<<8+stream)))
	}
	supplies := []*supply{{App: a, out: a.fresh}, {App: a, out: a.loaded, random: dice(0)}}
	for _, s := range supplies {
		if err := s.refill(ctx); err != nil {
			stop()
			return nil, fmt.Errorf("generating the application's rows: %w", err)
		}
	}
	crew := make([]worker, writers+deleters)
	for i := range crew {
		crew[i] = worker{App: a, random: dice(1 + i)}
	}
	for _, s := range supplies {
		a.workers.Go(func() { s.run(running) })
	}
	a.pace(running, traffic.Writes, crew[:writers], func(w worker) { w.write(ctx) })
	a.pace(running, traffic.Deletes, crew[writers:], func(w worker) { w.delete(ctx) })
	a.workers.Go(func() { a.watch(running) })
	return a, nil
}

func (a *App) pace(running context.Context, rate float64, crew []worker, act func(worker)) {
	if rate < 0 {
		return
	}
	ticker := time.NewTicker(time.Duration(float64(time.Second) / max(rate, 1e-6)))
	for _, w := range crew {
		a.workers.Go(func() {
			for running.Err() == nil {
				select {
				case <-ticker.C:
					act(w)
				case <-running.Done():
				}
			}
		})
	}
}

// Await returns once the application has made so many more inserts and deletes, of the kinds that it
// makes at all, or has stopped. It fails if a statement was given up.
func (a *App) Await(ctx context.Context, inserts, deletes int) error {
	from := a.snapshot()
	for {
		now := a.snapshot()
		if now.Failed.Count > 0 {
			return errors.New("the application failed: " + now.Failed.Examples[0].Detail)
		}
		if (a.traffic.Writes < 0 || now.Inserts >= from.Inserts+inserts) && (a.traffic.Deletes < 0 || now.Deletes >= from.Deletes+deletes) {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-a.stopped:
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stop lets the operations in flight finish. It may be called again.
func (a *App) Stop() Activity {
	a.stop()
	a.workers.Wait()
	return a.activity
}

func (a *App) locked(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func (a *App) snapshot() (activity Activity) {
	a.locked(func() { activity = a.activity })
	return activity
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
