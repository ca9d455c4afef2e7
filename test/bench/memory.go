package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"orchestrate/pkg/plan"
)

// exitDiffers is the binary's exit code when the data differs.
const exitDiffers = 5

const damagedPlan = `name: damaged
tables: {live: t, successor: t2}
differences: [{in: partition-key, reason: The successor is partitioned.}]
pace: {memory: 1 GiB}
stages:
  - {name: copy, uses: copy}
  - {name: verify, uses: verify, with: {repair_budget: 100}}
  - {name: exchange, uses: exchange}
`

// memorySection empties the successor behind the tool's back, so that every key differs.
func (l *lab) memorySection(ctx context.Context) ([]table, error) {
	keys := int(2_000_000 * l.scale)
	t := newTable(count(keys)+" keys, all missing from the successor:", "Command", "Time", "Tool's memory (under 100 MB)", "Largest statement (within its cap)")
	e, err := l.blank(ctx, damagedPlan)
	if err != nil {
		return nil, err
	}
	const definition = " (k UInt64, version UInt32, v String) ENGINE = ReplacingMergeTree(version) ORDER BY k"
	err = l.exec(ctx, "CREATE TABLE "+e.live()+definition, "CREATE TABLE "+e.successor()+definition+" PARTITION BY intDiv(k, 1000000)",
		fmt.Sprintf("INSERT INTO %s SELECT number, 1, hex(sipHash64(number)) FROM numbers(%d)", e.live(), keys))
	if err != nil {
		return nil, err
	}
	if _, err := e.apply(ctx, plan.Copy); err != nil {
		return nil, err
	}
	if err := l.exec(ctx, "TRUNCATE TABLE "+e.successor()); err != nil {
		return nil, err
	}
	for _, command := range []struct {
		label string
		args  []string
		exit  int
	}{
		{"`verify`, which counts them", []string{"verify", e.plan.Path}, exitDiffers},
		{"`apply`, which repairs them", e.confirmed("apply", "--until", string(plan.Verify)), 0},
	} {
		var o outcome
		c, err := l.measure(ctx, func() (err error) {
			o, err = l.tool(ctx, command.args...)
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == command.exit {
				return nil
			} else if err == nil && command.exit != 0 {
				return errors.New("verify found no difference")
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		t.add(append([]string{command.label, seconds(o.seconds)}, memories(o.rss, c.memory, uint64(e.plan.Pace.Memory))...)...)
	}
	return []table{t}, nil
}
