package copier

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/event"
	"orchestrate/pkg/plan"
	"orchestrate/sqltmpl"
)

// smallestBlock is where shrinking a block no longer saves memory.
const smallestBlock = 4 << 20

// Copier copies chunks on one shard.
type Copier struct {
	compare.Pair
	Pace plan.Pace
	// Template, if it has text, takes the place of the stock INSERT. It is rendered in Scope.
	Template plan.Template
	Scope    sqltmpl.Scope
	Events   event.Sink
}

// Past is what may already be in the successor for a chunk.
type Past int

// What a chunk may find.
const (
	// Nothing is there.
	Nothing Past = iota
	// Attempt means an INSERT of ours was sent, and wrote any part of the chunk.
	Attempt
	// Foreign means rows that someone else copied. A chunk that is nearly whole is left to verify.
	Foreign
)

// SQL is a chunk's INSERT.
func (c Copier) SQL(chunk Chunk) (string, error) {
	scope := c.Scope
	scope.Columns, scope.Values = strings.Join(c.Names(), ", "), strings.Join(c.Values(), ", ")
	scope.Where = chunk.Where(c.Identity, c.From)
	if c.NeedsFinal() {
		scope.Final = " FINAL"
	}
	if c.Template.Text != "" {
		return scope.Render(c.Template.Name, c.Template.Text)
	}
	return sqltmpl.Render("copy", scope), nil
}

// Copy copies one chunk, and tries again in smaller blocks when the server runs out of memory.
func (c Copier) Copy(ctx context.Context, chunk Chunk, past Past, meter *event.Meter) error {
	statement, err := c.SQL(chunk)
	if err != nil {
		return err
	}
	left := chunk.Rows
	count := func(rows uint64) {
		rows = min(rows, left)
		left -= rows
		meter.Add(rows)
	}
	settings := []ch.Setting{ch.Set("optimize_move_to_prewhere_if_final", 1), ch.Set("max_insert_threads", 1)}
	for block := uint64(c.Pace.BlockBytes); ; block, past = block/4, Attempt {
		whole, err := c.clear(ctx, chunk, past)
		if err == nil && !whole {
			err = c.Conn.Exec(ch.Watch(ctx, count), statement, append(settings, ch.Set("min_insert_block_size_bytes", block))...)
		}
		if err == nil {
			count(left)
		}
		if ch.Code(err) != ch.OutOfMemory || block/4 < smallestBlock {
			return err
		}
		c.Events.Warnf("a chunk ran out of memory; trying it again on one thread, in blocks of %s", humanize.IBytes(block/4))
		settings = append(settings, ch.Set("max_threads", 1))
	}
}

// clear deletes a chunk that is partly there, so that copying it again doubles no row.
// It reports whether the chunk is whole instead.
func (c Copier) clear(ctx context.Context, chunk Chunk, past Past) (whole bool, err error) {
	if past == Nothing {
		return false, nil
	}
	if err := c.Sync(ctx); err != nil {
		return false, err
	}
	where := chunk.Where(c.Identity, c.To)
	partitions, have, err := c.count(ctx, c.To.Name, where)
	if err != nil || have == 0 {
		return false, err
	}
	_, want, err := c.count(ctx, c.From.Name, chunk.Where(c.Identity, c.From))
	if err != nil || have == want || past == Foreign && max(have, want)-min(have, want) <= want/100 {
		return true, err
	}
	return false, compare.DeleteRows(ctx, c.Pair, partitions, func([]compare.Located) string { return where })
}

func (c Copier) count(ctx context.Context, table, where string) (partitions []compare.Located, rows uint64, err error) {
	query := sqltmpl.Render("copy.count", struct{ Name, Where string }{table, where})
	err = ch.Each(ctx, c.Conn, query, func(p struct {
		ID   string
		Rows uint64
	}) error {
		partitions, rows = append(partitions, compare.Located{Partition: p.ID}), rows+p.Rows
		return nil
	})
	return partitions, rows, err
}
