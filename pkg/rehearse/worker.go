package rehearse

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"orchestrate/pkg/sqltext"
)

// worker runs one statement after another.
type worker struct {
	*App
	random *rand.Rand
}

// lifetime is the most operations on one key. It keeps a version within UInt8.
const lifetime = 12

func (w worker) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// take removes a key from a list: as often as not the newest, since races live there. It may return nil.
func (w worker) take(list *[]*entity) (e *entity) {
	w.locked(func() {
		if i := len(*list) - 1; i >= 0 {
			if w.oneIn(2) {
				i = w.random.IntN(i + 1)
			}
			e = (*list)[i]
			*list = slices.Delete(*list, i, i+1)
		}
	})
	return e
}

// pick takes up to n keys. The odds are those of a new key, a loaded one, a written one and a deleted one.
func (w worker) pick(n, fresh, loaded, written, deleted int) (keys []*entity) {
	for tries := 0; len(keys) < n && tries < n+8; tries++ {
		var e *entity
		var supply chan *entity
		switch lot := w.random.IntN(fresh + loaded + written + deleted); {
		case lot < fresh:
			supply = w.fresh
		case lot < fresh+loaded:
			supply = w.loaded
		case lot < fresh+loaded+written:
			e = w.take(&w.idle)
		default:
			e = w.take(&w.gone)
		}
		select {
		case e = <-supply:
		default:
		}
		if e != nil {
			keys = append(keys, e)
		}
	}
	return keys
}

// release hands keys back, and forgets the rows of those that are done with.
func (w worker) release(keys []*entity) {
	w.locked(func() {
		for _, e := range keys {
			switch last := e.history[len(e.history)-1]; {
			case last.failed || len(e.history) >= lifetime:
				e.retire()
			case last.verb != verbDelete:
				w.idle = append(w.idle, e)
			case e.n%2 == 0:
				w.gone = append(w.gone, e)
			default:
				e.retire()
				w.watched = append(w.watched, e)
			}
		}
		for _, list := range []*[]*entity{&w.idle, &w.gone} {
			for len(*list) > 4*w.stock() {
				i := w.random.IntN(len(*list))
				(*list)[i].retire()
				*list = slices.Delete(*list, i, i+1)
			}
		}
	})
}

// perform runs a statement, and records ops[i] for keys[i] whatever comes of it.
func (w worker) perform(ctx context.Context, keys []*entity, ops []operation, attempt func(context.Context) error) (acknowledged bool) {
	sent := time.Now()
	doubts, err := w.retry(ctx, attempt)
	acked := time.Now()
	w.locked(func() {
		for i, e := range keys {
			o := ops[i]
			o.sent, o.acked, o.doubts, o.failed = sent, acked, doubts, err != nil
			e.history, e.believed, e.version = append(e.history, o), w.apply(e.believed, o), max(e.version, o.row.version)
			w.record[e.key] = e
		}
		if err == nil {
			w.activity.count(ops[0].verb, len(keys))
		}
	})
	return err == nil
}

func (a *Activity) count(v verb, keys int) {
	switch v {
	case verbWrite:
		a.Inserts, a.RowsWritten = a.Inserts+1, a.RowsWritten+keys
	case verbUpdate:
		a.Inserts, a.RowsUpdated = a.Inserts+1, a.RowsUpdated+keys
	case verbDelete:
		a.Deletes, a.KeysDeleted = a.Deletes+1, a.KeysDeleted+keys
	}
}

// write sends one INSERT and reads its rows back.
func (w worker) write(ctx context.Context) {
	var keys []*entity
	update := false
	switch lot := w.random.IntN(8); {
	case lot == 0:
		keys = w.pick(1+w.random.IntN(w.traffic.Batch), 6, 2, 2, 0)
	case lot <= 2:
		keys = w.pick(1, 0, 1, 5, 0)
		update = len(keys) > 0 && w.version.name != "" && !w.traffic.NoUpdates && len(w.visible(keys[0].believed)) > 0
	default:
		keys = w.pick(1, 4, 1, 3, 2)
	}
	if len(keys) == 0 {
		return
	}
	defer w.release(keys)
	statement, ops := w.insert(keys)
	if update {
		statement, ops = w.update(keys[0])
	}
	if w.perform(ctx, keys, ops, w.exec(fmt.Sprintf("INSERT INTO %s (%s) %s", w.live(), commas(each(w.shared, quoted)), statement))) {
		w.readBack(ctx, keys)
	}
}

