package cluster_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/go-cmp/cmp"
)

// app writes to and deletes from every shard, and remembers what each should hold.
// The rehearsal's own application cannot serve, since it keeps all rows on one shard.
type app struct {
	*estate
	// shards holds each one's amounts by id.
	shards  []map[int]int
	version int
	// turn is held for a whole operation, retries included.
	turn sync.Mutex
}

const (
	writeEvery      = 30 * time.Millisecond
	writesPerDelete = 10
	// attempts outlasts the moment in which a RENAME leaves a name missing.
	attempts = 200
)

// startApp runs until the test ends.
func (e *estate) startApp() *app {
	a := &app{estate: e}
	var conns []clickhouse.Conn
	for _, db := range e.dbs {
		conn := must(clickhouse.Open(must(clickhouse.ParseDSN(db.DSN + "?distributed_foreground_insert=1"))(e.T)))(e.T)
		e.Cleanup(func() { _ = conn.Close() })
		conns, a.shards = append(conns, conn), append(a.shards, map[int]int{})
	}
	for id := range loadedRows {
		a.shards[id%len(conns)][id] = 0
	}
	var running sync.WaitGroup
	e.Cleanup(running.Wait)
	running.Go(func() {
		for dice := rand.New(rand.NewPCG(1, 2)); e.Context().Err() == nil && !e.Failed(); time.Sleep(writeEvery) {
			id := dice.IntN(loadedRows * 3 / 2)
			a.operate(conns[id%len(conns)], a.shards[id%len(conns)], id)
		}
	})
	return a
}

func (a *app) operate(conn clickhouse.Conn, rows map[int]int, id int) {
	a.turn.Lock()
	defer a.turn.Unlock()
	a.version++
	rows[id] = a.version
	choices := []string{fmt.Sprintf("INSERT INTO items SELECT %d, %d, %[2]d", id, a.version)}
	if a.version%writesPerDelete == 0 {
		delete(rows, id)
		// A Distributed table takes no delete.
		choices = []string{fmt.Sprintf("DELETE FROM items WHERE id = %d", id), fmt.Sprintf("DELETE FROM items_local WHERE id = %d", id)}
	}
	var err error
	for i := range attempts {
		if err = conn.Exec(context.Background(), choices[i%len(choices)]); err == nil {
			return
		}
		time.Sleep(writeEvery)
	}
	a.Errorf("the application gave up on %s: %v", choices[0], err)
}

// wrong compares a table on each shard with the application's memory.
func (a *app) wrong(table string) (diff string) {
	a.turn.Lock()
	defer a.turn.Unlock()
	for n, rows := range a.shards {
		var want []string
		for _, id := range slices.Sorted(maps.Keys(rows)) {
			want = append(want, fmt.Sprintf("(%d,%d)", id, rows[id]))
		}
		diff += cmp.Diff(want, a.dbs[n].Strings("SELECT (id, amount) FROM "+table+" FINAL ORDER BY id"))
	}
	return diff
}

func (a *app) wantIn(table string) {
	a.Helper()
	if diff := a.wrong(table); diff != "" {
		a.Fatalf("%s (-want +got):\n%s", table, diff)
	}
}

// await returns once the application has made some more writes, and a delete.
func (a *app) await() {
	version := func() int {
		a.turn.Lock()
		defer a.turn.Unlock()
		return a.version
	}
	for until := version() + writesPerDelete; version() < until && !a.Failed(); {
		time.Sleep(writeEvery)
	}
}
