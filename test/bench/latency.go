package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
)

// probeEvery keeps the probes' own load small.
const probeEvery = 100 * time.Millisecond

// probe times each statement again and again, in milliseconds, for as long as work runs.
func (l *lab) probe(ctx context.Context, work func() error, statements ...string) ([][]float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	defer stop()
	took := make([][]float64, len(statements))
	for i, statement := range statements {
		group.Go(func() error {
			for next := true; next; next = ch.Sleep(running, probeEvery) == nil {
				start := time.Now()
				if err := l.exec(ctx, statement); err != nil {
					return err
				}
				took[i] = append(took[i], time.Since(start).Seconds()*1000)
			}
			return nil
		})
	}
	group.Go(func() error {
		defer stop()
		return work()
	})
	return took, group.Wait()
}

func (l *lab) latencySection(ctx context.Context) ([]table, error) {
	s := l.sized(manyTenants, 2.0/3)
	t := newTable(fmt.Sprintf("An insert of one row and a read by key, on a live table of %s keys. Milliseconds: median / 95th percentile / longest.", count(s.Rows)),
		"Meanwhile", "For", "Insert", "Read", "Samples")
	for i, pace := range []string{"", "pace: {workers: 1}", "pace: {workers: 1, chunk_bytes: 64 MiB, pause: 2s}"} {
		err := l.load(ctx, s, pace, func(e *estate) error {
			r, err := e.runbook(ctx)
			if err != nil {
				return err
			}
			if err := e.exec(ctx, "CREATE TABLE "+database+".one ENGINE = Memory AS SELECT * FROM "+e.live()+" LIMIT 1"); err != nil {
				return err
			}
			row := func(label string, work func() error) error {
				start := time.Now()
				took, err := e.probe(ctx, work, fmt.Sprintf("INSERT INTO %s SELECT * FROM %s.one", e.live(), database),
					fmt.Sprintf("SELECT * FROM %s FINAL WHERE (%s) IN (SELECT %[2]s FROM %s.one)", e.live(), r.From.Table.SortingKey, database))
				if err != nil {
					return err
				}
				spread := func(ms []float64) string {
					return series("%.0f", quantile(ms, 0.5), quantile(ms, 0.95), quantile(ms, 1))
				}
				t.add(label, seconds(time.Since(start).Seconds()), spread(took[0]), spread(took[1]), count(min(len(took[0]), len(took[1]))))
				return nil
			}
			label := "the copy, with `" + pace + "`"
			if i == 0 {
				label = "the copy, with the defaults"
				if err := row("nothing", func() error { return ch.Sleep(ctx, 4*time.Second) }); err != nil {
					return err
				}
			}
			return row(label, func() error {
				_, err := e.apply(ctx, plan.Copy)
				return err
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return []table{t}, nil
}
