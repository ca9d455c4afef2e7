package plan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"orchestrate/pkg/plan"
)

// Each plan has one fault, and must get exactly one line, which begins as given.
func TestEachFaultHasItsPlaceAndCause(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(minimal, from, to, 1) }
	check := func(text string) string { return minimal + "finalize: {requires: [" + text + "]}" }
	const verify, swap = "  - {name: verify, uses: verify}\n", "  - {name: swap, uses: exchange}\n"
	for _, c := range []struct{ text, want string }{
		{"", "1:1: the file holds nothing"},
		{"- a", "1:1: the file holds a list"},
		{"a\x00:\x00", ` cannot read the plan "p.yaml": it holds NUL bytes`},
		{minimal + "# é caf\xe9 x", "8:8: this character is not printable UTF-8"},
		{minimal + "# \x1b[31m", "8:3: this character is not printable UTF-8"},
		{minimal + "accept: *gone", "8:9: this alias has no anchor"},
		{minimal + "pace: {memory: '1,5 GiB'}", `8:16: memory cannot be "1,5 GiB"`},
		{minimal + "pace:\n\tworkers: 1", "9:1: the line is indented with a tab"},
		{minimal + "pace:\n  workers: 1\n\tpause: 1s", "10:1: the line is indented with a tab"},
		{minimal + "cluster: a: b", "8:11: invalid YAML"},
		{minimal + "cluster: 'c\ndatabase: d\n", "8:10: invalid YAML"},
		{minimal + "accept: [g\ndatabase: d\n", "8:9: invalid YAML"},
		{minimal + "pace:\n  workers: 1\n pause: 1s", "10:2: invalid YAML"},
		{minimal + "cluster: 'c'# ours", "8:13: this comment touches the value before it; put a space"},
		{edit("name: t", "name:\u00a0t"), "2:6: invalid YAML at a no-break space"},
		{edit("version: 1", "version:\u00a01"), "1:9: invalid YAML at a no-break space"},
		{minimal + "---\nname: b", "8:1: a second YAML document"},
		{minimal + "name: u", `8:1: "name" is already set on line 2`},
		{minimal + "cluster: !env X", `8:10: the YAML tag "!env"`},
		{minimal + "pace: {<<: 3}", "8:12: << cannot merge a single value"},
		{edit("version: 1", "version: 2\nfuture: true"), "1:10: the plan has format 2, and this build reads format 1; upgrade"},
		{edit("version: 1", "version: 0"), "1:10: there is no plan format 0"},
		{edit("version: 1\n", ""), `1:1: the plan has no "version"`},
		{minimal + "extends: gone.yaml", `8:10: cannot read the plan "gone.yaml"`},
		{edit("successor", "succssor"), `3:19: unknown field "succssor" in tables; did you mean "successor"?`},
		{minimal + "Database: d", `8:1: unknown field "Database" in the plan; did you mean "database"?`},
		{minimal + `"\e[2J": 1`, `8:1: unknown field "\x1b[2J"`},
		{edit("uses: copy", "uses: copy, with: {slice: at}"), `5:37: unknown field "slice" in with; remove it: the copy is cut`},
		{minimal + "cluster: {cluster}", "8:1: cluster must be a single value, not a map; put the value in quotes"},
		{minimal + "accept: outcome-accepted", "8:9: accept must be a list"},
		{minimal + "pace: {workers: 2.5}", `8:17: workers cannot be "2.5"`},
		{minimal + "pace: {workers: 0}", "8:17: workers must be from 1"},
		{minimal + "pace: {chunk_rows: -1}", `8:20: chunk_rows cannot be "-1"`},
		{minimal + "pace: {chunk_rows: 0}", "8:20: chunk_rows must be above 0"},
		{minimal + "pace: {memory: lots}", `8:16: memory cannot be "lots"`},
		{minimal + "pace: {memory: 4}", "8:16: memory must be at least 1.0 MiB"},
		{minimal + "pace: {lag: {wait: NaN}}", `8:20: wait cannot be "NaN"`},
		{minimal + "pace: {parts: {wait: 3000}}", `8:8: "parts" would abort at 2000 before it waits at 3000`},
		{minimal + "pace: {disk: {abort: 101}}", "8:8: disk is a percentage"},
		{minimal + "pace: {signals: [{name: s, sql: SELECT 1}]}", `8:18: signal "s" has no limit`},
		{minimal + "finalize: {soak: 14d}", `8:18: soak cannot be "14d"; write a duration`},
		{minimal + "columns: {a: {lossy: true}}", `8:11: "a" in columns has no "reason"`},
		{minimal + "columns: {a: {reason: ' '}}", "8:23: reason is empty"},
		{minimal + "columns: {a: {reason: r, lossy: maybe}}", `8:33: lossy cannot be "maybe"`},
		{minimal + "columns: {a: {reason: r, back: null}}", "8:26: back is null"},
		{minimal + "columns: {a: {reason: TODO why}}", "8:23: reason is still open"},
		{minimal + "columns: {a: {reason: r, forward: TODO}}", "8:35: forward is still open"},
		{minimal + "differences: [{in: ttl, reason: TODO}]", "8:33: reason is still open"},
		{minimal + "differences: [{in: sorting_key, reason: r}]", `8:15: tables cannot differ in "sorting_key"; did you mean "sorting-key"?`},
		{minimal + "differences: [{in: index, reason: r}]", "8:15: the difference does not say which index"},
		{minimal + "signature: {old: a, new: b}", "8:1: signature needs either column or key"},
		{minimal + "signature: {key: sorting, old: 'a,b', new: 'a, b'}", "8:1: signature has the same"},
		{edit("t2", "t"), `3:30: tables.live and tables.successor are both "t"`},
		{edit("t2", "t_local"), `3:1: tables.successor and tables.local are both "t_local"`},
		{minimal + "accept: []", "8:1: this list cannot be empty"},
		{minimal + "rollback: {A: {confirm: []}}", "8:16: this list cannot be empty"},
		{minimal + "rollback: {B: {confirm: [discard-cpy]}}", `8:26: gate "discard-cpy" is not declared; add it under gates, or: did you mean "discard-copy"?`},
		{minimal + "gates: {'a,b': {ask: x}}", `8:9: "a,b" cannot name a gate`},
		{check("schema-party"), `8:23: check "schema-party" has no sql and is not built in; did you mean "schema-parity"?`},
		{check("bridge: 2"), `8:31: check "bridge" takes no parameter`},
		{check("free-disk: 0"), "8:23: the factor of free-disk must be above 0"},
		{check("{name: bridge, sql: SELECT 1, expect: 1}"), `8:23: the built-in check "bridge" cannot be changed`},
		{check("{name: c, sql: SELECT 1}"), `8:23: check "c" needs either expect or`},
		{check("{name: c, sql: copy.sql.tmpl, expect: 1}"), `8:38: cannot read the template "copy.sql.tmpl"`},
		{check("{name: c, sql: 'SELECT {{.Live', expect: 1}"), "8:38: sql does not parse"},
		{check("{name: c, sql: '-- later', expect: 1}"), "8:38: sql holds no SQL"},
		{edit(verify, ""), `6:5: stage "swap" has no verify stage directly before it`},
		{edit(swap, "  - {name: s, uses: sql, sql: SELECT 1}\n"+swap), `8:5: stage "swap" has no verify stage directly before it`},
		{edit(swap, ""), "4:1: the plan has no exchange stage"},
		{edit("uses: copy", "uses: catch-up"), "4:1: the plan has no copy stage"},
		{edit("uses: verify", "uses: verfy"), `6:26: unknown kind of stage "verfy"; did you mean "verify"?`},
		{edit("name: swap", "name: copy"), `7:5: two stages are named "copy"`},
		{minimal + "  - {name: c, uses: copy}", `8:5: stage "c" is a second copy stage`},
		{minimal + "  - {name: c, uses: catch-up}", `8:5: stage "c" comes after the exchange stage`},
		{minimal + "  - {name: s, uses: sql}", `8:5: stage "s" has nothing to run`},
		{minimal + "  - {name: w, uses: wrap}\ncluster: c", `8:5: stage "w" has no sharding key`},
		{minimal + "  - {name: w, uses: wrap, with: {sharding_key: k}}", `8:5: stage "w" has no cluster`},
		{edit("uses: copy", "uses: copy, with: {mirror: false}"), "5:37: mirror is no option of a copy stage"},
		{edit("uses: verify", "uses: verify, sql: SELECT 1"), "6:39: a verify stage takes no sql"},
		{"extends: base.yaml\nstages: [{name: swap}, {name: copy}]", `2:31: stage "copy" is repeated or out of order`},
	} {
		_, err := files{"p.yaml": c.text, "base.yaml": minimal}.load()
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:"+c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("\nwant p.yaml:%s\n got %v", c.want, err)
		}
	}
}

func TestAllProblemsComeAtOnceEachInItsOwnFile(t *testing.T) {
	_, err := files{"base.yaml": minimal + "pace: {wrkers: 1}", "p.yaml": "extends: base.yaml\nfinalize: {soak: 1}\nclustr: c"}.load()
	problems, ok := errors.AsType[*plan.Error](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	var places []string
	for _, p := range problems.Problems {
		places = append(places, p.At.String())
	}
	equal(t, places, []string{"base.yaml:8:8", "p.yaml:2:18", "p.yaml:3:1"})
}

func TestALongListOfGatesIsNotSearchedOrRepeated(t *testing.T) {
	gates := []byte("accept: [typo]\ngates:")
	for i := range 1000 {
		gates = fmt.Appendf(gates, "\n  gate-%d: {ask: x}", i)
	}
	_, err := files{"p.yaml": minimal + string(gates)}.load()
	equal(t, fmt.Sprint(err), `p.yaml:8:10: gate "typo" is not declared; add it under gates, or: check its spelling`)
}
