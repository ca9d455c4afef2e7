package plandiff_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/plandiff"
)

const base = `version: 1
name: t
cluster: c
tables: {live: t, successor: t2}
signature: {column: a, old: Int8, new: Int16}
columns:
  a: {forward: "plus(a, 1)", old: Int8, reason: why}
differences: [{in: ttl, reason: why}]
changes: {written: [x, y], deleted: {table: d, time: at, key: {id: id}}}
pace: {signals: [{name: s, sql: SELECT 1, wait: 5}]}
gates: {g: {ask: Sure, expires: 2h}, h: {ask: Really}}
stages:
  - {name: fill, uses: copy, confirm: [g, h], requires: [{name: c, sql: SELECT 2, expect: 0}], before: [b], after: [a]}
  - {name: verify, uses: verify}
  - {name: swap, uses: exchange}
  - {name: wrap, uses: wrap, with: {sharding_key: k}}
rollback: {repair: {window: [x], set: [{column: a, to: "0", where: a < 0}]}}
finalize: {soak: 10h}
`

// edited loads base with pairs of text replaced.
func edited(t *testing.T, pairs ...string) *plan.Plan {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(base, pairs[i]) {
			t.Fatalf("the plan has no %q", pairs[i])
		}
	}
	p, err := plan.LoadFS(fstest.MapFS{"p.yaml": {Data: []byte(strings.NewReplacer(pairs...).Replace(base))}}, "p.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestReformattingShowsNothing(t *testing.T) {
	r := plandiff.Compare(edited(t), edited(t,
		"plus(a, 1)", `plus( a,1 ) -- one more`, "[g, h]", "[h, g]", "[x, y]", "[y, x]", "2h", "120m", "\n", " # note\r\n",
		"successor: t2", "successor: 't2', local: t_local", "requires: [", "requires: [free-disk: 2.0, ", "pace: {", "pace: {memory: 4096 MiB, "))
	if r.Changed() || !r.Resumable || r.Text() != "The plans mean the same.\n" {
		t.Error(r.Text())
	}
}

// want is the changes, with ! on those that loosen safety, then the verdicts. The
// opposite edit must loosen nothing, unless the direction cannot be judged.
func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		from, to, want string
		eitherWay      bool
	}{
		{from: "[g, h]", to: "[g]", want: `!stage "fill": gate "h"`},
		{from: "2h", to: "3h", want: `!gate "g" expires`},
		{from: ", expires: 2h", want: `!gate "g" expires`},
		{from: "{name: c, sql: SELECT 2, expect: 0}", want: `!stage "fill": check "c" sql; !stage "fill": check "c" expect; grants`},
		{from: "expect: 0", to: "audit: true", want: `stage "fill": audit "c" sql; !stage "fill": check "c" sql; !stage "fill": check "c" expect; grants`},
		{from: "SELECT 2", to: "SELECT 0", want: `!stage "fill": check "c" sql; grants`, eitherWay: true},
		{from: "requires: [", to: "requires: [free-disk: 1.2, ", want: `!stage "fill": check "free-disk" factor`},
		{from: "10h", to: "9h", want: "!finalize soak"},
		{from: "old: Int8, reason", to: "reason", want: `!column "a" old`},
		{from: "old: Int8, reason", to: "lossy: true, old: Int8, reason", want: `!column "a" lossy`},
		{from: "columns:", to: "columns:\n  b: {old: x, new: y, reason: r}", want: `!column "b" reason; column "b" old; column "b" new`},
		{from: "plus(a, 1)", to: "plus(a, 2)", want: `column "a" forward; no resume`},
		{from: "uses: copy", to: "uses: copy, sql: INSERT x", want: `stage "fill" sql; grants; no resume`},
		{from: "t2", to: "t3", want: "successor table; grants; no resume"},
		{from: "name: fill", to: "name: load", want: `stage "load" name`},
		{from: "uses: exchange", to: "uses: exchange, with: {mirror: false}", want: `!stage "swap" mirror; grants`},
		{from: "uses: verify", to: "uses: verify, with: {repair_budget: 50}", want: `!stage "verify" repair_budget`},
		{from: "  - {name: wrap, uses: wrap, with: {sharding_key: k}}\n", want: `order; !stage "wrap" uses; stage "wrap" name; stage "wrap" sharding_key; grants`},
		{from: "{column: a, to", to: "{column: b, to", want: "repair columns; repair rewrites; grants"},
		{from: "table: d", to: "table: e", want: "bridge table; grants"},
		{from: "pace: {", to: "pace: {workers: 4, lag: {abort: 0}, ", want: "workers; !lag abort"},
	} {
		before, after := edited(t), edited(t, c.from, c.to)
		r := plandiff.Compare(before, after)
		var got []string
		for _, change := range r.Changes {
			got = append(got, map[bool]string{true: "!"}[change.Loosens]+change.What)
		}
		if r.GrantsChange {
			got = append(got, "grants")
		}
		if !r.Resumable {
			got = append(got, "no resume")
		}
		if summary := strings.Join(got, "; "); summary != c.want || r.Loosens != strings.Contains(c.want, "!") {
			t.Errorf("%q to %q:\nwant %s\n got %s", c.from, c.to, c.want, summary)
		}
		if back := plandiff.Compare(after, before); back.Loosens != c.eitherWay {
			t.Errorf("%q back to %q:\n%s", c.to, c.from, back.Text())
		}
	}
}

