package rehearse

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
)

func TestSchemaIsConfined(t *testing.T) {
	db := sandboxtest.Database(t)
	format := func(sql string) string { return db.String("SELECT formatQuerySingleLine(" + sqltext.String(sql) + ")") }
	const dump = "CREATE TABLE prod.t UUID '5b1c0000-0000-4000-8000-000000000001' ON CLUSTER main (k UInt8, v UInt8) " +
		"ENGINE = ReplicatedReplacingMergeTree('/clickhouse/prod/t', '{replica}', v) ORDER BY k TTL now() TO VOLUME 'cold'"
	single, replicated := site{database: "s"}, site{database: "s", cluster: "{cluster}", keeperPath: "/k/s"}
	for _, c := range []struct {
		site      site
		sql, want string
	}{
		{single, dump, "CREATE TABLE s.t (k UInt8, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY k TTL now() TO VOLUME 'cold'"},
		{replicated, dump, "CREATE TABLE s.t ON CLUSTER '{cluster}' (k UInt8, v UInt8) " +
			"ENGINE = ReplicatedReplacingMergeTree('/k/s/74/{shard}', '{replica}', v) ORDER BY k TTL now() TO VOLUME 'cold'"},
		{replicated, "CREATE TABLE u AS prod.t ENGINE = MergeTree ORDER BY k",
			"CREATE TABLE s.u ON CLUSTER '{cluster}' AS s.t ENGINE = ReplicatedMergeTree('/k/s/75/{shard}', '{replica}') ORDER BY k"},
		{single, "CREATE MATERIALIZED VIEW prod.v TO other.sum AS SELECT n.x FROM (SELECT * FROM prod.t) ARRAY JOIN n.x JOIN prod.u USING k",
			"CREATE MATERIALIZED VIEW s.v TO s.sum AS SELECT n.x FROM (SELECT * FROM s.t) ARRAY JOIN n.x JOIN s.u USING k"},
	} {
		if got := format(must(c.site.confine(format(c.sql)))(t)); got != format(c.want) {
			t.Errorf("got  %s\nwant %s", got, format(c.want))
		}
	}
	for sql, want := range map[string]string{
		"DROP TABLE prod.t":         "only CREATE",
		"CREATE DATABASE prod":      "only tables",
		"CREATE TABLE u AS prod.t":  "needs an ENGINE",
		"CREATE TABLE u AS zeros()": "table function",
		"CREATE TABLE u (k UInt8) ENGINE = Buffer(prod, t, 1, 1, 1, 1, 1, 1, 1)": "engine \"Buffer\"",
	} {
		if _, err := single.confine(format(sql)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", sql, err, want)
		}
	}
}

func TestScratchTouchesNothingElse(t *testing.T) {
	prod := sandboxtest.Database(t)
	p := shipped(t, "events")
	p.Rehearsal.Schema.Text = strings.NewReplacer("TABLE ", "TABLE "+prod.Name+".", "FROM ", "FROM "+prod.Name+".").Replace(p.Rehearsal.Schema.Text)
	const everything = "SELECT database || '.' || name FROM system.tables WHERE database != 'system' UNION ALL SELECT name FROM system.databases"
	before := slices.Sorted(slices.Values(prod.Strings(everything)))
	ctx, cancel := context.WithCancel(t.Context())
	err := inScratch(ctx, p, []string{prod.DSN}, func(p *plan.Plan) error {
		_ = must(Create(ctx, p, []string{prod.DSN}, p.Database, Shape{Rows: 10}))(t).Close()
		cancel()
		return ctx.Err()
	})
	if after := slices.Sorted(slices.Values(prod.Strings(everything))); !errors.Is(err, context.Canceled) || !slices.Equal(before, after) {
		t.Errorf("error %v; before %v, after %v", err, before, after)
	}

	p.Stages[0].SQL = plan.Template{Text: "TRUNCATE TABLE `" + prod.Name + "`.events"}
	err = inScratch(t.Context(), p, []string{prod.DSN}, func(*plan.Plan) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "names the database") {
		t.Errorf("error %v", err)
	}
}

func TestBadInputIsExplained(t *testing.T) {
	rows := func(text string) func(*plan.Plan) {
		return func(p *plan.Plan) { p.Rehearsal.Rows = plan.Template{Name: "rows.sql", Text: text} }
	}
	for want, spoil := range map[string]func(*plan.Plan){
		"has no rehearsal.schema":         func(p *plan.Plan) { p.Rehearsal.Schema.Text = "" },
		`has no table "absent"`:           func(p *plan.Plan) { p.Tables.Successor = "absent" },
		"rows.sql: it must be one":        rows("SELECT 1"),
		"must select _n and _rev":         rows("SELECT _n FROM {{.Numbers}}"),
		`selects "typo"`:                  rows("SELECT _n, _rev, 1 AS typo FROM {{.Numbers}}"),
		"differ for every _n":             rows("SELECT _n, _rev, toDateTime(today()) AS at FROM {{.Numbers}}"),
		"TTL would remove rows":           rows("SELECT _n, _rev, toDateTime(_n) AS at FROM {{.Numbers}}"),
		"schema has SummingMergeTree() a": func(p *plan.Plan) { p.Tables.Live = "events_daily" },
	} {
		db, p := sandboxtest.Database(t), shipped(t, "events")
		spoil(p)
		if _, err := Create(t.Context(), p, []string{db.DSN}, db.Name, Shape{Rows: 10}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
	_, err := Create(t.Context(), shipped(t, "events"), []string{"clickhouse://me:hunter2@:bad port"}, "db", Shape{})
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("error %v", err)
	}
}
