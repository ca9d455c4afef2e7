package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/plan"
)

// toolMemory is the target for the tool's own process.
const toolMemory = 100_000_000

// method is one way to move a table.
type method struct {
	copy, verify, finish cost
	// parts and disk are the successor's after the copy.
	parts, disk uint64
}

// total counts the tool's verify once: its finish is catch-up, verify, exchange and proof.
func (t trial) total() (runbook, tool float64) {
	return t.runbook.copy.seconds + t.runbook.verify.seconds + t.runbook.finish.seconds, t.tool.copy.seconds + t.tool.finish.seconds
}

// trial is every method on one table.
type trial struct {
	shape
	runbook, floor, tool method
	estimate             cutover.Estimate
	// raw is the source's uncompressed size, and rss and limit the tool's peak memory and its cap for a statement.
	raw, rss, limit uint64
}

func (t *trial) run(ctx context.Context, e *estate) error {
	r, err := e.runbook(ctx)
	if err != nil {
		return err
	}
	t.raw, t.limit = r.From.Table.RawBytes, uint64(e.plan.Pace.Memory)
	timed := func(into *cost, work func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			*into, err = e.measure(ctx, func() error { return work(ctx) })
			return err
		}
	}
	weigh := func(m *method) func(context.Context) error {
		return func(ctx context.Context) error {
			return e.conn.QueryRow(ctx, "SELECT count(), sum(bytes_on_disk) FROM system.parts WHERE active AND database = ? AND table = ?",
				database, e.plan.Tables.Successor).Scan(&m.parts, &m.disk)
		}
	}
	note := func(o outcome, err error) error {
		t.rss = max(t.rss, o.rss)
		return err
	}
	for _, step := range []func(context.Context) error{
		timed(&t.runbook.copy, func(ctx context.Context) error { return r.copy(ctx, r.weeks...) }), weigh(&t.runbook),
		timed(&t.runbook.verify, r.verify), timed(&t.runbook.finish, r.finish),
		func(ctx context.Context) error { return r.exec(ctx, r.swap()) }, r.reset,

		timed(&t.floor.copy, r.floor), weigh(&t.floor), r.reset,

		func(ctx context.Context) error {
			o, err := e.tool(ctx, "plan", e.plan.Path, "--json")
			if err != nil {
				return err
			}
			return json.Unmarshal(o.stdout, &cutover.Preview{Estimate: &t.estimate})
		},
		timed(&t.tool.copy, func(ctx context.Context) error { return note(e.apply(ctx, plan.Copy)) }), weigh(&t.tool),
		timed(&t.tool.finish, func(ctx context.Context) error {
			o, _, err := e.exchange(ctx)
			return note(o, err)
		}),
		timed(&t.tool.verify, func(ctx context.Context) error { return note(e.tool(ctx, "verify", e.plan.Path)) }),
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) copySection(ctx context.Context) ([]table, error) {
	targets := newTable("Against the targets, at the larger size:", "Shape", "Copy, runbook's time over ours", "Copy, our time over the floor's (at most 1.2x)",
		"Parts left, over the runbook's (at most 2x)", "Verify, runbook's time over ours (20x)", "Start to proven exchange, likewise (5x)", "Our time for ten times the rows (at most 11x)")
	clock := newTable("Seconds, until merges have ended:", "Shape", "Keys", "Uncompressed", "Copy: runbook / floor / ours", "Verify: runbook / ours", "Start to exchange: runbook / ours")
	work := newTable("The server's work. Reads are in multiples of the source's size:", "Shape", "Keys", "Copy, CPU seconds: runbook / floor / ours", "Copy, read: runbook / ours",
		"Parts written: runbook / floor / ours", "Parts left: runbook / ours", "Verify, read per table: runbook / ours", "Tool's memory (under 100 MB)", "Largest statement (within its cap)")
	estimates := newTable("What `orchestrate plan` foretold, over what happened, at the larger size (0.7x to 1.3x):", "Shape", "Copy", "Verify", "Disk")
shapes:
	for _, s := range l.shapes {
		small, large := trial{shape: l.sized(s, 0.1)}, trial{shape: l.sized(s, 1)}
		for _, t := range []*trial{&small, &large} {
			if err := l.load(ctx, t.shape, "", func(e *estate) error { return t.run(ctx, e) }); err != nil {
				l.fail(&targets, err, s.name)
				continue shapes
			}
			clock.add(t.clock()...)
			work.add(t.work()...)
			log.Printf("%q %q", t.clock(), t.work()[2:])
		}
		targets.add(large.targets(small)...)
		near := func(foretold, actual float64) string {
			return verdict(times(foretold/actual), math.Abs(foretold/actual-1) <= 0.3)
		}
		estimates.add(s.name, near(large.estimate.CopySeconds, large.tool.copy.seconds), near(large.estimate.VerifySeconds, large.tool.verify.seconds),
			near(float64(large.estimate.DiskBytes), float64(large.tool.disk)))
	}
	return []table{targets, clock, work, estimates}, ctx.Err()
}

func (t trial) targets(small trial) []string {
	speedUp := t.runbook.copy.seconds / t.tool.copy.seconds
	copied := times(speedUp)
	if t.speedUp > 0 {
		copied = verdict(fmt.Sprintf("%s (%gx)", copied, t.speedUp), speedUp >= t.speedUp)
	}
	theirs, ours := t.total()
	_, oursSmall := small.total()
	return []string{
		t.name, copied, atMost(t.tool.copy.seconds/t.floor.copy.seconds, 1.2), atMost(float64(t.tool.parts)/float64(t.runbook.parts), 2),
		atLeast(t.runbook.verify.seconds/t.tool.verify.seconds, 20), atLeast(theirs/ours, 5), atMost(ours/oursSmall, 11),
	}
}

func (t trial) clock() []string {
	theirs, ours := t.total()
	return []string{
		t.name, count(t.Rows), humanize.IBytes(t.raw), series("%.1f", t.runbook.copy.seconds, t.floor.copy.seconds, t.tool.copy.seconds),
		series("%.2f", t.runbook.verify.seconds, t.tool.verify.seconds), series("%.1f", theirs, ours),
	}
}

func (t trial) work() []string {
	read := func(c cost) float64 { return float64(c.read) / float64(t.raw) }
	return append([]string{
		t.name, count(t.Rows), series("%.1f", t.runbook.copy.cpu, t.floor.copy.cpu, t.tool.copy.cpu), series("%.1f", read(t.runbook.copy), read(t.tool.copy)),
		series("%.0f", float64(t.runbook.copy.written), float64(t.floor.copy.written), float64(t.tool.copy.written)),
		series("%.0f", float64(t.runbook.parts), float64(t.tool.parts)), series("%.1f", read(t.runbook.verify)/2, read(t.tool.verify)/2),
	}, memories(t.rss, max(t.tool.copy.memory, t.tool.verify.memory, t.tool.finish.memory), t.limit)...)
}

func memories(tool, statement, limit uint64) []string {
	return []string{verdict(humanize.Bytes(tool), tool < toolMemory), verdict(humanize.IBytes(statement)+" of "+humanize.IBytes(limit), statement <= limit)}
}
