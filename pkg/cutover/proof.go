package cutover

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/reconcile"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// proofHold is how long merges stay held into the proof. A key that the hints missed
// is mended by block numbers within it, and by content after it.
const proofHold = 10 * time.Second

// Proof is the record of one swap.
type Proof struct {
	// Direction is "forward" or "back".
	Direction string    `json:"direction"`
	At        time.Time `json:"at"`
	// Proven is set if the parked table was compared with the snapshot in full, and each
	// changed key was found in the live table. Unproven says why not, once that is final.
	Proven   bool   `json:"proven"`
	Unproven string `json:"unproven,omitempty"`
	Gap
	reconcile.Tally
	Mirrored        bool `json:"mirrored"`
	WritesDiscarded bool `json:"writes_discarded,omitempty"`
	// Doubts wait for a gate, and Accepted have passed it.
	Doubts   []string `json:"doubts,omitempty"`
	Accepted []string `json:"accepted,omitempty"`
}

func (s *swapProgress) proof() *Proof {
	if s == nil {
		return nil
	}
	p := &Proof{
		Direction: "forward", At: s.at.UTC(), Tally: s.tally, Mirrored: s.Mirror, WritesDiscarded: s.Discard, Doubts: s.doubts, Accepted: s.accepted,
	}
	if s.Back {
		p.Direction = "back"
	}
	if s.proven != nil {
		p.Gap, p.Proven, p.Unproven = s.proven.Gap, s.proven.Unproven == "", s.proven.Unproven
	} else if s.swept != nil {
		p.Gap = s.swept.Gap
	}
	return p
}

var errDisturbed = errors.New("the parked table was changed after it froze, so it no longer shows what the tail held")

// prove compares the parked table with the snapshot in full, and mends any changed key that the sweep has not settled.
func (c *Cutover) prove(ctx context.Context, d direction) (err error) {
	current := *c.progress.swap(d.back)
	letMerge := sync.OnceFunc(func() {
		tidy, done := detached(ctx)
		defer done()
		_ = c.unhold(tidy, swap.Merges) // or the end of the exchange does
	})
	timer := time.AfterFunc(proofHold, letMerge)
	defer func() {
		if !timer.Stop() || err != nil && !ch.Lost(err) {
			letMerge()
		}
	}()
	if err := c.accept(ctx, current); err != nil {
		return err
	}
	if current.unprovable {
		return c.record(ctx, proven{current.swept.Gap, d.back, errDisturbed.Error()})
	}
	clock := &gapClock{swap: current.at.Add(-c.skew), Gap: current.swept.Gap}
	var mending sync.Mutex // the workers share one staging table
	d.urgent = true        // a key that the hints missed is wrong in the live table until it is found
	err = c.scan(ctx, "proof", d, func(ctx context.Context, s shard, scope compare.Scope) (uint64, error) {
		sweep := c.sweep(s, current.swapping)
		defer clock.note(sweep)
		return 0, sweep.Against().Scan(ctx, scope, func(diffs []compare.Diff) error {
			mending.Lock()
			defer mending.Unlock()
			keys, err := sweep.Unsettled(ctx, compare.Keys(diffs))
			if err != nil || len(keys) == 0 {
				return err
			}
			if err := c.undisturbed(ctx, s, current.swept.Frozen[s.n]); err != nil {
				return err
			}
			return sweep.Mend(ctx, keys, c.tally(ctx))
		})
	})
	switch {
	case errors.Is(err, errDisturbed):
		err = c.record(ctx, doubted{[]string{err.Error()}, true})
	case err == nil && current.late:
		c.events.Warnf("the proof found changed keys that the hints had missed, and mended them")
		err = c.doubtUnsafe(ctx, d)
	}
	if err != nil {
		return err
	}
	if len(current.doubts) > 0 {
		return c.doubts(c.progress.last.Move)
	}
	return c.record(ctx, proven{Gap: clock.Gap, Back: d.back})
}

// undisturbed keeps a delete on the backup from being carried into the live table.
func (c *Cutover) undisturbed(ctx context.Context, s shard, frozen changes.Mark) error {
	history, err := changes.Since(ctx, s.Conn, s.From.Table, frozen)
	if err != nil {
		return err
	}
	dropped, logged, err := changes.Dropped(ctx, c.cluster, c.estate.Tag, []string{s.From.Table.Name}, frozen.At)
	if err != nil {
		return err
	}
	unsafe, err := s.Unsafe(ctx, s.From.Table, frozen, logged)
	deleted := slices.ContainsFunc(history.Mutations, func(m changes.Mutation) bool {
		effect, _ := changes.Read(m.Command, s.From.Table, nil)
		return effect == changes.Delete
	})
	if err == nil && (deleted || len(dropped)+len(unsafe) > 0) {
		return errDisturbed
	}
	return err
}

// accept lets the listed doubts pass if their gates were confirmed after they were listed.
func (c *Cutover) accept(ctx context.Context, current *swapProgress) error {
	if len(current.doubts) == 0 {
		return nil
	}
	if len(c.owed(c.resume(step{name: c.progress.last.Step}))) > 0 {
		return c.doubts(c.progress.last.Move)
	}
	return c.record(ctx, accepted{})
}

func (c *Cutover) doubts(move state.Move) error {
	current := c.progress.latest()
	c.run.result.Proof = current.proof()
	return fault.Unknown.Errorf("the swap is done, but its outcome cannot be established for the rows written around it\n  %s\n"+
		"The keys concerned are in the column `literal` of %s. Compare their rows in %s and %s, and put right what needs it. To accept the outcome, run: %s",
		strings.Join(current.doubts, "\n  "), c.names.Journal, c.names.Live, c.way(direction{back: current.Back}).Parked, c.confirming(move, c.plan.Accept))
}
