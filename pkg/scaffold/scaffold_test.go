package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"orchestrate"
	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, statements ...string) (sandboxtest.DB, *ch.Cluster) {
	db := sandboxtest.Database(t)
	db.Exec(statements...)
	c, err := ch.Connect(t.Context(), []string{db.DSN}, "", "", ch.Options{})
	check(t, err)
	t.Cleanup(c.Close)
	return db, c
}

func load(text string) (*plan.Plan, error) {
	return plan.LoadFS(fstest.MapFS{"plan.yaml": {Data: []byte(text)}}, "plan.yaml")
}

var todo = regexp.MustCompile(`(reason: "?)TODO`)

// decided drafts a plan and accepts each of its proposals. The result must load and pass `schema check`,
// and the draft itself must load only if it leaves nothing open.
func decided(t *testing.T, c *ch.Cluster, source, successor string) (p *plan.Plan, open []string) {
	t.Helper()
	text, err := Plan(t.Context(), c, source, successor)
	check(t, err)
	if p, err = load(todo.ReplaceAllString(text, "${1}Decided")); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	for name, entry := range p.Columns {
		if strings.HasPrefix(entry.Reason, "Decided") {
			open = append(open, name)
		}
	}
	for _, d := range p.Differences {
		if strings.HasPrefix(d.Reason, "Decided") {
			open = append(open, d.In)
		}
	}
	if _, err := load(text); (err != nil) != (len(open) > 0) {
		t.Errorf("with %q open, loading gives %v", open, err)
	}
	nodes, err := catalog.Read(t.Context(), c, source, successor)
	check(t, err)
	seen := state.Observe(nodes[0], state.NamesOf(p.Tables), state.UUIDs{}, p.Signature)
	findings, err := parity.Check(t.Context(), c, p, nodes, []state.Layout{seen})
	if err != nil || len(findings) > 0 || seen.State() != state.Original {
		t.Errorf("%s, %v, %v\n%s", seen.State(), findings, err, text)
	}
	wrap, _ := p.Stage(plan.Wrap)
	check(t, c.First().Exec(t.Context(), fmt.Sprintf("CREATE TABLE wrapper AS %s ENGINE = Distributed(%s, %s)", c.Table(successor),
		sqltext.Strings([]string{p.Cluster, p.Database, successor}), wrap.With.ShardingKey)))
	slices.Sort(open)
	return p, open
}

