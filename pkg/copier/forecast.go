package copier

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

const (
	// probeBytes is what one probe reads: a fraction of a second, and far more than a statement's own overhead.
	probeBytes = 48 << 20
	// writeCost is a copy's time over its probe's, which does not sort, index or write files.
	writeCost = 1.4
	// sortCost is the further factor where rows do not arrive in the successor's order.
	// Both are fitted to the server's CPU time on the benchmark's shapes.
	sortCost = 1.6
)

// Outlook is what some chunks will take on one shard. Copy leaves out the merges that follow.
type Outlook struct {
	Rows, DiskBytes     uint64
	Partitions          int
	Copy, Pause, Verify time.Duration
}

// Forecast times probes that write nothing. A rate, in rows a second, overrides them for the copy.
func Forecast(ctx context.Context, pair compare.Pair, pace plan.Pace, chunks []Chunk, rate float64) (o Outlook, err error) {
	p := newPlanner(nil, pair.RowBytes(), pace)
	var work float64
	for i, chunk := range chunks {
		o.Rows, work = o.Rows+chunk.Rows, work+p.work(chunk)
		if i == 0 || !slices.Equal(chunk.Band.From, chunks[i-1].Band.From) {
			o.Partitions += chunk.Partitions
		}
	}
	o.Pause = pace.Pause * time.Duration(max(len(chunks)-1, 0)/pace.Workers)
	if o.Verify, err = probeVerify(ctx, pair); err != nil || o.Rows == 0 {
		return o, err
	}
	probed, took, err := probeCopy(ctx, pair, spaced(chunks, o.Rows, min(pace.Workers, len(chunks))))
	if err != nil {
		return o, fmt.Errorf("converting a sample of rows: %w", err)
	}
	rows := float64(max(probed.Rows, 1))
	o.DiskBytes = uint64(probed.DiskBytes / rows * float64(o.Rows))
	if len(pair.Order) == 0 || !strings.HasPrefix(pair.To.Table.SortingKey+",", pair.Order[0].New+",") {
		work *= sortCost
	}
	o.Copy = time.Duration(writeCost * float64(took) * work / (rows * float64(pair.RowBytes())))
	if rate > 0 {
		o.Copy = time.Duration(float64(o.Rows) / rate * float64(time.Second))
	}
	return o, nil
}

// net is the time that a probe spends on its rows: what it takes beyond a run with none.
func net(pair compare.Pair, probe func(rows uint64) error) (time.Duration, error) {
	var took [2]time.Duration
	for i, rows := range []uint64{0, probeRows(pair)} {
		start := time.Now()
		if err := probe(rows); err != nil {
			return 0, err
		}
		took[i] = time.Since(start)
	}
	return max(took[1]-took[0], took[1]/2), nil // a stall in the first run must not cancel the second
}

func probeRows(pair compare.Pair) uint64 { return probeBytes/pair.RowBytes() + 1 }

// probeVerify compares the source's first rows with themselves, since the successor may be empty.
func probeVerify(ctx context.Context, pair compare.Pair) (time.Duration, error) {
	pair.To, pair.Exclusive = pair.From, false
	took, err := net(pair, func(rows uint64) error {
		first := func(mapping.Side) string { return fmt.Sprintf("_part_starting_offset + _part_offset < %d", rows) }
		// Rows that are written meanwhile shift the offsets, and show as differences.
		return pair.Scan(ctx, first, func([]compare.Diff) error { return nil })
	})
	return time.Duration(float64(took) * max(1, float64(pair.From.Table.Rows)/float64(probeRows(pair)))), err
}

type sample struct {
	Rows      uint64
	DiskBytes float64
}

// spaced picks the chunks that hold n evenly spaced rows.
func spaced(chunks []Chunk, rows uint64, n int) (picked []Chunk) {
	var passed uint64
	for _, chunk := range chunks {
		for passed += chunk.Rows; uint64(2*len(picked)+1)*rows < uint64(2*n)*passed; {
			picked = append(picked, chunk)
		}
	}
	return picked
}

// probeCopy converts and compresses the first rows of some chunks. It runs them all
// at once, as the workers would, so the time shows what cores the server has to spare.
func probeCopy(ctx context.Context, pair compare.Pair, chunks []Chunk) (total sample, took time.Duration, err error) {
	columns, err := probeColumns(ctx, pair)
	if err != nil {
		return total, 0, err
	}
	samples := make([]sample, len(chunks))
	took, err = net(pair, func(rows uint64) error {
		group, ctx := errgroup.WithContext(ctx)
		for i := range samples {
			group.Go(func() (err error) {
				samples[i], err = ch.One[sample](ctx, pair.Conn, sqltmpl.Render("copy.probe", struct {
					Columns     []probeColumn
					Name, Where string
					Rows        uint64
				}{columns, pair.From.Name, chunks[i].Where(pair.Identity, pair.From), rows}), ch.Set("max_threads", 1))
				return err
			})
		}
		return group.Wait()
	})
	for _, s := range samples {
		total.Rows, total.DiskBytes = total.Rows+s.Rows, total.DiskBytes+s.DiskBytes
	}
	return total, took, err
}

// probeColumn is a column that the successor keeps on disk. An empty Codec is the server's default.
type probeColumn struct{ Value, Type, Codec string }

func probeColumns(ctx context.Context, pair compare.Pair) ([]probeColumn, error) {
	columns, err := ch.Select[probeColumn](ctx, pair.Conn, sqltmpl.Render("copy.columns", pair.To.Table))
	for i, c := range columns {
		columns[i].Value = pair.Express(sqltext.Ident(c.Value))
		columns[i].Codec = strings.TrimSuffix(strings.TrimPrefix(c.Codec, "CODEC("), ")")
	}
	return columns, err
}
