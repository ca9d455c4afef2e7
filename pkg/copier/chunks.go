// Package copier cuts a table into chunks and copies them at a pace that the server can bear.
package copier

import (
	"context"
	"strconv"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// spread bounds a band's partitions times its share of the rows. Each band reads the
// source's granules again, while each block of a band writes a part in all its partitions;
// near this value, one more read costs what the parts that it saves would.
const spread = 8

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

// Partition is one of the successor's partitions, with the rows that it will get.
type Partition struct {
	Value []string
	Rows  uint64
}

// Plan cuts the source into chunks that cover it without a gap, rows yet to come included.
func Plan(ctx context.Context, pair compare.Pair, pace plan.Pace) ([]Chunk, error) {
	partitions, err := partitions(ctx, pair)
	if err != nil {
		return nil, err
	}
	var total uint64
	for _, p := range partitions {
		total += p.Rows
	}
	block := max(1, uint64(pace.BlockBytes)/pair.RowBytes())
	size := min(pace.ChunkRows, uint64(pace.ChunkBytes)/pair.RowBytes())
	bands := Bands(partitions, block)
	if len(bands) < pace.Workers {
		size = min(size, max(total/uint64(pace.Workers)+1, block/8)) // work for every worker, if it is worth a statement
	}
	var chunks []Chunk
	for _, band := range bands {
		spans, err := pair.Cut(ctx, pair.Order, pair.Partitions.Within(pair.From, band.Band), band.Rows, size)
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			chunks = append(chunks, Chunk{band.Band, span, band.Partitions})
		}
	}
	return chunks, nil
}

func partitions(ctx context.Context, pair compare.Pair) ([]Partition, error) {
	if len(pair.Partitions) == 0 {
		return []Partition{{Rows: pair.From.Table.Rows}}, nil
	}
	aliases := make([]string, len(pair.Partitions))
	for i := range aliases {
		aliases[i] = "_k" + strconv.Itoa(i)
	}
	return ch.Select[Partition](ctx, pair.Conn, sqltmpl.Render("copy.partitions", struct {
		Point, Name     string
		Values, Aliases []string
	}{pair.Partitions.Point(aliases), pair.From.Name, pair.Partitions.On(pair.From), aliases}))
}

// Bands groups neighbouring partitions. A band that fits one block writes each of its parts once, and is never split.
func Bands(partitions []Partition, blockRows uint64) []Chunk {
	var total uint64
	for _, p := range partitions {
		total += p.Rows
	}
	bands := []Chunk{{}}
	for _, p := range partitions {
		band := &bands[len(bands)-1]
		if rows := band.Rows + p.Rows; band.Rows > 0 && rows > blockRows && uint64(band.Partitions+1)*rows > spread*total {
			for _, literal := range p.Value {
				band.Band.To = append(band.Band.To, sqltext.Printable(literal))
			}
			bands = append(bands, Chunk{Band: mapping.Range{From: band.Band.To}})
			band = &bands[len(bands)-1]
		}
		band.Rows += p.Rows
		band.Partitions++
	}
	return bands
}
