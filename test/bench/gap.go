package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/rehearse"
)

// jitter is the difference between two median gaps that counts as none, in seconds.
const jitter = 0.1

// swaps is what some exchanges under traffic came to.
type swaps struct {
	gaps, stale                   []float64
	seconds                       float64
	rows, deletes, missed, faulty int
}

// run starts the traffic once the successor is verified, and judges the table after the exchange.
func (s *swaps) run(ctx context.Context, e *estate, mirror bool) error {
	if _, err := e.apply(ctx, plan.Verify); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, e.swapLimit)
	defer cancel()
	// Batches make that 500 rows a second. Without the mirror, updates that read are expected to go wrong.
	app, err := e.rows.Start(limited, rehearse.Traffic{Writes: 10, Batch: 1000, Deletes: e.deletes, Bulk: 1, NoUpdates: !mirror})
	if err != nil {
		return err
	}
	defer app.Stop()
	start := time.Now()
	if err := app.Await(limited, 10, 2); err != nil {
		return err
	}
	_, gap, err := e.exchange(limited)
	took := time.Since(start).Seconds()
	did := app.Stop()
	if err != nil || limited.Err() != nil {
		return errors.Join(limited.Err(), err)
	}
	s.seconds += took
	judged, err := e.rows.Judge(ctx, rehearse.Window{})
	if !judged.Clean() {
		log.Printf("%+v", judged)
	}
	if mirror && did.MissedReads.Count > 0 {
		log.Printf("missed reads: %+v", did.MissedReads)
	}
	s.gaps, s.stale = append(s.gaps, gap.Seconds), append(s.stale, gap.StaleSeconds)
	s.rows, s.deletes, s.missed = s.rows+did.RowsWritten, s.deletes+did.Deletes, s.missed+did.MissedReads.Count
	s.faulty += judged.Lost.Count + judged.Stale.Count + judged.Undeleted.Count + judged.Doubled.Count
	return err
}

func (l *lab) gapSection(ctx context.Context) ([]table, error) {
	t := newTable(fmt.Sprintf("Swaps for each row: %d. The application asks for 500 rows and %g DELETE statements a second.", l.swaps, l.deletes),
		"Mirror", "Keys", "Rows / deletes a second that it got", "Median gap (under 1 s)", "Longest gap", "Against the smaller table (no longer)",
		"Deleted rows visible: median / longest", "Traffic start to proof", "Missed reads", "Rows lost, stale, undeleted or doubled")
	for _, mirror := range []bool{true, false} {
		smaller := -1.0
		for _, share := range []float64{1.0 / 30, 1.0 / 3} {
			shape := l.sized(manyTenants, share)
			shape.Weeks = 13
			var s swaps
			var err error
			for n := 0; n < l.swaps && err == nil; n++ {
				shape.Seed++
				overlay := fmt.Sprintf("stages: [{name: exchange, with: {mirror: %t}}]", mirror)
				err = l.load(ctx, shape, overlay, func(e *estate) error { return s.run(ctx, e, mirror) })
			}
			if err != nil {
				l.fail(&t, err, fmt.Sprint(mirror), count(shape.Rows))
				continue
			}
			median, growth := quantile(s.gaps, 0.5), ""
			if smaller >= 0 {
				growth = verdict(fmt.Sprintf("%+.2f s", median-smaller), median <= smaller+jitter)
			}
			smaller = median
			t.add(fmt.Sprint(mirror), count(shape.Rows), series("%.0f", float64(s.rows)/s.seconds)+series(" / %.1f", float64(s.deletes)/s.seconds),
				verdict(seconds(median), median < 1), seconds(slices.Max(s.gaps)), growth,
				series("%.2f s", quantile(s.stale, 0.5), slices.Max(s.stale)), seconds(s.seconds/float64(l.swaps)), count(s.missed), count(s.faulty))
			log.Printf("%q", t.rows[len(t.rows)-1])
		}
	}
	return []table{t}, ctx.Err()
}
