package main

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
)

// windowRows is the most that the runbook copies in one INSERT.
const windowRows = 2_000_000

// runbook is the method of the shell scripts, without their process starts and pauses.
// It borrows the tool's conversions and row hash, so that only the method differs.
type runbook struct {
	*estate
	mapping.Route
	// weeks cover the slice column, and anchor is the server's time before the copy.
	weeks  []window
	anchor uint32
}

// window is in Unix seconds.
type window struct{ from, to uint32 }

func (e *estate) runbook(ctx context.Context) (*runbook, error) {
	cluster, err := ch.Connect(ctx, []string{e.server.DSN(database)}, database, "", ch.Options{Tag: "bench"})
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	names := e.plan.Tables
	nodes, err := catalog.Read(ctx, cluster, names.Live, names.Successor)
	if err != nil {
		return nil, err
	}
	m, err := mapping.Read(ctx, cluster.First(), e.plan, nodes[0].Tables[names.Live], nodes[0].Tables[names.Successor])
	if err != nil {
		return nil, err
	}
	r := &runbook{estate: e, Route: m.Forward()}
	var all window
	err = e.conn.QueryRow(ctx, fmt.Sprintf("SELECT toUInt32(toDateTime(toMonday(min(%s)))), toUInt32(max(%[1]s)), toUInt32(now()) FROM %s",
		r.slice(), e.live())).Scan(&all.from, &all.to, &r.anchor)
	const week = 7 * 24 * 3600
	for from := all.from; err == nil && from <= all.to; from += week {
		r.weeks = append(r.weeks, window{from, from + week})
	}
	return r, err
}

func (r *runbook) slice() string { return r.plan.Changes.Written[0] }

func (r *runbook) within(w window) string {
	return fmt.Sprintf("%s >= toDateTime(%d) AND %[1]s < toDateTime(%[3]d)", r.slice(), w.from, w.to)
}

func (r *runbook) insert(where string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s",
		r.To.Name, strings.Join(r.Names(), ", "), strings.Join(r.Values(), ", "), r.From.Name, where)
}

// copy halves a window that is too large. Each is counted before its INSERT, to skip it
// if it is done, and on both sides after.
func (r *runbook) copy(ctx context.Context, windows ...window) error {
	distinct := "count()"
	if r.Keyed {
		distinct = "uniqExact(" + r.To.Table.SortingKey + ")"
	}
	for _, w := range windows {
		rows, err := scalar[uint64](ctx, r.lab, "SELECT count() FROM "+r.From.Name+" WHERE "+r.within(w))
		counted := func(s mapping.Side) string {
			return "(SELECT " + distinct + " FROM " + s.Name + " WHERE " + r.within(w) + ")"
		}
		if middle := w.from + (w.to-w.from)/2; rows > windowRows && middle > w.from {
			err = r.copy(ctx, window{w.from, middle}, window{middle, w.to})
		} else if rows > 0 {
			err = r.exec(ctx, "SELECT "+counted(r.To), r.insert(r.within(w)), "SELECT "+counted(r.From)+", "+counted(r.To))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// floor is the least that any copy must do: one INSERT SELECT on all cores.
func (r *runbook) floor(ctx context.Context) error {
	return r.exec(ctx, r.insert(fmt.Sprintf("1 SETTINGS max_insert_threads = %d", runtime.NumCPU())))
}

// verify takes a count and a sum of hashes for each week, on each side.
func (r *runbook) verify(ctx context.Context) error {
	final := ""
	if r.Keyed {
		final = " FINAL"
	}
	for _, w := range r.weeks {
		for _, s := range []mapping.Side{r.From, r.To} {
			if err := r.exec(ctx, fmt.Sprintf("SELECT count(), sum(%s) FROM %s%s WHERE %s", s.Hash, s.Name, final, r.within(w))); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish is the rest of the sequence: delta and replay before the verify and after it, a last replay, and the swap.
func (r *runbook) finish(ctx context.Context) error {
	since := fmt.Sprintf(" >= toDateTime(%d)", r.anchor)
	delta, replay := r.insert(strings.Join(r.plan.Changes.Written, since+" OR ")+since), "SELECT 1"
	if bridge := r.plan.Changes.Deleted; bridge != nil {
		columns := slices.Sorted(maps.Keys(bridge.Key))
		var events []string
		for _, column := range columns {
			events = append(events, bridge.Key[column])
		}
		key := strings.Join(columns, ", ")
		named := fmt.Sprintf("(%s) IN (SELECT %s FROM %s.%s WHERE %s AND %s)", key, strings.Join(events, ", "), database, bridge.Table, bridge.Where, bridge.Time+since)
		replay = fmt.Sprintf("DELETE FROM %s WHERE %s AND (%s) NOT IN (SELECT %[3]s FROM %s WHERE %[2]s)", r.To.Name, named, key, r.From.Name)
	}
	return r.exec(ctx, delta, replay, delta, replay, replay, r.swap())
}

func (r *runbook) swap() string { return "EXCHANGE TABLES " + r.From.Name + " AND " + r.To.Name }

// reset leaves the successor as it was created.
func (r *runbook) reset(ctx context.Context) error {
	return r.exec(ctx, "DROP TABLE "+r.To.Name+" SYNC", r.To.Table.Create)
}
