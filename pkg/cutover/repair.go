package cutover

import (
	"context"
	"slices"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

// Rewrite counts the rows of the window that one rewrite applies to.
type Rewrite struct {
	Column string `json:"column"`
	Before uint64 `json:"before"`
	After  uint64 `json:"after"`
}

func (c *Cutover) repairOwed() bool {
	return c.view.state == state.RolledBack && c.plan.Rollback.Repair != nil && !c.progress.repaired
}

func (c *Cutover) repairCommand() string {
	return state.Repair.Command(c.plan.Path) + " --from TIME --to TIME"
}

// byHand is the step that finishes a rollback that was made by hand, if this is one.
func (c *Cutover) byHand() []step {
	if c.view.state != state.RolledBack || c.progress.restored() {
		return nil
	}
	return []step{c.resume(c.restore(state.RollbackB, false))}
}

func (c *Cutover) repairing(from, to time.Time) ([]step, error) {
	repair := c.plan.Rollback.Repair
	if repair == nil {
		return nil, fault.Usage.Errorf("%s has no rollback.repair", c.plan.Path)
	}
	if err := c.allow(state.Repair); err != nil {
		return nil, err
	}
	if from.IsZero() || !to.After(from) {
		return nil, fault.Usage.Errorf("the repair touches only rows written in a window. Give its start and its later end, such as 2027-01-02T15:04:05Z: %s", c.repairCommand())
	}
	return append(c.byHand(), step{
		name: string(state.Repair), move: state.Repair, Step: repair.Step,
		run: func(ctx context.Context) error { return c.repair(ctx, from, to) },
	}), nil
}

func (c *Cutover) repairSQL(template string, from, to time.Time) string {
	return sqltmpl.Render(template, struct {
		*plan.Repair
		Table    string
		From, To int64
	}{c.plan.Rollback.Repair, c.cluster.Table(c.names.Live), from.UnixMicro(), to.UnixMicro()})
}

func (c *Cutover) repair(ctx context.Context, from, to time.Time) error {
	entry := repaired{From: from.UTC().Format(time.RFC3339Nano), To: to.UTC().Format(time.RFC3339Nano)}
	for _, set := range c.plan.Rollback.Repair.Set {
		entry.Counts = append(entry.Counts, Rewrite{Column: set.Column})
	}
	for _, conn := range c.cluster.Shards {
		before, err := ch.One[[]uint64](ctx, conn, c.repairSQL("followup.count", from, to))
		if err != nil {
			return err
		}
		if len(before) == 0 || slices.Max(before) == 0 {
			continue
		}
		if err := conn.Exec(ctx, c.repairSQL("followup.update", from, to)); err != nil {
			return err
		}
		after, err := ch.One[[]uint64](ctx, conn, c.repairSQL("followup.count", from, to))
		if err != nil {
			return err
		}
		for i := range after {
			entry.Counts[i].Before += before[i]
			entry.Counts[i].After += after[i]
		}
	}
	c.run.result.Repairs = entry.Counts
	for _, count := range entry.Counts {
		if count.After > 0 {
			return fault.Differs.Errorf("%d rows of the window need their %s repaired again. Something still writes such values: stop it, and run the same command again", count.After, count.Column)
		}
	}
	return c.record(ctx, entry)
}
