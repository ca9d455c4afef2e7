package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// revisions is how many different contents each key has.
const revisions = 4

// layer is one pass of the load: a revision of every so-manieth key.
type layer struct{ rev, every int }

// generator computes any row from its number and revision. The load, the application and the oracle
// all draw on it, so no table has to be trusted to remember what was loaded.
type generator struct {
	*layout
	dice   dice
	layers []layer
	// query is the plan's rows, with numbersMark for its source, and given are its columns.
	query string
	given []string
}

const numbersMark = "_rehearsal_numbers"

func newGenerator(ctx context.Context, conn driver.Conn, l *layout, rows plan.Template, d dice) (*generator, error) {
	d.Numbers = numbersMark
	g := &generator{layout: l, dice: d, layers: []layer{{0, 1}, {1, 10}, {2, 50}}, query: "SELECT _n, _rev FROM " + numbersMark}
	if l.plain {
		g.layers = append(g.layers, layer{0, 7})
	}
	if rows.Text != "" {
		if err := g.adopt(ctx, conn, rows); err != nil {
			return nil, fault.Usage.Errorf("%s: %w", rows.Name, err)
		}
	}
	return g, nil
}

// adopt takes the plan's own rows.
func (g *generator) adopt(ctx context.Context, conn driver.Conn, rows plan.Template) error {
	parsed, err := template.New("rows").Parse(rows.Text)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := parsed.Execute(&text, g.dice); err != nil {
		return err
	}
	statements := sqltext.Statements(text.String())
	if len(statements) != 1 || !strings.Contains(statements[0], numbersMark) {
		return errors.New("it must be one statement: SELECT _n, _rev, ... FROM {{.Numbers}}")
	}
	g.query = statements[0]
	// One row, since an empty result over HTTP has no header.
	err = scan(ctx, conn, "SELECT * FROM "+g.source(layer{0, 1}.numbers(0, 1)), func(result driver.Rows) error {
		g.given = result.Columns()
		return nil
	})
	if err != nil {
		return err
	}
	if !slices.Contains(g.given, "_n") || !slices.Contains(g.given, "_rev") {
		return errors.New("it must select _n and _rev beside the values")
	}
	for _, name := range g.given {
		if c, ok := g.old.column(name); (!ok || !c.writable()) && name != "_n" && name != "_rev" {
			return fmt.Errorf("it selects %q, which is no writable column of the live table; move it to a WITH clause", name)
		}
	}
	return nil
}

func (l layer) numbers(from, to int) string {
	return fmt.Sprintf("(SELECT number AS _n, materialize(toUInt64(%d)) AS _rev FROM numbers_mt(%d, %d) WHERE _n %% %d = 0)",
		l.rev, from, to-from, l.every)
}

// everyRevision numbers all revisions of the given rows.
func everyRevision(rows []int) string {
	return fmt.Sprintf("(SELECT toUInt64(arrayJoin([%s])) AS _n, number AS _rev FROM numbers(%d))", commas(each(rows, strconv.Itoa)), revisions)
}

func (g *generator) source(numbers string) string {
	return "(" + strings.ReplaceAll(g.query, numbersMark, numbers) + "\n)"
}

// rows is a relation with _n, _rev and the old table's columns.
func (g *generator) rows(numbers string) string {
	return g.old.project(g.source(numbers), func(c column) string {
		if slices.Contains(g.given, c.Name) {
			return cast(quoted(c), c.Type)
		}
		return g.invent(g.dice, c)
	})
}

// outlives reports whether the table's TTL spares the oldest and the newest rows for as long as a
// rehearsal can last. A row that expired would pass for lost.
func (g *generator) outlives(ctx context.Context, conn driver.Conn) (bool, error) {
	const rehearsal = 30 * time.Minute
	expiries := g.old.expiries()
	if len(expiries) == 0 {
		return true, nil
	}
	var ok bool
	err := conn.QueryRow(ctx, fmt.Sprintf("SELECT toBool(min(least(%s)) > now() + %.0f) FROM %s",
		commas(each(expiries, func(e string) string { return "toDateTime64(" + e + ", 0)" })), rehearsal.Seconds(),
		g.rows(everyRevision([]int{0, 1, 2, g.dice.Rows})))).Scan(&ok)
	return ok, err
}

