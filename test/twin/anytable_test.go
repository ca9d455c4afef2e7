package twin

import (
	stdcmp "cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/scaffold"
	"orchestrate/pkg/sqltext"
)

// column has a value for each row number n.
type column struct{ name, typ, value string }

const awkward = "['it''s', 'a`b', '?', '{a:b}', '$1', 'line\\nbreak', 'back\\\\slash', '\\0\\xFF\\xC3', '', ')', '--', 'é'][n % 12 + 1]"

var ordinary = []column{
	{"small", "Int8", "n % 200 - 100"}, {"huge", "UInt256", "bitShiftLeft(toUInt256(n), 200)"}, {"yes", "Bool", "n % 2"},
	{"real", "Float32", "[nan, inf, -0., n / 7][n % 4 + 1]"}, {"money", "Decimal(38, 10)", "n / 8"},
	{"day", "Date32", "toDate32('1960-01-01') + n"}, {"text", "String", awkward}, {"fixed", "FixedString(3)", "char(n % 256)"},
	{"uuid", "UUID", "reinterpretAsUUID(sipHash128(n))"}, {"v4", "IPv4", "toUInt32(n)"}, {"v6", "IPv6", "concat('::', hex(n))"},
	{"kind", "Enum8('it\\'s' = 1, '?' = 2)", "toInt8(n % 2 + 1)"}, {"low", "LowCardinality(Nullable(String))", "nullIf(toString(n % 3), '0')"},
	{"maybe", "Nullable(Decimal(9, 2))", "nullIf(n % 3, 0)"}, {"list", "Array(Nullable(Int32))", "[nullIf(n % 2, 0), 1]"},
	{"dict", "Map(String, Array(Float64))", "map('b', [nan], 'a', [n])"}, {"pair", "Tuple(a Nullable(String), b Date)", "(NULL, toDate(n))"},
	{"nest.a", "Array(UInt64)", "[n]"}, {"nest.b", "Array(String)", "['x']"}, {"doc", "JSON", `concat('{"a":', n, ',"b":{"c":[1,"x"]}}')`},
	{"either", "Variant(String, UInt64)", "n"}, {"place", "Point", "(n, 1)"}, {"total", "SimpleAggregateFunction(sum, UInt64)", "n"},
	{"a b`?{c:d}'", "UInt8", "1"}, {"select", "UInt8", "2"},
}

type anyTable struct {
	name    string
	columns []column
	// old and next follow the column list. KEY stands for the columns above.
	old, next string
	live      string
	// retyped gives some columns another type in the successor.
	retyped map[string]string
	// whole is set if no literal can cut the table into chunks.
	whole bool
}

const (
	keyedOld  = "ReplacingMergeTree(v) ORDER BY (KEY, n) SETTINGS allow_nullable_key = 1, index_granularity = 16"
	keyedNext = "ReplacingMergeTree(v) PARTITION BY n % 2 ORDER BY (KEY, n) SETTINGS allow_nullable_key = 1, index_granularity = 16"
)

// In each case the first key column is the one by which ranges are cut, if its type allows.
func TestAnyTableGoesThereAndBack(t *testing.T) {
	t.Parallel()
	for _, c := range []anyTable{
		{name: "every type, and names that need quoting", live: "my `table`?{a:b}'", columns: ordinary,
			old: "ReplacingMergeTree(v) ORDER BY n", next: "ReplacingMergeTree(v) PARTITION BY n % 2 ORDER BY n"},
		{name: "every type, without a key", whole: true, columns: ordinary, old: "MergeTree ORDER BY tuple()", next: "MergeTree PARTITION BY n % 2 ORDER BY tuple()"},
		{name: "times as keys", old: keyedOld, next: keyedNext, columns: []column{
			{"early", "DateTime64(3, 'Asia/Kolkata')", "fromUnixTimestamp64Milli(toInt64(intDiv(n, 4) - 40) * 250)"},
			{"repeated", "DateTime('Europe/Berlin')", "1729989000 + n % 2 * 3600"}, // both are 02:30 on the night that clocks go back
			{"fine", "DateTime64(9, 'America/New_York')", "fromUnixTimestamp64Nano(toInt64(1730611800000000001 + n % 2 * 3600000000000))"},
			{"day", "Date32", "toDate32('1969-12-31') + n % 2"},
		}},
		{name: "text as keys and partitions", old: keyedOld, next: strings.Replace(keyedNext, "n % 2", "text", 1), columns: []column{
			{"text", "String", awkward}, {"fixed", "FixedString(2)", "char(n % 256)"}, {"low", "LowCardinality(String)", awkward},
			{"kind", "Enum8('z\\'' = 1, 'a' = 2)", "toInt8(n % 2 + 1)"}, {"v6", "IPv6", "concat('::', hex(n))"}, {"yes", "Bool", "n % 2"},
		}},
		{name: "keys that change type, or sort unlike their text", old: keyedOld, next: keyedNext, columns: []column{
			{"kind", "Enum8('z' = 1, 'a' = 2)", "toInt8(n % 2 + 1)"}, {"uuid", "String", "reinterpretAsUUID(sipHash128(n))"}, {"number", "String", "n"},
		}, retyped: map[string]string{"uuid": "UUID", "number": "UInt16"}},
		{name: "keys that are no literals", whole: true, old: keyedOld, next: keyedNext, columns: []column{
			{"maybe", "Nullable(Int32)", "nullIf(n % 3, 0)"}, {"real", "Float64", "[inf, 0.1, n / 7][n % 3 + 1]"}, {"money", "Decimal(18, 4)", "n / 8"},
			{"huge", "Int128", "-n"}, {"list", "Array(UInt8)", "[n % 2]"},
		}},
		{name: "a partitioned source with a TTL", columns: []column{{"at", "DateTime('UTC')", "toDateTime(if(n % 10 = 0, 1000000000, 4000000000) + n % 3 * 3000000)"}},
			old:  "MergeTree PARTITION BY n % 2 ORDER BY at TTL at + INTERVAL 1 DAY",
			next: "MergeTree PARTITION BY toYYYYMM(at) ORDER BY (n, at) TTL at + INTERVAL 1 DAY"},
	} {
		t.Run(c.name, c.run)
	}
}

