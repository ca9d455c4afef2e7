package rehearse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"orchestrate/pkg/sqltext"
)

// Verdict is how the live table differs from one that never had a cutover. Counts are of keys.
type Verdict struct {
	// Keys is how many were judged.
	Keys int `json:"keys"`
	// Lost keys lack a row that was loaded or acknowledged.
	Lost Finding `json:"lost"`
	// Stale keys have a row with the wrong version or content.
	Stale Finding `json:"stale"`
	// Undeleted keys have a row whose delete was acknowledged.
	Undeleted Finding `json:"undeleted"`
	// Doubled keys have more rows than were written.
	Doubled Finding `json:"doubled"`
	// Views counts keys whose rows a materialized view saw too often or too seldom, and views that
	// came off the table.
	Views Finding `json:"views"`
}

// Finding counts one kind of fault.
type Finding struct {
	Count    int       `json:"count"`
	Examples []Example `json:"examples,omitempty"`
}

// Example is a key at fault, with what the application did to it.
type Example struct {
	Key    string `json:"key"`
	Detail string `json:"detail"`
}

func (f *Finding) add(key, detail string) {
	const examples = 5
	if f.Count++; f.Count <= examples {
		f.Examples = append(f.Examples, Example{Key: sqltext.Printable(key), Detail: detail})
	}
}

// Clean reports whether nothing is wrong.
func (v Verdict) Clean() bool {
	return v.Lost.Count+v.Stale.Count+v.Undeleted.Count+v.Doubled.Count+v.Views.Count == 0
}

// Judge compares the live table, in whichever layout it has, with the loaded rows and the record of
// every App that ran on the estate. No App may be running. If the old table is live, rows that nobody
// touched must be exactly as loaded; everything else is compared as the successor would hold it.
//
// Writes within discarded may be absent, as after rollback --discard-writes. Deletes must hold.
func (e *Estate) Judge(ctx context.Context, discarded Window) (Verdict, error) {
	var uuid string
	if err := e.conn.QueryRow(ctx, aboutTable("toString(uuid)", e.plan.Tables.Live)).Scan(&uuid); err != nil {
		return Verdict{}, fmt.Errorf("looking for the live table: %w", err)
	}
	j := judge{layout: e.layout, discarded: discarded, pending: maps.Clone(e.record)}
	var key string
	var loaded, found []image
	err := scan(ctx, e.conn, e.evidence(uuid == e.old.uuid), func(result driver.Rows) error {
		var pass int8
		var next string
		var row image
		if err := result.Scan(append(row.fields(&next), &pass)...); err != nil {
			return err
		}
		if next != key && key != "" {
			j.key(key, loaded, found, uuid == e.old.uuid)
			loaded, found = nil, nil
		}
		if key = next; pass < 0 {
			found = append(found, row)
		} else {
			loaded = e.put(loaded, row)
		}
		return nil
	})
	if err != nil {
		return Verdict{}, fmt.Errorf("reading the live table: %w", err)
	}
	if key != "" {
		j.key(key, loaded, found, uuid == e.old.uuid)
	}
	for _, key := range slices.Sorted(maps.Keys(j.pending)) {
		j.key(key, nil, nil, false)
	}
	err = e.judgeViews(ctx, discarded, &j.Views)
	return j.Verdict, err
}

// evidence lists the live rows and the loaded ones, key by key, so that a table of any size is judged
// in constant memory. The last column is the pass of the load, or -1 for the live table.
func (e *Estate) evidence(oldIsLive bool) string {
	asLoaded := e.imageColumns(e.old, e.forward, each(e.carried(), e.forward))
	asLive := e.imageColumns(e.successor, quoted, each(e.carried(), quoted))
	if oldIsLive {
		asLoaded = e.imageColumns(e.old, e.forward, each(e.old.writable(), quoted))
		asLive = asLoaded
	}
	parts := []string{fmt.Sprintf("SELECT %s, toInt8(-1) AS _pass FROM %s%s", asLive, e.live(), e.final())}
	for pass, layer := range e.layers {
		parts = append(parts, fmt.Sprintf("SELECT %s, toInt8(%d) AS _pass FROM %s", asLoaded, pass, e.rows(layer.numbers(0, e.dice.Rows))))
	}
	return "SELECT * FROM (" + strings.Join(parts, " UNION ALL ") + ") ORDER BY _key, _pass SETTINGS " + e.blockSize()
}

type judge struct {
	*layout
	Verdict
	discarded Window
	// pending are the touched keys that have not been judged yet.
	pending map[string]*entity
}

func (j *judge) key(key string, loaded, found []image, oldIsLive bool) {
	j.Keys++
	e, touched := j.pending[key]
	delete(j.pending, key)
	if !touched {
		e = &entity{}
	}
	same := func(want, got image) bool {
		if !touched {
			return want.whole == got.whole
		}
		return want.version == got.version && want.stamp == got.stamp && (got.content == want.content || got.content == want.converted)
	}
	surplus := &j.Doubled
	if slices.ContainsFunc(e.history, operation.removes) || slices.ContainsFunc(loaded, func(r image) bool { return r.dead }) {
		surplus = &j.Undeleted
	}
	states := j.outcomes(loaded, e.history, j.discarded)
	faults := each(states, func(want []image) *Finding {
		if j.plain || oldIsLive && !touched {
			return j.rowForRow(slices.DeleteFunc(slices.Clone(want), func(r image) bool { return r.dead }), found, same, surplus)
		}
		return j.newest(j.visible(want), found, same, surplus)
	})
	if !slices.Contains(faults, nil) {
		versions := func(rows []image) []int64 { return each(rows, func(r image) int64 { return r.version }) }
		faults[0].add(key, fmt.Sprintf("versions loaded %v, expected %v, found %v; history: [%s]",
			versions(loaded), versions(j.visible(states[0])), versions(found), e.story()))
	}
}

// rowForRow demands each wanted row once, and no other.
func (j *judge) rowForRow(want, found []image, same func(want, got image) bool, surplus *Finding) *Finding {
	extra := false
	for _, got := range found {
		if i := slices.IndexFunc(want, func(w image) bool { return same(w, got) }); i >= 0 {
			want = slices.Delete(want, i, i+1)
		} else {
			extra = true
		}
	}
	switch {
	case extra && len(want) > 0:
		return &j.Stale
	case extra:
		return surplus
	case len(want) > 0:
		return &j.Lost
	}
	return nil
}

// newest demands that the newest row found is one of those wanted.
func (j *judge) newest(want, found []image, same func(want, got image) bool, surplus *Finding) *Finding {
	switch {
	case len(want) == 0 && len(found) == 0:
		return nil
	case len(want) == 0:
		return surplus
	case len(found) == 0:
		return &j.Lost
	}
	for i, got := range found {
		if slices.ContainsFunc(found[:i], func(o image) bool { return o.slot == got.slot }) {
			return &j.Doubled
		}
	}
	for _, got := range j.visible(found) {
		if slices.ContainsFunc(want, func(w image) bool { return same(w, got) }) {
			return nil
		}
	}
	return &j.Stale
}
