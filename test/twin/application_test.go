package twin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"orchestrate/pkg/sandbox/sandboxtest"
)

// tables is a pair of tables, each given by what follows its common columns.
type tables struct {
	old, next string
	// twin is old unless set.
	twin string
	// entries is what the plan must say about the pair.
	entries string
	// finer names the table whose key lets the versions of one k lie side by side.
	finer string
}

const (
	oldColumns = "body Nullable(String), at DateTime64(9, 'UTC')"
	newColumns = "body String, at DateTime64(6, 'UTC')"
	goneColumn = ", gone UInt8 DEFAULT 0"
	byVersion  = ") ENGINE = ReplacingMergeTree(v) "
	withFlag   = goneColumn + ") ENGINE = ReplacingMergeTree(v, gone) "
	partitions = "PARTITION BY k % 2 "

	conversions = `
columns:
  body: {forward: "coalesce(body, '')", back: "nullIf(body, '')", lossy: true, reason: no NULL}
  at: {lossy: true, reason: microseconds}`
	partitioned = `
differences:
  - {in: partition-key, reason: test}`
)

func (ts tables) open(t *testing.T, mirror bool) *estate {
	t.Helper()
	create := func(name, rest string) string {
		return "CREATE TABLE " + name + " (k UInt64, sub UInt64, v UInt64, " + rest
	}
	if ts.twin == "" {
		ts.twin = ts.old
	}
	return newEstate(t, sandboxtest.Database(t), fmt.Sprintf(`
version: 1
name: twin
cluster: "{cluster}"
tables: {live: live, successor: next, local: local}
stages:
  - {name: backfill, uses: copy}
  - {name: catch-up, uses: catch-up}
  - {name: verify, uses: verify}
  - {name: exchange, uses: exchange, with: {mirror: %t}}
  - {name: wrap, uses: wrap, with: {sharding_key: k}}
%s`, mirror, ts.entries), create("live", ts.old), create("next", ts.next), create("twin", ts.twin))
}

// application plays histories on the live table and on its twin.
type application struct {
	*estate
	conn      driver.Conn
	histories []history
	// played lists the slots in the order in which the run reached them.
	played []slot
}

func newApplication(e *estate, histories []history) *application {
	e.t.Helper()
	opts, err := clickhouse.ParseDSN(e.DSN)
	e.wantFault(err, 0)
	conn, err := clickhouse.Open(opts)
	e.wantFault(err, 0)
	e.t.Cleanup(func() { _ = conn.Close() })
	return &application{estate: e, conn: conn, histories: histories}
}

func (a *application) each(at slot, beat int, f func(k uint64, nth int, o op)) {
	for k, h := range a.histories {
		for nth, s := range h {
			if s.slot == at && s.beat == beat {
				f(uint64(k), nth, s.op)
			}
		}
	}
}

var loadedAt = time.Date(2024, 2, 29, 12, 0, 0, 123456789, time.UTC)

// begin starts a beat's INSERT, which binds it to the table that has the name now. The result ends it.
func (a *application) begin(table string, at slot, beat int) (end func()) {
	var tombstones bool
	a.each(at, beat, func(_ uint64, _ int, o op) { tombstones = tombstones || o == tombstone })
	columns := "k, sub, v, body, at"
	if tombstones {
		columns += ", gone"
	}
	batch, err := a.conn.PrepareBatch(a.t.Context(), "INSERT INTO "+table+" ("+columns+")")
	a.wantFault(err, 0)
	a.each(at, beat, func(k uint64, nth int, o op) {
		row := []any{k, o.version(), o.version(), fmt.Sprint(o, nth), loadedAt}
		if o == same {
			row[3] = "loaded"
		}
		if k < untouched/2 {
			row[3] = nil
		}
		if tombstones {
			row = append(row, o == tombstone)
		}
		a.wantFault(batch.Append(row...), 0)
	})
	return func() { a.wantFault(batch.Send(), 0) }
}

