package rehearse

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/sqltext"
)

// image stands for one row.
type image struct {
	// slot is the row's full sorting key. One identity has several where the old key is the finer.
	slot           uint64
	version, stamp int64
	dead           bool
	// content is that of the shared columns, as the successor would hold them. For a written row,
	// converted is the same after a stay in the old table.
	content, converted uint64
	// whole is every stored column. It is known of loaded rows only.
	whole uint64
}

// imageColumns selects what image.fields scans, from a relation with the columns of t.
func (l *layout) imageColumns(t table, value func(column) string, whole []string) string {
	dead := "0"
	if name := t.merging().tombstone; name != "" {
		dead = sqltext.Ident(name)
	}
	return fmt.Sprintf("%s AS _key, %s AS _slot, %s AS _version, %s AS _stamp, toBool(%s) AS _dead, %s AS _content, %s AS _whole",
		l.key(), t.slot(), l.version.ticks(), l.stamp(), dead, l.content(value), digest(whole))
}

func (i *image) fields(key *string) []any {
	return []any{key, &i.slot, &i.version, &i.stamp, &i.dead, &i.content, &i.whole}
}

// revision is one content that the application can write for a key.
type revision struct {
	// cells are the literals of the shared columns.
	cells []string
	image
}

// entity is one key and all that the application did to it. One goroutine holds it at a time.
type entity struct {
	n         int
	key       string
	revisions []revision
	// sent is the row written last.
	sent revision
	// believed are the rows that the application takes the key to have.
	believed []image
	// version is the highest that the key has had, even before a delete.
	version int64
	history []operation
}

type verb string

const (
	verbWrite  verb = "write"
	verbUpdate verb = "update"
	verbDelete verb = "delete"
)

// operation is a statement's effect on one key.
type operation struct {
	verb verb
	// row is what a write sent. An update has only its version.
	row         image
	sent, acked time.Time
	// doubts counts the attempts that ended in an error, and may have taken effect all the same.
	doubts int
	// failed is true if no attempt was acknowledged.
	failed bool
}

func (o operation) removes() bool { return o.verb == verbDelete || o.row.dead }

func (o operation) String() string {
	const clock = "15:04:05.000"
	text := fmt.Sprintf("%s-%s %s", o.sent.Format(clock), o.acked.Format(clock), o.verb)
	if o.verb != verbDelete {
		text += fmt.Sprintf(" version %d", o.row.version)
	}
	if o.row.dead {
		text += " as a tombstone"
	}
	if o.doubts > 0 {
		text += fmt.Sprintf(" after %d errors", o.doubts)
	}
	return text
}

// put adds a row as the engine would: of equal versions, the later wins. It leaves rows unchanged.
func (l *layout) put(rows []image, row image) []image {
	rows = slices.Clone(rows)
	i := slices.IndexFunc(rows, func(r image) bool { return r.slot == row.slot })
	switch {
	case l.plain || i < 0:
		return append(rows, row)
	case row.version >= rows[i].version:
		rows[i] = row
	}
	return rows
}

// visible lists the rows that a reader may be given: all of a plain table's, else the newest. There
// are several of those only where two slots tie, and then either is right.
func (l *layout) visible(rows []image) []image {
	return slices.DeleteFunc(slices.Clone(rows), func(r image) bool {
		return r.dead || !l.plain && slices.ContainsFunc(rows, func(o image) bool { return o.version > r.version })
	})
}

// apply is the whole model of an un-migrated table.
func (l *layout) apply(rows []image, o operation) []image {
	switch o.verb {
	case verbWrite:
		return l.put(rows, o.row)
	case verbUpdate:
		for _, row := range l.visible(rows) {
			row.version = o.row.version
			rows = l.put(rows, row)
		}
		return rows
	}
	return nil
}

// Window is a span of time on this machine's clock. The zero value holds nothing.
type Window struct{ From, To time.Time }

func (w Window) holds(o operation) bool { return !o.acked.Before(w.From) && o.sent.Before(w.To) }

// outcomes lists every state that a history may rightly end in. The first is the one in which each
// operation took effect once.
func (l *layout) outcomes(loaded []image, history []operation, discarded Window) [][]image {
	states := [][]image{loaded}
	for i, o := range history {
		// A delete must outlast a discard, unless the key was alive again by then: the parked table no longer shows it.
		optional := o.failed || discarded.holds(o) && (!o.removes() || slices.ContainsFunc(history[i+1:], discarded.holds))
		var next [][]image
		seen := map[string]bool{}
		add := func(rows []image) {
			if id := fmt.Sprint(rows); !seen[id] {
				seen[id], next = true, append(next, rows)
			}
		}
		for _, before := range states {
			after := l.apply(before, o)
			add(after)
			for n := 0; l.plain && n < o.doubts; n++ {
				after = l.apply(after, o)
				add(after)
			}
			if optional {
				add(before)
			}
			if o.row.dead && discarded.holds(o) && len(l.visible(after)) == 0 {
				add(nil) // a tombstone goes back as a delete
			}
		}
		states = next
	}
	return states
}

func (e *entity) story() string { return strings.Join(each(e.history, operation.String), "; ") }

// retire frees the rows of a key that will not be written again.
func (e *entity) retire() { e.revisions, e.sent = nil, revision{} }
