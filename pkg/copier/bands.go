package copier

import (
	"math"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

const (
	// rereadParts is the parts, for each block of the table, that one more band must save.
	// A band may read every granule of the source again, and a block's read costs about what
	// writing and merging this many more parts does.
	rereadParts = 4
	// partBytes is the rows, in uncompressed bytes, that take as long to write as an empty part.
	partBytes = 256 << 10
	// leastShare is the least work, in uncompressed bytes, that is worth another worker's statement.
	leastShare = 4 << 20
	// slack is how far above an even share a band may be before it is cut for balance.
	slack = 1.25
)

// partition is one of the successor's partitions, with the rows that it will get.
type partition struct {
	Value []string
	Rows  uint64
}

// planner groups neighbouring partitions into bands. Its methods take a band as the indexes from and to.
type planner struct {
	plan.Pace
	partitions []partition
	// before holds, for each index, the rows in all earlier partitions.
	before   []uint64
	rowBytes uint64
}

func newPlanner(partitions []partition, rowBytes uint64, pace plan.Pace) planner {
	before := make([]uint64, len(partitions)+1)
	for i, p := range partitions {
		before[i+1] = before[i] + p.Rows
	}
	return planner{pace, partitions, before, rowBytes}
}

func (p planner) band(from, to int) (c Chunk) {
	c.Rows, c.Partitions = p.before[to]-p.before[from], to-from
	return c
}

func (p planner) whole() Chunk { return p.band(0, len(p.partitions)) }

// blocks is how many a chunk's rows fill, and at least one.
func (p planner) blocks(c Chunk) float64 {
	return max(1, float64(c.Rows)*float64(p.rowBytes)/float64(p.BlockBytes))
}

// parts is what a chunk writes if each of its blocks has rows for all of its partitions.
func (p planner) parts(c Chunk) float64 {
	return min(float64(c.Partitions)*p.blocks(c), float64(c.Rows))
}

// work is what writing a chunk costs, in uncompressed bytes.
func (p planner) work(c Chunk) float64 {
	return float64(c.Rows)*float64(p.rowBytes) + p.parts(c)*partBytes
}

// bands are in order, and open at both ends.
func (p planner) bands() []Chunk {
	bands, from := p.balance(p.thrifty(0, len(p.partitions))), 0
	for i := 1; i < len(bands); i++ {
		from += bands[i-1].Partitions
		for _, literal := range p.partitions[from].Value {
			bands[i].Band.From = append(bands[i].Band.From, sqltext.Printable(literal))
		}
		bands[i-1].Band.To = bands[i].Band.From
	}
	return bands
}

// cheapest finds the place at which cutting a band in two costs least. With no such place, the cost is infinite.
func (p planner) cheapest(from, to int, cost func(left, right Chunk) float64) (at int, least float64) {
	least = math.Inf(1)
	for i := from + 1; i < to; i++ {
		if c := cost(p.band(from, i), p.band(i, to)); c < least {
			at, least = i, c
		}
	}
	return at, least
}

// thrifty cuts a band where that saves the most parts, for as long as they pay for the read.
// That sets sparse partitions apart from full ones, so that most blocks touch few.
func (p planner) thrifty(from, to int) []Chunk {
	at, parts := p.cheapest(from, to, func(left, right Chunk) float64 { return p.parts(left) + p.parts(right) })
	if p.parts(p.band(from, to))-parts < rereadParts*p.blocks(p.whole()) {
		return []Chunk{p.band(from, to)}
	}
	return append(p.thrifty(from, at), p.thrifty(at, to)...)
}

// balance cuts the bands that would keep one worker busy after the others are done.
// Cutting them by key instead would write each of their parts once more.
func (p planner) balance(bands []Chunk) (balanced []Chunk) {
	var total float64
	for _, band := range bands {
		total += p.work(band)
	}
	share := max(total/float64(p.Workers), leastShare)
	var cut func(from, to int)
	cut = func(from, to int) {
		band := p.band(from, to)
		if to-from < 2 || p.work(band) <= share*slack || band.Rows > p.budget() {
			balanced = append(balanced, band)
			return
		}
		shares := max(2, math.Round(p.work(band)/share))
		first := math.Floor(shares / 2)
		at, _ := p.cheapest(from, to, func(left, right Chunk) float64 { return max(p.work(left)/first, p.work(right)/(shares-first)) })
		cut(from, at)
		cut(at, to)
	}
	from := 0
	for _, band := range bands {
		cut(from, from+band.Partitions)
		from += band.Partitions
	}
	return balanced
}

// budget is the most rows that the pace allows in a chunk.
func (p planner) budget() uint64 { return max(1, min(p.ChunkRows, uint64(p.ChunkBytes)/p.rowBytes)) }

// chunkRows is the size of the key ranges that a band is cut into.
func (p planner) chunkRows(band Chunk) uint64 {
	share := max(p.whole().Rows/uint64(p.Workers)+1, leastShare/p.rowBytes)
	if band.Rows <= p.budget() && (band.Partitions > 1 || float64(band.Rows) <= float64(share)*slack) {
		return p.budget()
	}
	return min(p.budget(), share)
}
