// Package changes nominates the keys that may have changed in a table since a
// mark, from what the server knows and from the plan's hints. A nomination is
// only a reason to compare: a missed key is found by the next full comparison.
package changes

import (
	"context"
	"time"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/sqltmpl"
)

// clockSlack allows for replicas whose clocks differ, and for time columns in whole seconds.
const clockSlack = 2 * time.Second

// Mark is a moment in the life of one table.
type Mark struct {
	// At is the server's clock, in microseconds. Since is the earliest time that a later row can carry.
	At    int64 `json:"at"`
	Since int64 `json:"since"`
	// Blocks holds each partition's highest block number.
	Blocks map[string]int64 `json:"blocks"`
	// Mutation is the last of the mutations that were all done, or -1.
	Mutation int64 `json:"mutation"`
}

// Beginning is a mark before everything.
var Beginning = Mark{Mutation: -1}

// Now marks a table.
func Now(ctx context.Context, conn *ch.Conn, t *catalog.Table) (Mark, error) {
	all, err := mutations(ctx, conn, t)
	if err != nil {
		return Mark{}, err
	}
	row, err := ch.One[struct {
		At, Running int64
		Partitions  []string
		Blocks      []int64
	}](ctx, conn, sqltmpl.Render("changes.mark", t))
	mark := Mark{At: row.At, Since: row.At - row.Running - clockSlack.Microseconds(), Blocks: map[string]int64{}, Mutation: -1}
	for i, partition := range row.Partitions {
		mark.Blocks[partition] = row.Blocks[i]
	}
	for _, m := range all {
		if !m.Done {
			break
		}
		mark.Mutation = m.ID
	}
	return mark, err
}

// After reports whether a block was written after the mark.
func (m Mark) After(partition string, block int64) bool {
	last, known := m.Blocks[partition]
	return !known || block > last
}

// Growth is how a table's parts stand to a mark.
type Growth struct {
	// Rows counts all rows, and Mixed those in parts that a merge made of rows from before and after.
	Rows, Mixed uint64
	// FreshParts counts the parts made since.
	FreshParts int
	// Shrunk is set if a partition is gone, or has lost its newest part.
	Shrunk bool
}

// Growth compares a table's parts with the mark.
func (m Mark) Growth(ctx context.Context, conn *ch.Conn, t *catalog.Table) (g Growth, err error) {
	reached := map[string]bool{}
	err = ch.Each(ctx, conn, sqltmpl.Render("changes.parts", t), func(part struct {
		Partition   string
		First, Last int64
		Rows        uint64
	}) error {
		g.Rows += part.Rows
		if m.After(part.Partition, part.First) {
			g.FreshParts++
			return nil
		}
		if m.After(part.Partition, part.Last) {
			g.Mixed += part.Rows
		}
		if part.Last >= m.Blocks[part.Partition] {
			reached[part.Partition] = true
		}
		return nil
	})
	g.Shrunk = len(reached) < len(m.Blocks)
	return g, err
}
