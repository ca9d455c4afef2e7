package copier

import (
	"context"
	"fmt"
	"slices"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/plan"
)

const (
	probeBytes = 128 << 20
	// writeCost is how much longer a row takes to write than to read and hash.
	writeCost = 12
)

// Outlook is what some chunks will take on one shard.
type Outlook struct {
	Rows, DiskBytes     uint64
	Partitions          int
	Copy, Pause, Verify time.Duration
}

// Forecast times a probe that writes nothing. A rate, in rows a second, overrides it for the copy.
func Forecast(ctx context.Context, pair compare.Pair, pace plan.Pace, chunks []Chunk, rate float64) (o Outlook, err error) {
	for i, chunk := range chunks {
		if o.Rows += chunk.Rows; i == 0 || !slices.Equal(chunk.Band.From, chunks[i-1].Band.From) {
			o.Partitions += chunk.Partitions
		}
	}
	table := pair.From.Table
	o.DiskBytes = uint64(float64(table.DiskBytes) * float64(o.Rows) / float64(max(table.Rows, 1)))
	o.Pause = pace.Pause * time.Duration(max(len(chunks)-1, 0)/pace.Workers)
	start := time.Now()
	rows, err := ch.One[uint64](ctx, pair.Conn, fmt.Sprintf("SELECT countIf(h != 0) FROM (SELECT %s AS h FROM %s LIMIT %d)",
		pair.From.Hash, pair.From.Name, probeBytes/pair.RowBytes()+1))
	perRow := float64(time.Since(start)) / float64(max(rows, 1))
	o.Verify, o.Copy = time.Duration(2*perRow*float64(table.Rows)), time.Duration(writeCost*perRow*float64(o.Rows))
	if rate > 0 {
		o.Copy = time.Duration(float64(o.Rows) / rate * float64(time.Second))
	}
	return o, err
}