// insert makes a row for each key. In a plain table, one in three repeats the key's last row exactly.
func (w worker) insert(keys []*entity) (string, []operation) {
	now := w.now().UnixMicro()
	var rows []string
	var ops []operation
	for _, e := range keys {
		if e.sent.cells == nil || !w.plain || !w.oneIn(3) {
			e.sent = w.compose(e, now)
		}
		rows, ops = append(rows, "("+commas(e.sent.cells)+")"), append(ops, operation{verb: verbWrite, row: e.sent.image})
	}
	return "VALUES " + commas(rows), ops
}

// compose fills in the key's next revision.
func (w worker) compose(e *entity, now int64) revision {
	r := e.revisions[(len(e.history)+revisions-1)%revisions]
	r.cells = slices.Clone(r.cells)
	set := func(name, literal string) {
		if i := slices.IndexFunc(w.shared, func(c column) bool { return c.Name == name }); i >= 0 {
			r.cells[i] = literal
		}
	}
	for _, stamp := range w.stamps {
		r.stamp += stamp.round(now)
		set(stamp.name, stamp.literal(stamp.round(now)))
	}
	if w.version.name != "" {
		r.version = w.anyVersion(e)
		set(w.version.name, w.version.literal(r.version))
	}
	set(w.tombstone, "0")
	if r.dead = w.tombstone != "" && w.oneIn(6); r.dead {
		set(w.tombstone, "1")
	}
	return r
}

// newerVersion is the present, unless the key is already past it.
func (w worker) newerVersion(e *entity) int64 {
	present := int64(10)
	if w.version.isTime {
		present = w.version.round(w.now().UnixMicro())
	}
	return max(present, e.version+w.version.step)
}

// anyVersion is mostly newer than the key's, and else equal, just lower, backdated or far ahead.
func (w worker) anyVersion(e *entity) int64 {
	past, leap := int64(1), int64(5)
	if w.version.isTime {
		past, leap = w.version.round(w.now().Add(-w.dice.span/2).UnixMicro()), 365*day
	}
	switch lot := w.random.IntN(10); {
	case lot < 2 && e.version > 0:
		return e.version
	case lot == 2 && e.version > 0:
		return e.version - w.version.step
	case lot == 3:
		return past
	case lot == 4:
		return w.newerVersion(e) + leap
	}
	return w.newerVersion(e)
}

// update copies the key's row under a newer version. If it reads the wrong row, or none, the damage stays.
func (w worker) update(e *entity) (string, []operation) {
	version := w.newerVersion(e)
	values := each(w.shared, func(c column) string {
		if c.Name == w.version.name {
			return w.version.literal(version)
		}
		return quoted(c)
	})
	return fmt.Sprintf("SELECT %s FROM %s FINAL WHERE %s ORDER BY %s DESC LIMIT 1", commas(values), w.live(), w.match(e.key),
		sqltext.Ident(w.version.name)), []operation{{verb: verbUpdate, row: image{version: version}}}
}

// delete sends one DELETE, to the local table while the live one is Distributed.
func (w worker) delete(ctx context.Context) {
	n := 1
	if w.oneIn(4) {
		n += w.random.IntN(w.traffic.Bulk)
	}
	keys := w.pick(n, 0, 1, 2, 0)
	if len(keys) == 0 {
		keys = w.pick(1, 1, 0, 0, 0) // in an empty table, a key that never existed
	}
	if len(keys) == 0 {
		return
	}
	defer w.release(keys)
	w.announce(ctx, keys)
	w.perform(ctx, keys, slices.Repeat([]operation{{verb: verbDelete}}, len(keys)), func(attempt context.Context) error {
		target, err := w.deleteTarget(ctx)
		if err != nil {
			return err
		}
		err = w.conn.Exec(attempt, "DELETE FROM "+target+" WHERE "+w.match(keysOf(keys)...))
		if err != nil {
			if now, unknown := w.deleteTarget(ctx); unknown != nil || now != target {
				return raced{err}
			}
		}
		return err
	})
}

func (w worker) deleteTarget(ctx context.Context) (string, error) {
	var wrapped uint64
	err := w.conn.QueryRow(ctx, aboutTable("countIf(engine = 'Distributed')", w.plan.Tables.Live)).Scan(&wrapped)
	if wrapped > 0 {
		return sqltext.Ident(w.plan.Tables.Local), err
	}
	return w.live(), err
}

func keysOf(list []*entity) []string { return each(list, func(e *entity) string { return e.key }) }
