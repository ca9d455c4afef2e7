package compare

import (
	"context"
	"slices"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

const (
	// samplesPerRange keeps a range within about a fifth of its intended size.
	samplesPerRange = 64
	// rangeKeys bounds the memory of a keyed comparison, at some 400 bytes a key.
	rangeKeys = 1_000_000
	// rangeChunks is how many chunks' bytes are compared in about the time that one is copied.
	// Ranges should be few, since each reads a granule of every part, whatever it needs of it.
	rangeChunks = 8
)

// Span is a range with its estimated rows.
type Span struct {
	mapping.Range
	Rows uint64 `json:"rows"`
}

// Spans cuts the whole table for comparing, given a chunk's budget of rows and bytes.
func (p Pair) Spans(ctx context.Context, rows, bytes uint64) ([]Span, error) {
	if p.Keyed {
		rows = min(rows, rangeKeys)
	}
	return p.Cut(ctx, p.Ranges, "1", p.From.Table.Rows, min(rows, bytes/p.RowBytes()*rangeChunks))
}

// Cut divides the rows of From that match where into spans of an axis, of about
// size rows each. Whatever the estimate, the spans cover the axis without a gap.
func (p Pair) Cut(ctx context.Context, axis mapping.Axis, where string, rows, size uint64) ([]Span, error) {
	count := (rows + max(size, 1) - 1) / max(size, 1)
	if count <= 1 || len(axis) == 0 {
		return []Span{{Rows: rows}}, nil
	}
	size = rows / count
	step := max(1, size/samplesPerRange)
	spans := []Span{{}}
	var previous []string
	err := ch.Each(ctx, p.Conn, sqltmpl.Render("sample", struct {
		Point, Name, Where string
		Order              []string
		Step               uint64
	}{axis.Point(axis.On(p.From)), p.From.Name, where, axis.On(p.From), step}), func(point []string) error {
		for i := range point {
			point[i] = sqltext.Printable(point[i])
		}
		last := &spans[len(spans)-1]
		if last.Rows >= size && uint64(len(spans)) < count && !slices.Equal(point, previous) {
			last.To = point
			spans = append(spans, Span{From: point})
		}
		spans[len(spans)-1].Rows += step
		previous = point
		return nil
	})
	return spans, err
}
