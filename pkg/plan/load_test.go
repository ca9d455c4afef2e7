package plan_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"orchestrate/pkg/plan"
)

// minimal has seven lines, and ends inside its list of stages.
const minimal = `version: 1
name: t
tables: {live: t, successor: t2}
stages:
  - {name: copy, uses: copy}
  - {name: verify, uses: verify}
  - {name: swap, uses: exchange}
`

type files map[string]string

// load reads p.yaml.
func (f files) load() (*plan.Plan, error) {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return plan.LoadFS(fsys, "p.yaml")
}

func (f files) mustLoad(t *testing.T) *plan.Plan {
	t.Helper()
	p, err := f.load()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var ignorePlaces = cmp.Options{cmpopts.IgnoreTypes(plan.Position{}), cmpopts.IgnoreFields(plan.Template{}, "Name")}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, ignorePlaces); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDefaults(t *testing.T) {
	p := files{"p.yaml": minimal + "accept: null\npace: {parts: {wait: 0}}\ngates: {soak-complete: {expires: 1h}}"}.mustLoad(t)
	equal(t, p.Tables, plan.Tables{Live: "t", Successor: "t2", Local: "t_local", Backup: "t_pre_cutover_backup", RollbackBackup: "t_post_rollback_backup"})
	equal(t, p.Pace, plan.Pace{
		Workers: 2, ChunkRows: 20e6, ChunkBytes: 8 << 30, BlockBytes: 256 << 20, Memory: 4 << 30,
		Parts: plan.Limit{Abort: 2000}, Merges: plan.Limit{Wait: 32}, Lag: plan.Limit{Wait: 60, Abort: 1800}, Disk: plan.Limit{Wait: 95, Abort: 98},
	})
	equal(t, slices.Concat(p.Accept, p.Rollback.A.Confirm, p.Rollback.DiscardWrites, p.Finalize.Confirm, p.Finalize.Early, p.Finalize.Contested),
		[]string{"outcome-accepted", "discard-copy", "write-loss-accepted", "soak-complete", "soak-cut-short", "contested-reviewed"})
	equal(t, p.Gates["soak-complete"].Expires, time.Hour)
	equal(t, p.Stages[0].FreeDisk(), 2.0)
	equal(t, p.Stages[1].With, plan.Options{RepairBudget: 10})
	equal(t, p.Stages[2].With, plan.Options{Mirror: new(true), DrainTimeout: time.Minute})
	equal(t, p.Stages[2].At.String(), "p.yaml:7:5")
}

func TestAnExplicitZeroIsNotReplacedByTheDefault(t *testing.T) {
	text := strings.NewReplacer("uses: verify", "uses: verify, with: {repair_budget: 0}", "uses: exchange", "uses: exchange, with: {mirror: no}").Replace(minimal)
	p := files{"p.yaml": text}.mustLoad(t)
	equal(t, p.Stages[1].With.RepairBudget, 0)
	equal(t, *p.Stages[2].With.Mirror, false)
}

func TestAQuestionMarkAndABlankLineWithATabAreRead(t *testing.T) {
	p := files{"p.yaml": minimal + "\t\ngates: {g: {ask: Sure?}}\naccept: [g]"}.mustLoad(t)
	equal(t, p.Gates["g"].Ask, "Sure?")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = minimal + "  - name: après\n    uses: sql\n    sql: q.sql\n    after:\n      - |\n        one\n        two\n"
	const query = "SELECT 'é'\nFROM {{.Live}}\n"
	want := files{"p.yaml": text, "q.sql": query}.mustLoad(t)
	for name, save := range map[string]func(string) string{
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":   func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":  func(s string) string { return "\uFEFF" + s },
		"UTF-16": func(s string) string {
			out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return out
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, files{"p.yaml": save(text), "q.sql": save(query)}.mustLoad(t), want) })
	}
	equal(t, files{"p.yaml": "# hello\n---\n" + text + "---\n# bye\n", "q.sql": query}.mustLoad(t), want)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	p := files{"p.yaml": minimal + `
x-first: &first {reason: first, lossy: true}
x-second: &second {reason: second, old: UInt8}
columns:
  a: {forward: "1", <<: [*first, *second]}
  b: {reason: own, <<: *first, back: NULL}
`}.mustLoad(t)
	equal(t, p.Columns, map[string]plan.Column{
		"a": {Forward: "1", Reason: "first", Lossy: true, Old: "UInt8"},
		"b": {Reason: "own", Lossy: true, Back: "NULL"},
	})
}