var todo = regexp.MustCompile(`(?m)reason: .*TODO.*$`)

// draft takes the plan that `init` prints, with a reason for whatever it leaves open.
func (e *estate) draft(live, successor string) {
	e.t.Helper()
	cluster, err := ch.Connect(e.t.Context(), []string{e.DSN}, e.Name, "", ch.Options{})
	e.wantFault(err, fault.None)
	defer cluster.Close()
	yaml, err := scaffold.Plan(e.t.Context(), cluster, live, successor)
	e.wantFault(err, fault.None)
	e.load(todo.ReplaceAllString(yaml, "reason: intended"))
}

func (c anyTable) run(t *testing.T) {
	t.Parallel()
	c.live = stdcmp.Or(c.live, "live")
	var names, definitions, retyped, values []string
	for _, column := range c.columns {
		names = append(names, sqltext.Ident(column.name))
		definitions = append(definitions, sqltext.Ident(column.name)+" "+column.typ)
		retyped = append(retyped, sqltext.Ident(column.name)+" "+stdcmp.Or(c.retyped[column.name], column.typ))
		values = append(values, fmt.Sprintf("CAST(%s, %s)", column.value, sqltext.String(column.typ)))
	}
	create := func(name, engine string, definitions []string) string {
		return fmt.Sprintf("CREATE TABLE %s (n UInt64, v UInt32, %s) ENGINE = %s",
			sqltext.Ident(name), strings.Join(definitions, ", "), strings.Replace(engine, "KEY", strings.Join(names, ", "), 1))
	}
	e := newEstate(t, sandboxtest.Database(t), "", create(c.live, c.old, definitions), create(c.live+"2", c.next, retyped), create("twin", c.old, definitions))
	both := []string{sqltext.Ident(c.live), "twin"}
	write := func(from, count, version int) {
		for _, table := range both {
			e.Exec(fmt.Sprintf("INSERT INTO %s SELECT number AS n, %d, %s FROM numbers(%d, %d)", table, version, strings.Join(values, ", "), from, count))
		}
	}
	round := func(n int) func() {
		return func() {
			for _, table := range both {
				e.Exec(fmt.Sprintf("DELETE FROM %s WHERE n BETWEEN %d AND %d", table, n, n+14))
			}
			write(n+12, 15, 2)
			write(n+1000, 12, 1)
		}
	}
	wantTwin := func() {
		t.Helper()
		read := func(table string) []string {
			if strings.HasPrefix(c.old, "Replacing") {
				table += " FINAL"
			}
			if strings.Contains(c.old, "TTL") {
				table += " WHERE at > now()"
			}
			return e.Strings("SELECT concat(n, ' ', hex(formatRowNoNewline('TSV', *))) AS row FROM " + table + " ORDER BY row")
		}
		twin := read("twin")
		if diff := cmp.Diff(twin, read(both[0])); diff != "" || len(twin) < 200 {
			t.Fatalf("%d rows (-twin +live):\n%.2000s", len(twin), diff)
		}
	}
	write(0, 300, 1)
	e.draft(c.live, c.live+"2")
	e.plan.Pace.ChunkRows, e.plan.Pace.BlockBytes = 100, 4096
	if !c.whole {
		e.at(func() {}, atCopy, atCopy, atCopy)
	}
	e.at(round(0), atCatchUp)
	e.at(round(130), atExchange)
	e.apply("")
	wantTwin()
	round(200)()
	e.plan.Pace.ChunkRows = 1000
	e.rollback(cutover.RollbackOptions{})
	wantTwin()
}