func TestWhatIsPickedAndWhatIsLeftOpen(t *testing.T) {
	const (
		plain     = " ENGINE = MergeTree ORDER BY k"
		replacing = "(k UInt64, j UInt64, v DateTime) ENGINE = ReplacingMergeTree(v) "
	)
	for name, c := range map[string]struct{ old, next, signature, written, open string }{
		"codec only":   {"(k UInt64, s String)" + plain, "(k UInt64, s String CODEC(ZSTD))" + plain, "", "", ""},
		"no key":       {"(k UInt64) ENGINE = MergeTree ORDER BY ()", "(k UInt64)" + plain, "sorting", "", ""},
		"reordered":    {replacing + "ORDER BY (k, j)", replacing + "ORDER BY (j, k)", "sorting", "v", ""},
		"partitioned":  {replacing + "ORDER BY k", replacing + "PARTITION BY k % 4 ORDER BY k", "partition", "v", ""},
		"nullable key": {"(k Nullable(UInt8)) ENGINE = ReplacingMergeTree ORDER BY k SETTINGS allow_nullable_key = 1", "AS old", "", "", ""},
		"clocks": {"(k UInt64, a DateTime DEFAULT now(), b DateTime64(3) DEFAULT now64(), c DateTime DEFAULT now() + 60)" + plain,
			"(k UInt64, a DateTime DEFAULT now(), b DateTime64(3) DEFAULT now64(3), c DateTime DEFAULT now() + 60)" + plain, "", "a b", ""},
		"widened": {"(k UInt64, n Int32 DEFAULT 1, s String, f Float32, m Map(String, Int32))" + plain,
			"(k UInt64, n Int64, s LowCardinality(String), f Nullable(Float64), m Map(String, Int64), extra UInt8, INDEX i n TYPE minmax)" + plain, "n", "", ""},
		"dropped": {"(k UInt64, s String)" + plain, "(k UInt64)" + plain, "", "", "s"},
		"derived": {"(k UInt64, a UInt64, b UInt64 MATERIALIZED k)" + plain, "(k UInt64, a UInt64 MATERIALIZED k, b UInt64 MATERIALIZED k + 1)" + plain, "", "", "a,expression b"},
		"coarser": {replacing + "ORDER BY (k, j)", replacing + "ORDER BY k", "sorting", "v", "sorting-key"},
		"finer":   {replacing + "ORDER BY k", replacing + "ORDER BY (k, j)", "sorting", "v", "sorting-key"},
		"split":   {replacing + "ORDER BY k", replacing + "PARTITION BY toYYYYMM(v) ORDER BY k", "partition", "v", "split-versions"},
		"ttl":     {replacing + "ORDER BY k", replacing + "ORDER BY k TTL v + INTERVAL 1 YEAR", "", "v", "ttl"},
		"indexes": {"(k UInt64, INDEX i k TYPE minmax, INDEX j k TYPE set(1), PROJECTION p (SELECT count()))" + plain,
			"(k UInt64, INDEX j k TYPE set(9))" + plain, "", "", "index i,index j,projection p"},
	} {
		t.Run(name, func(t *testing.T) {
			_, cluster := connect(t, "CREATE TABLE old "+c.old, "CREATE TABLE next "+c.next)
			p, open := decided(t, cluster, "old", "next")
			var signature string
			if p.Signature != nil {
				signature = p.Signature.Column + p.Signature.Key
			}
			got := []string{signature, strings.Join(p.Changes.Written, " "), strings.Join(open, ",")}
			if diff := cmp.Diff([]string{c.signature, c.written, c.open}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestIndexesAndProjectionsArePinned(t *testing.T) {
	const plain = ") ENGINE = MergeTree ORDER BY k"
	_, cluster := connect(t, "CREATE TABLE old (k UInt64, INDEX j k TYPE set(1), PROJECTION p (SELECT k, count() GROUP BY k)"+plain,
		"CREATE TABLE next (k UInt64, INDEX j k TYPE set(9)"+plain)
	p, _ := decided(t, cluster, "old", "next")
	var got []string
	for _, d := range p.Differences {
		got = append(got, d.In, d.Old, d.New)
	}
	want := []string{"index j", "k TYPE set(1) GRANULARITY 1", "k TYPE set(9) GRANULARITY 1", "projection p", "(SELECT k, count() GROUP BY k)", "none"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestExampleTables(t *testing.T) {
	for name, c := range map[string]struct{ successor, open string }{
		"events": {"events_v2", ""},
		"traces": {"traces_local_v2", "created_at,duration,end_time,expression duration,start_time,ttft"},
		"spans":  {"spans_local_v2", "created_at,duration,end_time,expression duration,parent_span_id,sorting-key,start_time,ttft"},
	} {
		t.Run(name, func(t *testing.T) {
			schema, err := orchestrate.Files.ReadFile("examples/" + name + "/schema.sql")
			check(t, err)
			_, cluster := connect(t, sqltext.Statements(string(schema))...)
			p, open := decided(t, cluster, name, c.successor)
			var stages []string
			for _, s := range p.Stages {
				stages = append(stages, fmt.Sprint(s.Name, s.Confirm))
			}
			got := []string{strings.Join(open, ","), p.Cluster, fmt.Sprint(stages, p.Finalize.Confirm)}
			want := []string{c.open, "{cluster}", "[backfill[backup-taken] catch-up[] verify[] exchange[] wrap[maintenance]] [soak-complete]"}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestProposedConversionsRunOnBothTables(t *testing.T) {
	cases := []struct {
		old, next, value, want string
		lossy                  bool
	}{
		{"Nullable(String)", "LowCardinality(String)", "NULL", "", true},
		{"Nullable(Int32)", "Int64", "NULL", "0", true},
		{"Nullable(String)", "UUID", "NULL", "00000000-0000-0000-0000-000000000000", true},
		{"Nullable(Enum8('a' = 1))", "Enum8('a' = 1)", "NULL", "a", true},
		{"Nullable(DateTime64(9, 'UTC'))", "DateTime64(6, 'UTC')", "NULL", "1970-01-01 00:00:00.000000", true},
		{"DateTime64(6, 'UTC')", "DateTime('UTC')", "'2020-01-01 00:00:00.5'", "2020-01-01 00:00:00", true},
		{"Decimal(9, 4)", "Decimal(9, 1)", "1.25", "1.2", true},
		{"Int64", "Int32", "7", "7", false},
		{"Map(String, Int64)", "Map(String, Int8)", "map('a', 1)", "{'a':1}", false},
	}
	var old, next, values string
	for i, c := range cases {
		old, next, values = old+fmt.Sprintf(", c%d %s", i, c.old), next+fmt.Sprintf(", c%d %s", i, c.next), values+", "+c.value
	}
	db, cluster := connect(t, "CREATE TABLE old (k UInt8"+old+") ENGINE = MergeTree ORDER BY k",
		"CREATE TABLE next (k UInt8"+next+") ENGINE = MergeTree ORDER BY k", "INSERT INTO old VALUES (1"+values+")")
	p, open := decided(t, cluster, "old", "next")
	forward := []string{"k"}
	for i := range cases {
		forward = append(forward, p.Columns[fmt.Sprint("c", i)].Forward)
	}
	db.Exec("INSERT INTO next SELECT " + strings.Join(forward, ", ") + " FROM old")
	for i, c := range cases {
		name := fmt.Sprint("c", i)
		entry := p.Columns[name]
		stored, again := db.String("SELECT "+name+" FROM next"), db.String("SELECT "+entry.Forward+" FROM next")
		back := db.String("SELECT " + entry.Back + " FROM next")
		db.Exec("SELECT " + entry.Back + " FROM old")
		if stored != c.want || again != c.want || entry.Lossy != c.lossy || !slices.Contains(open, name) || (back == "NULL") != (c.value == "NULL") {
			t.Errorf("%s to %s: stored %q, again %q, back %q, %+v", c.old, c.next, stored, again, back, entry)
		}
	}
}

func TestOnlyLosslessChangesWiden(t *testing.T) {
	for pair, want := range map[string]bool{
		"UInt32 > Int64": true, "UInt32 > Int32": false, "Int8 > UInt64": false, "Int32 > Float64": true, "Int64 > Float64": false,
		"Float32 > Int64": false, "Int16 > Float32": true, "Int32 > Float32": false, "Date > Date32": true, "Date32 > Date": false,
		"DateTime('UTC') > DateTime64(9, 'UTC')": true, "DateTime64(3) > DateTime64(6)": true, "DateTime64(3) > DateTime64(9)": false,
		"DateTime('UTC') > DateTime64(3, 'Asia/Tokyo')": false, "Decimal(9, 2) > Decimal(18, 4)": true, "Decimal(9, 2) > Decimal(9, 4)": false,
		"Enum8('a' = 1) > Enum16('a' = 1, 'b' = 2)": true, "Enum8('a' = 1) > Enum8('b' = 1)": false, "String > FixedString(4)": false,
		"LowCardinality(Nullable(String)) > String": false, "Array(Nullable(Int8)) > Array(Int64)": false,
		"Tuple(a Int8, b String) > Tuple(a Int16, b String)": true, "Tuple(a Int8) > Tuple(b Int8)": false,
	} {
		if from, to, _ := strings.Cut(pair, " > "); widens(parseType(from), parseType(to)) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const source, successor = "my: table #1\nversion: 2", "it's `new`"
	names := []string{"null", "no", "1e3", "<<", "a: b", "*x", "{y}", "q'\"`\\", "line\nbreak", "\x1b[31m", " größe ", "TODO"}
	old, next := "(`a, b` DateTime DEFAULT now()", "(`a, b` DateTime DEFAULT now()"
	for _, name := range names {
		old, next = old+", "+sqltext.Ident(name)+" Nullable(Int32)", next+", "+sqltext.Ident(name)+" Int32"
	}
	const engine = ") ENGINE = ReplacingMergeTree ORDER BY `a, b`"
	db, cluster := connect(t, "CREATE TABLE "+sqltext.Ident(source)+old+engine, "CREATE TABLE "+sqltext.Ident(successor)+next+engine)
	p, open := decided(t, cluster, source, successor)
	slices.Sort(names)
	if diff := cmp.Diff(append(names, source, successor, "a, b"), slices.Concat(open, []string{p.Tables.Live, p.Tables.Successor}, p.Changes.Written)); diff != "" {
		t.Error(diff)
	}
	for _, entry := range p.Columns {
		db.Exec("SELECT " + entry.Forward + ", " + entry.Back + " FROM " + sqltext.Ident(source))
	}
}

func TestBytesThatYAMLCannotHold(t *testing.T) {
	const plain = ") ENGINE = MergeTree ORDER BY k"
	_, cluster := connect(t, `CREATE TABLE old (k UInt8, e Enum8('\xE9' = 1)`+plain, `CREATE TABLE next (k UInt8, e Enum16('\xE9' = 1)`+plain,
		"CREATE TABLE named (k UInt8, `caf\\xE9` UInt8"+plain)
	if p, _ := decided(t, cluster, "old", "next"); p.Columns["e"].New != `Enum16('\xE9' = 1)` {
		t.Errorf("%+v", p.Columns)
	}
	if _, err := Plan(t.Context(), cluster, "old", "named"); fault.Of(err) != fault.Refused || !strings.Contains(err.Error(), `"caf\xe9" is not UTF-8`) {
		t.Error(err)
	}
}

func TestWithoutAClusterThereIsNoWrap(t *testing.T) {
	var text strings.Builder
	check(t, layout.Execute(&text, draft{Version: plan.Version, Database: "d", Candidates: "x, y", Tables: plan.Tables{Live: "a", Successor: "b"}}))
	p, err := load(text.String())
	check(t, err)
	if _, wraps := p.Stage(plan.Wrap); wraps || p.Cluster != "" || !strings.Contains(text.String(), "x, y") {
		t.Error(text.String())
	}
}

func TestRefusals(t *testing.T) {
	const columns = " (k UInt8, n UInt8, t DateTime) ENGINE = "
	_, cluster := connect(t, "CREATE TABLE plain"+columns+"MergeTree ORDER BY k", "CREATE TABLE sums"+columns+"SummingMergeTree ORDER BY k",
		"CREATE TABLE rollup"+columns+"MergeTree ORDER BY k TTL t + 1 GROUP BY k SET n = max(n)", "CREATE VIEW v AS SELECT 1")
	for successor, c := range map[string]struct {
		kind fault.Kind
		want string
	}{
		"sums": {fault.Refused, "SummingMergeTree"}, "rollup": {fault.Refused, "TTL with GROUP BY"}, "v": {fault.Refused, "engine View"},
		"missing": {fault.Refused, "does not exist"}, "plain": {fault.Usage, "both"},
	} {
		if _, err := Plan(t.Context(), cluster, "plain", successor); fault.Of(err) != c.kind || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", successor, err)
		}
	}
}
