package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
)

// The lock's entries. A run writes a claim and then reads the others'. Of two
// runs, at least one therefore sees the other, and a run proceeds only when it sees none.
const (
	claim   Kind = "claim"
	beat    Kind = "beat"
	release Kind = "release"

	lockKinds = "'claim', 'beat', 'release'"
)

// DefaultLease is how long a lock outlives its holder.
const DefaultLease = 10 * time.Second

// beatsPerLease lets a holder miss several heartbeats.
const beatsPerLease = 5

// Lock is the right to write.
type Lock struct {
	ledger *Ledger
	lease  time.Duration
	pulse  func() Pulse
	// before lists the runs that had held the lock before us. Any other that has took it from us.
	before []string
	stop   func()

	mu      sync.Mutex
	renewed time.Time
}

// Acquire takes the lock, or refuses with the holder's name. It waits out the lease of
// a holder that has stopped beating. lost is called if another run takes the lock later.
func (l *Ledger) Acquire(ctx context.Context, lease time.Duration, pulse func() Pulse, lost func(error), events event.Sink) (*Lock, error) {
	lock := &Lock{ledger: l, lease: lease, pulse: pulse}
	if err := lock.contend(ctx, events); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	lock.stop = func() { cancel(); beating.Wait() }
	beating.Go(func() {
		for ch.Sleep(ctx, lease/beatsPerLease) == nil {
			// A beat that cannot be sent is not the end: Check decides, at the next write.
			if err := lock.renew(ctx); errors.Is(err, ErrLost) {
				lost(err)
				return
			}
		}
	})
	return lock, nil
}

func (k *Lock) rivals(ctx context.Context) (all, alive []Holder, err error) {
	all, err = k.ledger.runs(ctx)
	all = slices.DeleteFunc(all, func(h Holder) bool { return h.Run == k.ledger.Run })
	return all, slices.DeleteFunc(slices.Clone(all), func(h Holder) bool { return !h.Alive }), err
}

func (k *Lock) contend(ctx context.Context, events event.Sink) (err error) {
	var claimed time.Time
	defer func() {
		if err != nil && !claimed.IsZero() {
			_ = k.write(context.WithoutCancel(ctx), release)
		}
	}()
	first := map[string]time.Time{}
	for {
		all, alive, err := k.rivals(ctx)
		if err != nil {
			return err
		}
		for _, rival := range alive {
			if _, seen := first[rival.Run]; !seen {
				first[rival.Run] = rival.Heartbeat
				events.Infof("the lock is taken by %s; waiting to see whether that run is alive", rival.Who)
			}
			// Of two claimants the one with the higher id gives way.
			if rival.kind == beat && rival.Heartbeat.After(first[rival.Run]) || rival.kind == claim && !claimed.IsZero() && rival.Run < k.ledger.Run {
				return fault.Refused.Errorf("%s is locked by %s (%s, run %s); nothing was changed", k.ledger.Target, rival.Who, rival.Command, rival.Run)
			}
		}
		switch {
		case len(alive) > 0:
			err = ch.Sleep(ctx, k.lease/50)
		case time.Since(claimed) > k.lease/2:
			claimed = time.Now()
			err = k.write(ctx, claim)
		default:
			for _, h := range all {
				if h.held {
					k.before = append(k.before, h.Run)
				}
			}
			k.renewed = claimed.Round(0)
			return k.write(ctx, beat)
		}
		if err != nil {
			return err
		}
	}
}

func (k *Lock) write(ctx context.Context, kind Kind) error {
	pulse := k.pulse()
	pulse.LeaseSeconds = k.lease.Seconds()
	statement, err := insert(k.ledger, kind, pulse)
	if err != nil {
		return err
	}
	return k.ledger.conn().Unfenced(ctx, statement)
}

// ErrLost means that another run has taken the lock.
var ErrLost = errors.New("this run lost its lock, and writes nothing more")

// lapsed goes by the wall clock, which unlike the monotonic one runs on while a laptop sleeps.
func (k *Lock) lapsed() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return time.Now().Round(0).Sub(k.renewed) > k.lease*4/5
}

// unrivalled fails if another run has had the lock since we took it or, after a lapse, is about to.
func (k *Lock) unrivalled(ctx context.Context, lapsed bool) error {
	all, _, err := k.rivals(ctx)
	for _, h := range all {
		if h.held && !slices.Contains(k.before, h.Run) || lapsed && h.Alive && h.kind == claim {
			return fault.Refused.Errorf("%w: %s took it", ErrLost, h.Who)
		}
	}
	return err
}

func (k *Lock) renew(ctx context.Context) error {
	if err := k.unrivalled(ctx, k.lapsed()); err != nil {
		return err
	}
	sent := time.Now().Round(0)
	if err := k.write(ctx, beat); err != nil {
		return err
	}
	if k.lapsed() { // the beat was then a new claim, and is followed by a read like any other
		if err := k.unrivalled(ctx, true); err != nil {
			return err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewed = sent
	return nil
}

// Check must pass before each write. No other run can take a lock whose lease is
// running, so it asks the server only after a lapse.
func (k *Lock) Check(ctx context.Context) error {
	if k.lapsed() {
		return k.renew(ctx)
	}
	return nil
}

// Release gives the lock back, unless it was lost. If that fails, the lease runs out.
func (k *Lock) Release(ctx context.Context) {
	k.stop()
	if k.Check(ctx) == nil {
		_ = k.write(ctx, release)
	}
}
