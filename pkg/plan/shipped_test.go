package plan_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"text/template"

	"orchestrate"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func shipped(t *testing.T, file string) *plan.Plan {
	t.Helper()
	p, err := plan.LoadFS(orchestrate.Files, file)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// withTables creates a plan's example tables.
func withTables(t *testing.T, p *plan.Plan) sandboxtest.DB {
	db := sandboxtest.Database(t)
	db.Exec(sqltext.Statements(p.Rehearsal.Schema.Text)...)
	return db
}

func TestShippedPlansFitTheirTables(t *testing.T) {
	names, _ := fs.Glob(orchestrate.Files, "plans/*.yaml")
	equal(t, names, []string{"plans/events.yaml", "plans/spans.yaml", "plans/traces.yaml"})
	for _, file := range names {
		p := shipped(t, file)
		db := withTables(t, p)
		for name, c := range p.Columns {
			for table, pin := range map[string]string{p.Tables.Live: c.Old, p.Tables.Successor: c.New} {
				equal(t, db.String(fmt.Sprintf("SELECT ifNull(anyOrNull(type), 'none') FROM system.columns WHERE database = '%s' AND table = '%s' AND name = '%s'", db.Name, table, name)), pin)
				if c.Forward != "" { // The mirror analyses a conversion on whichever table is live.
					db.Exec(fmt.Sprintf("SELECT %s, %s FROM %s", c.Forward, c.Back, table))
				}
			}
		}
	}
}

func TestShippedConversions(t *testing.T) {
	p, db := shipped(t, "plans/spans.yaml"), sandboxtest.Database(t)
	id := "'" + strings.Repeat("a", 36) + "'"
	for _, c := range []struct {
		column, old, new string
		// returns is whether new goes back to old.
		returns bool
	}{
		{"end_time", "NULL", "'1970-01-01 00:00:00'", true},
		{"end_time", "'2025-01-02 03:04:05.123456'", "'2025-01-02 03:04:05.123456'", true},
		{"end_time", "'2025-01-02 03:04:05.123456999'", "'2025-01-02 03:04:05.123456'", false},
		{"end_time", "'1970-01-01 00:00:00'", "'1970-01-01 00:00:00'", false},
		{"ttft", "NULL", "nan", true},
		{"ttft", "0", "0", true},
		{"parent_span_id", "''", "''", true},
		{"parent_span_id", id, id, true},
		{"parent_span_id", "repeat('*', 40)", "''", false},
		{"parent_span_id", `rightPad('short', 36, '\0')`, "'short'", true},
	} {
		column := p.Columns[c.column]
		same := func(expr, in, inType, out, outType string) bool {
			inType, outType = sqltext.String(inType), sqltext.String(outType)
			return db.String(fmt.Sprintf("SELECT toString(tuple(CAST(%s, %s))) = toString(tuple(CAST(%s, %[2]s))) FROM (SELECT CAST(%[4]s, %s) AS %s)",
				expr, outType, out, in, inType, c.column)) == "1"
		}
		if !same(column.Forward, c.old, column.Old, c.new, column.New) || same(column.Back, c.new, column.New, c.old, column.Old) != c.returns {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestShippedChecks(t *testing.T) {
	p := shipped(t, "plans/traces.yaml")
	db := withTables(t, p)
	run := func(name string) string {
		var query strings.Builder
		for _, c := range p.Stages[0].Requires {
			if c.Name != name {
				continue
			}
			funcs := template.FuncMap{"str": sqltext.String, "everywhere": strings.Clone}
			data := map[string]string{"Old": "ids", "Bridge": p.Changes.Deleted.Table, "LiveName": p.Tables.Live}
			if err := template.Must(template.New(name).Funcs(funcs).Parse(c.SQL.Text)).Execute(&query, data); err != nil {
				t.Fatal(err)
			}
		}
		return db.String("SELECT toString(tuple(*)) FROM (\n" + query.String() + ")")
	}
	db.Exec("CREATE TABLE ids (id FixedString(36)) ENGINE = Memory",
		"INSERT INTO ids VALUES ('no uuid'), ('f47ac10b-58cc-4372-a567-0e02b2c3d479'), ('01900000-0000-7000-8000-000000000000')",
		"INSERT INTO deletion_events_local (source_table, project_id) VALUES ('traces', 'p'), ('spans', '')")
	equal(t, run("bridge-has-projects")+run("far-future-ids"), "(0)(0,0,NULL,NULL)")

	db.Exec("INSERT INTO deletion_events_local (source_table) VALUES ('traces')",
		// A Sunday, and the Monday and Tuesday after it.
		`INSERT INTO ids SELECT concat(left(h, 8), '-', right(h, 4), '-7000-8000-000000000000')
		 FROM (SELECT hex(toUnixTimestamp64Milli(toDateTime64('2201-01-04', 3, 'UTC') + INTERVAL number DAY)) AS h FROM numbers(3))`)
	equal(t, run("bridge-has-projects")+run("far-future-ids"), "(1)(3,2,'2201-01-04 00:00:00.000','2201-01-06 00:00:00.000')")
}
