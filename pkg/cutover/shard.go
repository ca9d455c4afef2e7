package cutover

import (
	"context"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/copier"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// direction is which way rows travel. Everything from catch-up to proof serves both.
type direction struct {
	back bool
	// discard carries deletes and no writes.
	discard bool
	// urgent waits for none of the pace's limits.
	urgent bool
}

func (c *Cutover) way(d direction) swap.Way {
	if d.back {
		return c.estate.Back()
	}
	return c.estate.Forward()
}

// shard is one shard's tables, under the names that they had at the last look.
type shard struct {
	changes.Feed
	n     int
	pacer copier.Pacer
}

func (c *Cutover) mapping(ctx context.Context, conn *ch.Conn) (*mapping.Mapping, error) {
	old, next := c.table(conn, state.Old), c.table(conn, state.New)
	if old == nil || next == nil {
		return nil, fault.Refused.Errorf("in state %s there are no two tables to compare", c.view.state)
	}
	return mapping.Read(ctx, conn, c.plan, old, next)
}

func (c *Cutover) shard(conn *ch.Conn, m *mapping.Mapping, d direction) shard {
	route := m.Forward()
	if d.back {
		route = m.Back()
	}
	s := shard{
		Conn: conn, Route: route, Hints: c.plan.Changes, Aliases: c.names.Own(),
		n:     conn.Shard,
		pacer: copier.Pacer{Pace: c.plan.Pace, Cluster: c.cluster, Conn: conn, Table: route.To.Table, Scope: c.scope(), Events: c.events},
	}
	if d.urgent {
		s.pacer = s.pacer.Unthrottled()
	}
	if d.discard {
		s.Only = s.OnlyDeletes(c.cutoverMark(s.n))
	}
	return s
}

// cutoverMark marks the new table as it went live.
func (c *Cutover) cutoverMark(shard int) changes.Mark {
	if s := c.progress.forward; s != nil && shard < len(s.Shards) {
		return s.Shards[shard].Snapshot
	}
	return changes.Beginning
}

// eachShard runs f for all shards side by side.
func (c *Cutover) eachShard(ctx context.Context, d direction, f func(context.Context, shard) error) error {
	return c.cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		m, err := c.mapping(ctx, conn)
		if err != nil {
			return err
		}
		return f(ctx, c.shard(conn, m, d))
	})
}

func (s shard) spans(ctx context.Context) ([]compare.Span, error) {
	return s.Spans(ctx, s.pacer.ChunkRows, uint64(s.pacer.ChunkBytes))
}

// rows is how many the table with a role has, over all shards.
func (c *Cutover) rows(role state.Role) (rows uint64) {
	for _, conn := range c.cluster.Shards {
		if t := c.table(conn, role); t != nil {
			rows += t.Rows
		}
	}
	return rows
}
