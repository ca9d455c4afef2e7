package rehearse

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"orchestrate/pkg/sqltext"
)

// A view may aggregate or filter in any way, so its target cannot be judged in general. The witness
// is one more view on the live table, which keeps the key of each row that views are shown.
const (
	witnessRows = "rehearsal_witness"
	witnessView = "rehearsal_witness_view"
)

func (e *Estate) witnessSchema() string {
	return fmt.Sprintf("CREATE TABLE %s (_key String) ENGINE = MergeTree ORDER BY _key; "+
		"CREATE MATERIALIZED VIEW %s TO %[1]s AS SELECT %[3]s AS _key FROM %s", witnessRows, witnessView, e.key(), e.live())
}

// judgeViews demands that the witness saw each of the application's rows once and no other row, and
// that the schema's views still hang on the same table as the witness.
func (e *Estate) judgeViews(ctx context.Context, discarded Window, f *Finding) error {
	if len(e.old.views) == 0 {
		return nil
	}
	var attached []string
	err := e.conn.QueryRow(ctx, "SELECT arrayFlatten(groupArray(dependencies_table)) FROM system.tables "+
		"WHERE database = currentDatabase() AND has(dependencies_table, "+sqltext.String(witnessView)+")").Scan(&attached)
	if err != nil {
		return err
	}
	for _, view := range e.old.views {
		if !slices.Contains(attached, view) {
			f.add(view, "the view no longer reads from the live table")
		}
	}
	pending := maps.Clone(e.record)
	judge := func(key string, seen int) {
		least, most, story := 0, 0, ""
		if touched, ok := pending[key]; ok {
			least, most = touched.rowsSent(discarded)
			story = touched.story()
		}
		delete(pending, key)
		if seen < least || seen > most {
			f.add(key, fmt.Sprintf("views saw %d rows of %d; history: [%s]", seen, least, story))
		}
	}
	err = scan(ctx, e.conn, "SELECT _key, count() FROM "+witnessRows+" GROUP BY _key", func(result driver.Rows) error {
		var key string
		var seen uint64
		err := result.Scan(&key, &seen)
		judge(key, int(seen))
		return err
	})
	for key := range pending {
		judge(key, 0)
	}
	return err
}

// rowsSent bounds the number of rows that the key's history inserted.
func (e *entity) rowsSent(discarded Window) (least, most int) {
	for _, o := range e.history {
		if o.verb == verbDelete {
			continue
		}
		most += 1 + o.doubts
		// After a discard, an update may find no row to copy.
		if !o.failed && (o.verb == verbWrite || discarded == Window{}) {
			least++
		}
	}
	return least, most
}
