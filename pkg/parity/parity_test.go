package parity_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	columns = `(k UInt64, j UInt64, s String DEFAULT '', n UInt64 MATERIALIZED length(s), at DateTime DEFAULT now(),
		INDEX by_j j TYPE bloom_filter(0.01) GRANULARITY 1) ENGINE = ReplacingMergeTree `
	live     = "CREATE TABLE t " + columns + "ORDER BY (k, j); INSERT INTO t (k, s) VALUES (1, 'abc'), (2, 'é');"
	alike    = live + "CREATE TABLE t2 AS t;"
	alter    = alike + "ALTER TABLE t2 "
	soaking  = alike + "EXCHANGE TABLES t AND t2; RENAME TABLE t2 TO bak;"
	wrapped  = soaking + "RENAME TABLE t TO t_local; CREATE TABLE t AS t_local ENGINE = Distributed(sandbox, currentDatabase(), t_local, k);"
	projects = alike + "ALTER TABLE t MODIFY SETTING deduplicate_merge_projection_mode = 'drop'; ALTER TABLE t ADD PROJECTION p (SELECT * ORDER BY j);"
)

// found runs `schema check` and gives "code:subject" for each finding, with a ? where it is harmless.
func found(t *testing.T, more, copySQL string, dbs ...sandboxtest.DB) (string, []parity.Finding) {
	t.Helper()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, err := plan.LoadFS(fstest.MapFS{"t.yaml": {Data: []byte(`version: 1
name: t
tables: {live: t, successor: t2, backup: bak}
stages: [{name: copy, uses: copy` + copySQL + `}, {name: verify, uses: verify}, {name: exchange, uses: exchange}]
` + more)}}, "t.yaml")
	ok(err)
	var dsns, lines []string
	for _, db := range dbs {
		dsns = append(dsns, db.DSN)
	}
	c, err := ch.Connect(t.Context(), dsns, "", sandbox.Cluster, ch.Options{})
	ok(err)
	defer c.Close()
	names := state.NamesOf(p.Tables)
	nodes, err := catalog.Read(t.Context(), c, names.All()...)
	ok(err)
	var layouts []state.Layout
	for _, node := range nodes {
		layouts = append(layouts, state.Observe(node, names, state.UUIDs{}, p.Signature))
	}
	findings, err := parity.Check(t.Context(), c, p, nodes, layouts)
	ok(err)
	for _, f := range findings {
		lines = append(lines, string(f.Code)+":"+f.Subject+map[bool]string{true: "?"}[f.Harmless])
	}
	return strings.Join(lines, " "), findings
}