// A field that is added to the plan and forgotten here would change without a reviewer seeing it.
func TestEveryFieldShows(t *testing.T) {
	before, after := edited(t), edited(t)
	// Each field's name, and whether changing it showed anywhere: an option shows only on its own kind of stage.
	shows := map[string]bool{}
	var visit func(name string, v reflect.Value, store func())
	visit = func(name string, v reflect.Value, store func()) {
		saved := reflect.ValueOf(v.Interface())
		switch v.Kind() {
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.Tag.Get("yaml") != "-" {
					visit(v.Type().Name()+"."+field.Name, value, store)
				}
			}
			return
		case reflect.Pointer:
			if !v.IsNil() {
				visit(name, v.Elem(), store)
			}
			return
		case reflect.Slice:
			shows[name] = shows[name] || v.Len() > 0
			for _, item := range v.Seq2() {
				visit(name+"[]", item, store)
			}
			return
		case reflect.Map:
			for _, key := range v.MapKeys() {
				item := reflect.New(v.Type().Elem()).Elem()
				item.Set(v.MapIndex(key))
				visit(name+"[]", item, func() { v.SetMapIndex(key, item) })
			}
			return
		case reflect.String:
			v.SetString(v.String() + "x")
		case reflect.Bool:
			v.SetBool(!v.Bool())
		default:
			v.Set(reflect.ValueOf(12345).Convert(v.Type()))
		}
		store()
		shows[name] = shows[name] || plandiff.Compare(before, after).Changed()
		v.Set(saved)
		store()
	}
	visit("", reflect.ValueOf(after).Elem(), func() {})
	for name, shown := range shows {
		if meaningless := name == "Plan.Version" || name == "Plan.Extends" || name == "Template.Name"; shown == meaningless {
			t.Errorf("%s shows in a diff: %v", name, shown)
		}
	}
}

func TestTextFromAPlanStaysText(t *testing.T) {
	r := plandiff.Compare(edited(t), edited(t,
		"columns:", "columns:\n  \"`<b>@all\\n\": {old: x, new: y, reason: \"\\e[2J\"}",
		"SELECT 2", "\"SELECT 2\\n```\\n# [a](b)\""))
	block := func(title, lines string) string { return fmt.Sprintf("\n%s\n\n```diff\n%s\n```\n", title, lines) }
	const column, loosens = "`` column \"`<b>@all\\n\" ", "**Loosens safety:** "
	want := "Changes: 4. Loosening safety: 2.\n\nGrants may change: run `orchestrate grants` on the new plan.\n\nA cutover in progress can resume.\n" +
		"\n### columns\n" + block(loosens+column+"reason ``", `+ \x1B[2J`) + block(column+"old ``", "+ x") + block(column+"new ``", "+ y") +
		"\n### checks\n" + block(loosens+"`stage \"fill\": check \"c\" sql`", "+ ```\n+ # [a](b)")
	if diff := cmp.Diff(want, r.Markdown()); diff != "" {
		t.Error(diff)
	}
	if want := "\ncolumns\n  column \"`<b>@all\\n\" reason  [loosens safety]\n    + \\x1B[2J\n"; !strings.Contains(r.Text(), want) {
		t.Error(r.Text())
	}
}
