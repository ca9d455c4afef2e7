package cutover

import (
	"context"
	"fmt"
	"slices"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// Finalize retires the parked table. It is the only command that destroys rows which exist nowhere else.
func (c *Cutover) Finalize(ctx context.Context) (Result, error) {
	return c.write(ctx, "finalize", false, func() ([]step, error) { return c.finalizing(ctx) })
}

// soakLeft is how much longer the parked table should be kept.
func (c *Cutover) soakLeft() time.Duration {
	if s := c.progress.latest(); s != nil {
		return max(0, c.plan.Finalize.Soak-c.now().Sub(s.at))
	}
	return c.plan.Finalize.Soak
}

func (c *Cutover) contested() (keys []string) {
	for _, s := range []*swapProgress{c.progress.forward, c.progress.back} {
		if s != nil {
			keys = append(keys, s.tally.Contested...)
		}
	}
	return keys
}

// retirement names the parked table's role, and the steps that retire it.
func (c *Cutover) retirement() (state.Role, []swap.Step) {
	if c.view.state == state.RolledBack || c.view.state == state.Finalizing {
		return state.New, c.estate.Recycle()
	}
	return state.Old, c.estate.Retire()
}

func (c *Cutover) finalizing(ctx context.Context) ([]step, error) {
	parked, steps := c.retirement()
	final := c.plan.Finalize
	s := c.resumeIfBegun(step{
		name: string(state.Finalize), move: state.Finalize, Step: final.Step,
		run: func(ctx context.Context) error { return c.estate.Run(ctx, steps...) },
	})
	switch now := c.view.state; {
	case s.resumed:
		return []step{s}, nil
	case now == state.Finalized, now == state.FinalizedWrapped, now == state.Original && c.progress.last.Move == state.Finalize:
		return nil, nil
	case c.proofOwed() && now != state.Exchanging:
		return nil, fault.Refused.Errorf("the exchange is not proven, so %s may hold rows that exist nowhere else; nothing was changed. Run: %s",
			c.names.Backup, state.Exchange.Command(c.plan.Path))
	case c.repairOwed():
		return nil, fault.Refused.Errorf("the plan's repair is owed; nothing was changed. Run: %s", c.repairCommand())
	}
	if err := c.allow(state.Finalize); err != nil {
		return nil, err
	}
	if err := c.liveNotEmpty(ctx, parked); err != nil {
		return nil, err
	}
	s.would = fmt.Sprintf("drop %s (%d rows) for good", c.names.Backup, c.rows(parked))
	if parked == state.New {
		s.would = fmt.Sprintf("empty %s (%d rows) for good, and rename it %s", c.names.RollbackBackup, c.rows(parked), c.names.Successor)
	}
	if left := c.soakLeft(); left > 0 {
		s.Confirm = slices.Concat(s.Confirm, final.Early)
		s.would += fmt.Sprintf(", with %s of the soak left", left.Round(time.Second))
	}
	if keys := c.contested(); len(keys) > 0 {
		s.Confirm = slices.Concat(s.Confirm, final.Contested)
		s.would += fmt.Sprintf(", with %d contested keys, which `orchestrate status` lists", len(keys))
	}
	return append(c.byHand(), s), nil
}

// liveNotEmpty counts, since deleted rows still show in a table's size.
func (c *Cutover) liveNotEmpty(ctx context.Context, parked state.Role) error {
	live := map[state.Role]state.Role{state.Old: state.New, state.New: state.Old}[parked]
	for _, conn := range c.cluster.Shards {
		suspect, err := ch.One[bool](ctx, conn, fmt.Sprintf("SELECT toBool(NOT exists(SELECT 1 FROM %s LIMIT 1) AND exists(SELECT 1 FROM %s LIMIT 1))",
			c.table(conn, live).SQL(), c.table(conn, parked).SQL()))
		if err != nil {
			return err
		}
		if suspect {
			return fault.Refused.Errorf("on %s, %s is empty and %s is not, so that may be the only copy; nothing was changed. Find out where the live rows went",
				conn.Node, c.table(conn, live).Name, c.table(conn, parked).Name)
		}
	}
	return nil
}