func TestExtends(t *testing.T) {
	p := files{
		"shared/base.yaml": minimal + `  - {name: tidy, uses: sql, sql: q.sql, confirm: [g], after: [old]}
gates: {g: {ask: Sure}}
columns: {kept: {reason: r, lossy: true}, dropped: {reason: r}}
rollback: {B: {confirm: [g]}}
`,
		"shared/q.sql": "SELECT 'beside the base'",
		"q.sql":        "SELECT 'beside the plan'",
		"p.yaml": `extends: shared/base.yaml
tables: {successor: t3}
columns: {kept: {reason: mine}, dropped: null}
rollback:
  # B: {confirm: []}
stages:
  - {name: first, uses: sql, sql: q.sql}
  - {name: copy}
  - {name: catch-up, uses: catch-up}
  - {name: tidy, after: [new]}
`,
	}.mustLoad(t)
	var names []string
	for _, s := range p.Stages {
		names = append(names, s.Name)
	}
	equal(t, names, []string{"first", "copy", "catch-up", "verify", "swap", "tidy"})
	equal(t, p.Stages[0].SQL.Text, "SELECT 'beside the plan'")
	equal(t, p.Stages[5].SQL.Text, "SELECT 'beside the base'")
	equal(t, p.Stages[5].Step, plan.Step{Confirm: []string{"g"}, After: []string{"new"}})
	equal(t, p.Stages[3].At.String(), "shared/base.yaml:6:5")
	equal(t, p.Tables.Live+" "+p.Tables.Successor, "t t3")
	equal(t, p.Columns, map[string]plan.Column{"kept": {Reason: "mine", Lossy: true}})
	equal(t, p.Rollback.B.Confirm, []string{"g"})
}

func TestStockCopyTemplate(t *testing.T) {
	f := files{"p.yaml": strings.Replace(minimal, "uses: copy", "uses: copy, sql: copy.sql.tmpl", 1)}
	equal(t, f.mustLoad(t).Stages[0].SQL == plan.Template{}, true)
	f["copy.sql.tmpl"] = "INSERT {{mine}}"
	equal(t, f.mustLoad(t).Stages[0].SQL.Text, "INSERT {{mine}}")
}

func TestLoadFromDisk(t *testing.T) {
	dir := t.TempDir()
	base, file := filepath.Join(dir, "base.yaml"), filepath.Join(dir, "p.yaml")
	if _, err := plan.Load(file); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("a missing file gave %v", err)
	}
	if err := errors.Join(os.WriteFile(base, []byte(minimal), 0o600), os.WriteFile(file, []byte("extends: "+base), 0o600)); err != nil {
		t.Fatal(err)
	}
	p, err := plan.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, p.Path+" "+p.Name, file+" t")
}

func TestLimits(t *testing.T) {
	bomb := []byte("x-0: &a0 [x]\n")
	chain := files{"p.yaml": "extends: 1.yaml", fmt.Sprint(plan.MaxExtends, ".yaml"): minimal}
	for i := 1; i < plan.MaxExtends; i++ {
		bomb = fmt.Appendf(bomb, "x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 100))
		chain[fmt.Sprint(i, ".yaml")] = fmt.Sprintf("extends: %d.yaml", i+1)
	}
	chain.mustLoad(t)
	chain[fmt.Sprint(plan.MaxExtends, ".yaml")] = "extends: more.yaml"
	large := strings.Repeat("a", plan.MaxFileBytes/2)
	for want, f := range map[string]files{
		"larger than the limit of 1.0 MiB":   {"p.yaml": minimal + "#" + large + large},
		`template "q.sql": it is larger`:     {"p.yaml": minimal + "rehearsal: {rows: q.sql}", "q.sql": large + large + "a"},
		"more than 20000 keys and values":    {"p.yaml": string(bomb)},
		"more than 8.0 MiB of text":          {"p.yaml": "x-a: &a " + large + "\nx-b: [" + strings.Repeat("*a, ", 20) + "]"},
		"nested more than 32 deep":           {"p.yaml": "x-a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40)},
		"an alias inside its own anchor":     {"p.yaml": "x-a: &a {<<: *a}"},
		"extends goes more than 8 files":     chain,
		`circle: ["p.yaml" "b/b.yaml" "p.ya`: {"p.yaml": "extends: b/b.yaml", "b/b.yaml": "extends: ../p.yaml"},
	} {
		if _, err := f.load(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("want one problem with %q, got %.300v", want, err)
		}
	}
}

func TestContent(t *testing.T) {
	content := func(column string) []string {
		return files{"p.yaml": minimal + "columns: {a: " + column + "}"}.mustLoad(t).Content()
	}
	want := []string{
		`column "a" forward: if(a >= 1.5, 'x  y', b || c[1])`,
		"table backup: t_pre_cutover_backup", "table live: t", "table local: t_local",
		"table rollback_backup: t_post_rollback_backup", "table successor: t2",
	}
	equal(t, content(`{reason: r, forward: "if(a >= 1.5, 'x  y', b || c[1])"}`), want)
	equal(t, content(`{reason: other, lossy: true, forward: "if (\n a>=1.5,'x  y' , -- it's\n b||c[ 1 ])"}`), want)
	if slices.Equal(content(`{reason: r, forward: "if(a >= 1.5, 'x y', b || c[1])"}`), want) {
		t.Error("a change inside a string went unseen")
	}
}