// distinctKeys refuses rows whose keys collide, which would let two writers race on one key.
func (g *generator) distinctKeys(ctx context.Context, conn driver.Conn) error {
	sample := min(g.dice.Rows, 20000) + 1000
	var keys, pairs uint64
	err := conn.QueryRow(ctx, fmt.Sprintf("SELECT uniqExact(%s), uniqExact(_n, %[1]s) FROM %s", g.key(),
		g.rows(fmt.Sprintf("(SELECT intDiv(number, 2) AS _n, number %% 2 AS _rev FROM numbers(%d))", 2*sample)))).Scan(&keys, &pairs)
	if err == nil && (keys != uint64(sample) || pairs != keys) {
		return fmt.Errorf("%d rows have %d values of (%s): in the plan's rehearsal.rows, let these columns depend on _n alone, and differ for every _n",
			sample, keys, commas(each(g.identity, quoted)))
	}
	return err
}

// literal is the text by which the application writes a column. It sends what the successor would
// store, sentinels included, since it cannot know which table a statement will meet.
func (g *generator) literal(c column) string {
	value := g.forward(c)
	if family, _ := bareType(c.Type); family == "FixedString" {
		value = "toString(" + value + ")" // without the padding, which the old table would keep
	}
	return asText([]string{value})
}

// entities builds the keys with the given row numbers.
func (g *generator) entities(ctx context.Context, conn driver.Conn, numbers []int) ([]*entity, error) {
	rows := g.rows(everyRevision(numbers))
	// What the old table holds once the application has written a row to it.
	written := g.old.project(rows, func(c column) string {
		if i := slices.IndexFunc(g.shared, func(s column) bool { return s.Name == c.Name }); i >= 0 {
			return cast(g.forward(g.shared[i]), c.Type)
		}
		return "defaultValueOfTypeName(" + sqltext.String(c.Type) + ")"
	})
	query := fmt.Sprintf("SELECT a.*, b._slot, b._content FROM (SELECT _n, _rev, [%s] AS _cells, %s FROM %s) AS a "+
		"JOIN (SELECT _n, _rev, %s AS _slot, %s AS _content FROM %s) AS b ON a._n = b._n AND a._rev = b._rev ORDER BY a._n, a._rev",
		commas(each(g.shared, g.literal)), g.imageColumns(g.old, g.forward, nil), rows, g.old.slot(), g.content(g.forward), written)
	var list []*entity
	var loaded [revisions]image
	err := scan(ctx, conn, query, func(result driver.Rows) error {
		var n, rev uint64
		var key string
		var r revision
		var found image
		if err := result.Scan(slices.Concat([]any{&n, &rev, &r.cells}, found.fields(&key), []any{&r.slot, &r.converted})...); err != nil {
			return err
		}
		if rev == 0 {
			list = append(list, &entity{n: int(n), key: key})
		}
		e := list[len(list)-1]
		r.content, loaded[rev] = found.content, found
		r.cells = each(r.cells, func(cell string) string { return cell[1 : len(cell)-1] })
		e.revisions = append(e.revisions, r)
		for _, layer := range g.layers {
			if rev == revisions-1 && e.n < g.dice.Rows && e.n%layer.every == 0 {
				e.believed = g.put(e.believed, loaded[layer.rev])
				e.version = max(e.version, loaded[layer.rev].version)
			}
		}
		return nil
	})
	return list, err
}

func scan(ctx context.Context, conn driver.Conn, query string, row func(driver.Rows) error) error {
	result, err := conn.Query(ctx, query)
	if err != nil {
		return err
	}
	defer result.Close()
	for result.Next() {
		if err := row(result); err != nil {
			return err
		}
	}
	return result.Err()
}