func (a *application) remove(table string, at slot, settings string) {
	var keys []string
	a.each(at, deleteBeat, func(k uint64, _ int, _ op) { keys = append(keys, strconv.FormatUint(k, 10)) })
	if len(keys) > 0 {
		a.wantFault(a.conn.Exec(a.t.Context(), "DELETE FROM "+table+" WHERE k IN ("+strings.Join(keys, ", ")+")"+settings), 0)
	}
}

func (a *application) playOn(table string, at slot) {
	a.begin(table, at, writeBeat)()
	a.remove(table, at, "")
	a.begin(table, at, rewriteBeat)()
}

func (a *application) play(table string, at slot) {
	a.played = append(a.played, at)
	a.playOn(table, at)
	a.playOn("twin", at)
}

// cross cues the slots of one swap. atSwap, if set, sees the tables as the first reader after it would.
func (a *application) cross(outgoing string, atSwap func()) {
	play := func(at slot) func() { return func() { a.play("live", at) } }
	var landFirst, landLast func()
	a.at(play(preSnapshot), atSnapshot)
	a.at(play(tail), atSnapshot, `max\(max_block_number\)`)
	a.at(func() {
		a.play("live", preSwap)
		a.remove("live", inFlight, "")
		a.Exec("SYSTEM STOP MERGES live") // which keeps the next delete pending
		a.remove("live", lingering, " SETTINGS lightweight_deletes_sync = 0")
		landFirst, landLast = a.begin("live", inFlight, writeBeat), a.begin("live", lingering, writeBeat)
	}, atExchange)
	a.at(func() {
		landFirst()
		a.playOn("twin", inFlight)
		if atSwap != nil {
			atSwap()
		}
		a.play("live", swapped)
	}, atExchange, atSwapped)
	a.at(play(preSweep), atExchange, atDrain)
	a.at(func() {
		landLast()
		a.Exec("SYSTEM START MERGES " + outgoing)
		a.playOn("twin", lingering)
	}, atExchange, atDrain, atCatchUp, atDrain)
	// Under a mirror the sweep may have nothing to add.
	a.at(play(racingAttach), atExchange, atAttach+"|"+atPark)
	a.at(play(racingDelete), atExchange, atToolDelete)
	a.at(play(preProof), atExchange, atPark)
}

// read gives each key's rows as a reader sees them, lowest version first.
func (a *application) read(table string) map[int][]string {
	final := " FINAL"
	if a.String("SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = '"+table+"'") == "MergeTree" {
		final = ""
	}
	rows := map[int][]string{}
	for _, line := range a.Strings("SELECT concat(k, ' v', v, ' ', ifNull(body, ''), ' ', toDateTime64(at, 6)) FROM " + table + final + " ORDER BY k, v, 1") {
		key, row, _ := strings.Cut(line, " ")
		k, _ := strconv.Atoi(key)
		rows[k] = append(rows[k], strings.TrimSuffix(row, " 2024-02-29 12:00:00.123456"))
	}
	return rows
}

// wrong describes the keys on which the live table and its twin differ. Of the keys that sideBySide picks, only the highest version counts.
func (a *application) wrong(sideBySide func(history) bool) map[int]string {
	live, twin := a.read("live"), a.read("twin")
	wrong := map[int]string{}
	for k, h := range a.histories {
		got := live[k]
		if len(got) > 1 && sideBySide != nil && sideBySide(h) {
			got = got[len(got)-1:]
		}
		if !slices.Equal(got, twin[k]) {
			wrong[k] = fmt.Sprintf("%s: live has %q, the twin %q", h, got, twin[k])
		}
	}
	return wrong
}

func (a *application) report(what string, keys map[int]string) {
	a.t.Helper()
	var lines []string
	for k := range a.histories {
		if line, found := keys[k]; found && len(lines) < 12 {
			lines = append(lines, fmt.Sprintf("%6d %s", k, line))
		}
	}
	if len(keys) > 0 {
		a.t.Errorf("%d of %d keys %s (order: %v)\n%s", len(keys), len(a.histories), what, a.played, strings.Join(lines, "\n"))
	}
}
