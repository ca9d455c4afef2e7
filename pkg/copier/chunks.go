// Package copier cuts a table into chunks and copies them at a pace that the server can bear.
package copier

import (
	"context"
	"strconv"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/sqltmpl"
)

// Chunk is what one INSERT copies: a band of the successor's partitions, within a range of the source's key.
type Chunk struct {
	Band mapping.Range `json:"band"`
	compare.Span
	// Partitions is how many the band has.
	Partitions int `json:"partitions"`
}

// Where is the chunk's condition on either table.
func (c Chunk) Where(id mapping.Identity, s mapping.Side) string {
	return id.Partitions.Within(s, c.Band) + " AND " + id.Order.Within(s, c.Range)
}

// Plan cuts the source into chunks that cover it without a gap, rows yet to come included.
func Plan(ctx context.Context, pair compare.Pair, pace plan.Pace) ([]Chunk, error) {
	all, err := partitions(ctx, pair)
	if err != nil {
		return nil, err
	}
	p := newPlanner(all, pair.RowBytes(), pace)
	var chunks []Chunk
	for _, band := range p.bands() {
		spans, err := pair.Cut(ctx, pair.Order, pair.Partitions.Within(pair.From, band.Band), band.Rows, p.chunkRows(band))
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			chunks = append(chunks, Chunk{band.Band, span, band.Partitions})
		}
	}
	return chunks, nil
}

func partitions(ctx context.Context, pair compare.Pair) ([]partition, error) {
	if len(pair.Partitions) == 0 {
		return []partition{{Rows: pair.From.Table.Rows}}, nil
	}
	aliases := make([]string, len(pair.Partitions))
	for i := range aliases {
		aliases[i] = "_k" + strconv.Itoa(i)
	}
	return ch.Select[partition](ctx, pair.Conn, sqltmpl.Render("copy.partitions", struct {
		Point, Name     string
		Values, Aliases []string
	}{pair.Partitions.Point(aliases), pair.From.Name, pair.Partitions.On(pair.From), aliases}))
}
