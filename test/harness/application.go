package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/state"
)

// seeded is how many keys the table starts with. A burst uses up three.
const seeded = 300

const enginesSQL = "SELECT concat(toString(uuid), ' ', engine_full) FROM system.tables " +
	"WHERE database = currentDatabase() AND startsWith(name, 'items') AND engine LIKE '%MergeTree' ORDER BY uuid"

func (e *Estate) seed() {
	for _, table := range []string{"items", "twin"} {
		e.Exec(fmt.Sprintf("INSERT INTO %s (id, v, note) SELECT number %% %d, 10, if(number %% 4 = 0, NULL, 'seed') FROM numbers(%d)", table, seeded, seeded+20))
	}
	e.written = seeded + 20
}

// InUse names the table that holds the live rows, and says whether it is the new one.
func (e *Estate) InUse() (name string, isNew bool) {
	e.t.Helper()
	name, kind, _ := strings.Cut(e.String("SELECT concat(table, ' ', type) FROM system.columns WHERE database = currentDatabase() AND name = 'note' AND table IN "+
		"(SELECT name FROM system.tables WHERE database = currentDatabase() AND (name IN ('items', 'items_local') OR endsWith(name, 'wrapping')) AND engine != 'Distributed')"), " ")
	return name, kind == "String"
}

// Midwrap reports whether the live name leads nowhere, as it does between two statements of a wrap or unwrap.
func (e *Estate) Midwrap() bool {
	e.t.Helper()
	name, isNew := e.InUse()
	return isNew && (strings.HasSuffix(name, "wrapping") || !e.Has("items"))
}

// Insert writes rows of (id, v, note) through the live name, and to the twin.
func (e *Estate) Insert(rows ...string) {
	e.t.Helper()
	values := " (id, v, note) VALUES " + strings.Join(rows, ", ")
	e.Exec("INSERT INTO items" + values)
	e.written += len(rows)
	if e.Discarding {
		if _, isNew := e.InUse(); isNew {
			return
		}
	}
	e.Exec("INSERT INTO twin" + values)
}

// Delete removes rows from the table in use, and from the twin.
func (e *Estate) Delete(where string) {
	e.t.Helper()
	table, _ := e.InUse()
	e.Exec("DELETE FROM "+table+" WHERE "+where, "DELETE FROM twin WHERE "+where)
}

// Burst deletes, inserts, upserts and re-creates: some untouched keys, and some that the burst before it wrote.
func (e *Estate) Burst() {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.bursts++
	n := e.bursts
	deleted, recreated, upserted := 3*n, 3*n+1, 3*n+2
	kept, doomed, hot := 1000+n, 2000+n, 0
	rising, again := 10+n, 5
	if e.Rising {
		again = rising
	}
	e.Delete(fmt.Sprintf("id IN (%d, %d, %d)", deleted, recreated, doomed-1))
	e.Insert(
		fmt.Sprintf("(%d, %d, 'again')", recreated, again), fmt.Sprintf("(%d, %d, NULL)", upserted, rising),
		fmt.Sprintf("(%d, 1, 'kept')", kept), fmt.Sprintf("(%d, 1, 'kept')", kept), fmt.Sprintf("(%d, 1, 'doomed')", doomed),
		fmt.Sprintf("(%d, %d, 'hot')", hot, rising))
}

func (e *Estate) rows(table string) []string {
	if !e.shape.Plain {
		table += " FINAL"
	}
	return e.Strings("SELECT toString((id, v, coalesce(note, ''))) FROM " + table + " ORDER BY id, v, note")
}

// Wrong is how the rows under the live name differ from the twin's, or empty.
func (e *Estate) Wrong() string {
	e.t.Helper()
	return cmp.Diff(e.rows("twin"), e.rows("items"))
}

// resting lists the tables of each state in which no move is half done.
var resting = map[state.State][]string{
	state.Original:         {"items", "items_v2"},
	state.Exchanged:        {"items", "items_pre_cutover_backup"},
	state.Wrapped:          {"items", "items_local", "items_pre_cutover_backup"},
	state.RolledBack:       {"items", "items_post_rollback_backup"},
	state.Finalized:        {"items"},
	state.FinalizedWrapped: {"items", "items_local"},
}

// Litter lists the tables, views and settings that a state should not have.
func (e *Estate) Litter(s state.State) []string {
	e.t.Helper()
	litter := slices.DeleteFunc(e.Strings("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, 'items')"),
		func(name string) bool { return slices.Contains(resting[s], name) })
	return append(litter, slices.DeleteFunc(e.Strings(enginesSQL), func(engine string) bool { return slices.Contains(e.engines, engine) })...)
}

// Rests fails the test unless the estate is in a state, with the twin's rows and no litter,
// and the application's view has seen each of its rows once.
func (e *Estate) Rests(want state.State) {
	e.t.Helper()
	e.Is(want)
	if wrong := e.Wrong(); wrong != "" {
		e.t.Errorf("the rows differ (-twin +live):\n%s", wrong)
	}
	if litter := e.Litter(want); len(litter) > 0 {
		e.t.Errorf("left behind: %q", litter)
	}
	if seen := e.String("SELECT count() FROM seen"); !e.shape.NoView && seen != fmt.Sprint(e.written) {
		e.t.Errorf("the view saw %s rows of %d", seen, e.written)
	}
}

// Fingerprint changes with any table's name, definition or rows, the ledger's aside.
func (e *Estate) Fingerprint() []string {
	e.t.Helper()
	const own = " FROM system.tables WHERE database = currentDatabase() AND startsWith(name, 'items')"
	lines := e.Strings("SELECT concat(toString(uuid), create_table_query)" + own + " ORDER BY name")
	for _, table := range e.Strings("SELECT name" + own + " AND engine LIKE '%MergeTree' AND name NOT LIKE '%journal' ORDER BY name") {
		lines = append(lines, e.rows(table)...)
	}
	return lines
}