func TestDrift(t *testing.T) {
	successor := func(clauses string) string { return live + "CREATE TABLE t2 " + columns + clauses }
	insert := func(list string) string {
		return `, sql: "INSERT INTO {{.New}} (` + list + `) SELECT {{.Values}} FROM {{.Old}}{{.Final}} WHERE {{.Where}}"`
	}
	for name, c := range map[string]struct{ sql, plan, copy, want string }{
		"none":             {sql: alike},
		"codec, comment":   {sql: alter + "MODIFY COLUMN s CODEC(ZSTD(3)), COMMENT COLUMN k 'key'"},
		"missing":          {sql: alter + "DROP COLUMN at", want: "column-missing:at"},
		"missing, derived": {sql: alter + "DROP COLUMN n", want: "column-missing:n"},
		"missing, pinned":  {sql: alter + "DROP COLUMN at", plan: "columns: {at: {old: DateTime, new: none, reason: r}}"},
		"added":            {sql: alter + "ADD COLUMN x Int8", want: "column-added:x?"},
		"type":             {sql: alter + "MODIFY COLUMN at DateTime64(3)", want: "column-type:at"},
		"type, explained":  {sql: alter + "MODIFY COLUMN at DateTime64(3) DEFAULT now64()", plan: "columns: {at: {new: DateTime64( 3 ), reason: r}}"},
		"old pin":          {sql: alter + "MODIFY COLUMN at DateTime64(3)", plan: "columns: {at: {old: Date, reason: r}}", want: "wrong-pin:at"},
		"new pin":          {sql: alter + "MODIFY COLUMN at DateTime64(3)", plan: "columns: {at: {new: DateTime64(6), reason: r}}", want: "wrong-pin:at"},
		"stale columns":    {sql: alike, plan: "columns: {at: {reason: r}, x: {reason: r}}", want: "stale-entry:at stale-entry:x"},
		"kind":             {sql: alter + "MODIFY COLUMN n UInt64 DEFAULT length(s)", want: "column-kind:n"},

		"respelled":          {sql: alter + "MODIFY COLUMN n UInt64 MATERIALIZED octet_length(s) + 0"},
		"respelled, no rows": {sql: alter + "MODIFY COLUMN n UInt64 MATERIALIZED length(s) + 0; TRUNCATE TABLE t", want: "expression:n?"},
		"other values":       {sql: alter + "MODIFY COLUMN n UInt64 MATERIALIZED lengthUTF8(s)", want: "expression:n"},
		"throws":             {sql: alter + "MODIFY COLUMN n UInt64 MATERIALIZED throwIf(k = 2)", want: "expression:n"},
		"other, explained":   {sql: alter + "MODIFY COLUMN n UInt64 MATERIALIZED lengthUTF8(s)", plan: "differences: [{in: expression n, reason: r}]"},
		"entry, same text":   {sql: alike, plan: "differences: [{in: expression n, reason: r}]"},
		"pinned, same text":  {sql: alike, plan: "differences: [{in: expression n, old: length(s), reason: r}]", want: "stale-entry:expression n"},
		"implicit default":   {sql: alter + "MODIFY COLUMN s REMOVE DEFAULT; TRUNCATE TABLE t"},
		"other default":      {sql: alter + "MODIFY COLUMN s String DEFAULT 'x'; TRUNCATE TABLE t", want: "expression:s"},
		"other clock":        {sql: alter + "MODIFY COLUMN at DateTime DEFAULT now('UTC')", want: "expression:at?"},

		"index":            {sql: alter + "DROP INDEX by_j", want: "index-missing:by_j"},
		"index, explained": {sql: alter + "DROP INDEX by_j", plan: "differences: [{in: index by_j, new: none, reason: r}]"},
		"index, renamed":   {sql: alter + "DROP INDEX by_j, ADD INDEX x j TYPE bloom_filter(0.01) GRANULARITY 1, ADD INDEX y k TYPE minmax"},
		"index, retuned":   {sql: alter + "DROP INDEX by_j, ADD INDEX x j TYPE bloom_filter GRANULARITY 4", want: "index-tuning:by_j?"},
		"index, retyped":   {sql: alter + "DROP INDEX by_j, ADD INDEX x j TYPE minmax", want: "index-missing:by_j"},
		"projection":       {sql: projects, want: "projection-missing:p"},

		"reordered":          {sql: successor("PARTITION BY k % 4 ORDER BY (j, k)")},
		"key, same rows":     {sql: successor("ORDER BY (k % 4, k, j)")},
		"coarser":            {sql: successor("ORDER BY k"), want: "dedup-key:sorting-key"},
		"finer":              {sql: successor("ORDER BY (k, j, s)"), want: "dedup-key:sorting-key"},
		"coarser, explained": {sql: successor("ORDER BY k"), plan: "differences: [{in: sorting-key, old: '(k, j)', new: k, reason: r}]"},
		"key pin":            {sql: successor("ORDER BY k"), plan: "differences: [{in: sorting-key, new: j, reason: r}]", want: "wrong-pin:sorting-key"},
		"stale key":          {sql: alike, plan: "differences: [{in: partition-key, reason: r}]", want: "stale-entry:partition-key"},
		"ttl":                {sql: alter + "MODIFY TTL at + INTERVAL 1 DAY", want: "ttl:ttl"},

		"copy list":        {sql: alike, copy: insert("k, j, `s`, at")},
		"copy list, stock": {sql: alike, copy: insert("{{.Columns}}")},
		"copy list, wrong": {sql: alike, copy: insert("k, j, s, n"), want: "copy-columns:n copy-columns:at"},

		"no successor":         {sql: alike + "DROP TABLE t", want: "table-missing:t"},
		"signature":            {sql: alike, plan: "signature: {column: at, old: Date, new: DateTime}", want: "table-missing:t"},
		"soak":                 {sql: soaking},
		"change in the soak":   {sql: soaking + "ALTER TABLE t ADD COLUMN x Int8", want: "column-added:x?"},
		"wrapped":              {sql: wrapped},
		"finalized":            {sql: wrapped + "DROP TABLE bak"},
		"shard only":           {sql: wrapped + "DROP TABLE bak; ALTER TABLE t_local ADD COLUMN x Int8", want: "wrapper-column:x"},
		"wrapper only":         {sql: wrapped + "ALTER TABLE t ADD COLUMN x Int8", want: "wrapper-column:x"},
		"wrapper's type":       {sql: wrapped + "ALTER TABLE t MODIFY COLUMN j UInt8", want: "wrapper-column:j"},
		"wrapper, misdirected": {sql: strings.Replace(wrapped, "t_local, k", "nowhere, k", 1), want: "wrapper-unreadable:t"},
	} {
		t.Run(name, func(t *testing.T) {
			db := sandboxtest.Database(t)
			db.Exec(sqltext.Statements(c.sql)...)
			if got, findings := found(t, c.plan, c.copy, db); got != c.want {
				t.Errorf("got %q, want %q: %v", got, c.want, findings)
			}
		})
	}
}

func TestNodesAreComparedWithEachOther(t *testing.T) {
	server := sandboxtest.Start(t, sandbox.Options{Shards: 2})
	a, b := sandboxtest.Named(t, server.Nodes[0], "db"), sandboxtest.Named(t, server.Nodes[1], "db")
	a.Exec(sqltext.Statements(wrapped)...)
	b.Exec(sqltext.Statements(wrapped)...)
	if got, _ := found(t, "", "", a, b); got != "" {
		t.Fatalf("equal nodes gave %s", got)
	}
	b.Exec("ALTER TABLE t_local ADD INDEX x k TYPE minmax")
	if got, findings := found(t, "", "", a, b); got != "node-drift:t_local" || len(findings[0].Nodes) != 1 {
		t.Errorf("got %v, want the index on one node", findings)
	}
	b.Exec("ALTER TABLE t_local DROP COLUMN at")
	if got, findings := found(t, "", "", a, b); !strings.Contains(got, "wrapper-unreadable:t") {
		t.Errorf("got %v, want the other node's wrapper to be unreadable", findings)
	}
}
