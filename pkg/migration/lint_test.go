package migration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

func places(r Report) (found []string) {
	for _, f := range r.Findings {
		found = append(found, fmt.Sprintf("%s:%d", f.Code, f.Line))
	}
	return found
}

func expect(t *testing.T, r Report, want string) {
	t.Helper()
	if got := strings.Join(places(r), " "); got != want {
		t.Errorf("got %q, want %q\n%s", got, want, r.Text())
	}
}

func linted(t *testing.T, migration string) Report {
	t.Helper()
	return must(Lint(shipped(t, "traces"), after(t, migration), LintOptions{}))(t)
}

func TestExamplesPass(t *testing.T) {
	got := must(Lint(shipped(t, "traces"), examples, LintOptions{}))(t)
	want := Report{Baseline: "000114_index_the_successor_by_time.sql", Files: 3, Changesets: 8, Findings: []Finding{}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// In the column example the branches start at lines 3 (original), 13 (exchanged), 20 (wrapped) and 29 (rolled back).
func TestEachRuleCatchesItsDrift(t *testing.T) {
	column, index := example(t, "000115_add_region.sql"), example(t, "000116_index_region.sql")
	const wrapper = "\nALTER TABLE traces" + onCluster
	for name, c := range map[string]struct{ text, want string }{
		"no guard":                  {without(column, 15, 16), "unguarded:17"},
		"guard on the one before":   {edit(t, column, 17, "ALTER", "SELECT 1;\n--changeset a:b\nALTER"), "unguarded:19"},
		"before any changeset":      {edit(t, column, 2, "", "OPTIMIZE TABLE traces;"), "unguarded:2"},
		"no header":                 {without(column, 1), "malformed:1"},
		"id twice":                  {edit(t, column, 13, "_exchanged", "_original"), "malformed:13"},
		"no id":                     {edit(t, column, 13, ":", " "), "malformed:13"},
		"include":                   {edit(t, column, 2, "", "--include file:more.sql"), "malformed:2"},
		"table in a property":       {edit(t, column, 18, ".traces", ".${t}"), "branches-differ:11 absent-table:18 malformed:18"},
		"property that explodes":    {formatted + "--property name:a value:" + strings.Repeat("x", 2000) + "\n" + strings.Repeat("${a}", 2000), "malformed:3"},
		"ledger for a guard":        {edit(t, column, 16, "system.tables", "DATABASECHANGELOG"), "guard-source:16"},
		"table-exists":              {edit(t, column, 23, "sql-check", "table-exists"), "guard-source:23"},
		"any database":              {edit(t, column, 23, "database = '"+db+"' AND", ""), "guard-source:23"},
		"another database":          {edit(t, column, 23, db, "other"), "guard-source:23"},
		"OR without brackets":       {edit(t, column, 23, "'traces_local'", "'traces_local' OR name = 'traces'"), "guard-source:23"},
		"misspelt table in a guard": {edit(t, column, 23, "'traces_local'", "'trace_local'"), "guard-source:23"},
		"CONTINUE":                  {edit(t, column, 15, "MARK_RAN", "CONTINUE"), "guard-on-fail:15"},
		"error marks as run":        {edit(t, column, 15, "HALT", "MARK_RAN"), "guard-on-error:15"},
		"no options":                {without(column, 15), "guard-on-error:13 guard-on-fail:13"},
		"failure ignored":           {edit(t, column, 13, "_exchanged", "_exchanged failOnError:false"), "skippable:13"},
		"branch missing":            {without(column, 13, 14, 15, 16, 17, 18), "layout-uncovered:3"},
		"branch ignored":            {edit(t, column, 12, "", "--ignoreLines:6"), "layout-uncovered:3"},
		"guard never holds":         {edit(t, column, 23, "Result:1", "Result:2"), "layout-uncovered:3 branch-unreached:20"},
		"guards overlap":            {edit(t, column, 16, "'traces_local_v2', ", ""), "branches-overlap:13"},
		"another type":              {edit(t, column, 17, "LowCardinality(String)", "String"), "branches-differ:17"},
		"another case of name":      {edit(t, column, 17, "region", "Region"), "branches-differ:17"},
		"two branches":              {twoBranches, "absent-table:6"},
		"successor forgotten":       {without(column, 9), "one-sided:8 branches-differ:17 branches-differ:24 branches-differ:35"},
		"wrapper forgotten":         {without(column, 25), "one-sided:24"},
		"index on one table":        {without(index, 8, 32), "one-sided:9 one-sided:33"},
		"rollback of one table":     {without(column, 26), "one-sided:27"},
		"index on the wrapper":      {edit(t, index, 24, ";", ";"+wrapper+"ADD INDEX IF NOT EXISTS i name TYPE minmax;"), "storage-on-wrapper:25"},
		"codec on the wrapper":      {edit(t, column, 25, ";", ";"+wrapper+"MODIFY COLUMN IF EXISTS name CODEC(LZ4);"), "storage-on-wrapper:26"},
		"TTL on the wrapper":        {edit(t, column, 25, ";", " TTL id_at + 1;"), "one-sided:24 storage-on-wrapper:25"},
		"delete on the wrapper":     {edit(t, column, 25, ";", ";\nDELETE FROM traces"+onCluster+"WHERE 1;"), "storage-on-wrapper:26"},
		"rows in one branch":        {edit(t, column, 17, ";", ", UPDATE region = 'eu', name = '' WHERE 1;"), "branches-differ:17"},
		"one node":                  {edit(t, column, 17, onCluster, " "), "no-on-cluster:17"},
		"one node in a rollback":    {edit(t, column, 18, onCluster, " "), "no-on-cluster:18"},
		"another cluster":           {edit(t, column, 17, "'{cluster}'", "default"), "no-on-cluster:17"},
		"no IF NOT EXISTS":          {edit(t, column, 17, "IF NOT EXISTS ", ""), "not-idempotent:17"},
		"no IF EXISTS":              {edit(t, column, 18, "IF EXISTS ", ""), "not-idempotent:18"},
		"no rollback":               {without(column, 10, 11, 18, 26, 27, 36, 37), "no-rollback:3 no-rollback:13 no-rollback:20 no-rollback:29"},
		"sorting key":               {edit(t, column, 17, ";", ", MODIFY ORDER BY (id, region);"), "structural:17"},
		"rename":                    {edit(t, column, 17, ";", "; RENAME TABLE other TO spare, more TO traces_local"+onCluster+";"), "structural:17"},
		"unknown command":           {edit(t, column, 17, ";", ", ADD COLUM x;"), "malformed:17"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, linted(t, c.text), c.want) })
	}
}

func TestRightChangesPassHoweverTheyAreWritten(t *testing.T) {
	column := example(t, "000115_add_region.sql")
	for name, text := range map[string]string{
		"three branches":    edit(t, without(column, 29, 30, 31, 32, 33, 34, 35, 36, 37), 16, ", 'traces_post_rollback_backup'", ""),
		"guard on engine":   edit(t, column, 23, "name = 'traces_local'", "(name = 'traces' AND NOT engine != 'Distributed');"),
		"current database":  edit(t, column, 23, "'"+db+"'", "currentDatabase()"),
		"case and quotes":   edit(t, column, 17, "ADD COLUMN IF NOT EXISTS region LowCardinality(String) DEFAULT", "add column if not exists `region` LowCardinality( String ) default"),
		"in brackets":       edit(t, edit(t, column, 17, "ADD", "(ADD"), 17, ";", ");"),
		"old without codec": edit(t, column, 8, " CODEC(ZSTD(1))", ""),
		"rollback block":    edit(t, edit(t, column, 18, "--rollback ", "/* liquibase rollback\n"), 19, ";", ";\n*/"),
		"property":          edit(t, edit(t, column, 17, ".traces", ".${t}"), 2, "", "--property name:t value:traces"),
		"query settings":    edit(t, column, 17, ";", " SETTINGS alter_sync = 2, mutations_sync = 2;"),
	} {
		t.Run(name, func(t *testing.T) { expect(t, linted(t, text), "") })
	}
}

func TestOnlyChangesToThePlansTablesCount(t *testing.T) {
	for sql, changes := range map[string]bool{
		"alter\ttable `traces` drop column c":                          true,
		`Alter Table "opik" . "traces_local" drop column c`:            true,
		"ALTER /* x */ TABLE\n-- y\n${OTHER_NAME}.traces DROP INDEX i": true,
		"ALTER\u00a0TABLE traces DROP COLUMN c":                        true,
		"SELECT (1; ALTER TABLE traces DROP COLUMN c":                  true,
		"SELECT 1\nGO\nTRUNCATE traces":                                true,
		"DROP TABLE a PARALLEL WITH DROP TABLE traces":                 true,
		"CREATE INDEX i ON traces (name) TYPE minmax":                  true,
		"DROP INDEX IF EXISTS i ON opik.traces":                        true,
		"DROP TABLE IF EXISTS a, traces_local_v2":                      true,
		"EXCHANGE TABLES a AND traces":                                 true,
		"CREATE OR REPLACE TABLE traces AS a":                          true,
		"UPDATE traces SET name = '' WHERE 1":                          true,
		"INSERT INTO traces_local_v2 SELECT * FROM a":                  true,
		"-- ALTER TABLE traces DROP COLUMN c\nSELECT 1":                false,
		"/* ; ALTER TABLE traces DROP COLUMN c; */ SELECT 1":           false,
		"ALTER TABLE a MODIFY COMMENT '; DROP TABLE traces;'":          false,
		"ALTER TABLE traces_2 ADD COLUMN traces String":                false,
		"ALTER TABLE other.traces DROP COLUMN c":                       false,
		"CREATE TABLE a AS traces":                                     false,
		"CREATE MATERIALIZED VIEW v TO a AS SELECT * FROM traces":      false,
		"INSERT INTO traces SELECT * FROM a":                           false,
		"RENAME DATABASE traces TO b":                                  false,
	} {
		r := linted(t, formatted+"--changeset a:b\n"+sql)
		if got := slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Code == Unguarded }); got != changes || (len(r.Findings) > 0) != changes {
			t.Errorf("%q:\n%s", sql, r.Text())
		}
	}
}

func TestFilesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	text := edit(t, example(t, "000115_add_region.sql"), 17, "IF NOT EXISTS ", "")
	for name, saved := range map[string]string{
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"BOM":             "\uFEFF" + text,
		"UTF-16LE":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t),
		"UTF-16BE":        must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text))(t),
		"Latin-1 comment": edit(t, text, 2, "", "-- caf\xe9"),
		"tabs":            strings.ReplaceAll(text, " ", "\t"),
		"padded lines":    strings.ReplaceAll(text, "\n", "  \n  "),
		"spaced dashes":   strings.ReplaceAll(text, "--", "-- "),
		"letter case":     strings.NewReplacer("changeset", "ChangeSet", "onFail:MARK_RAN", "ONFAIL:mark_ran", "rollback ", "ROLLBACK ", "SELECT count", "select COUNT").Replace(text),
		"own delimiter":   edit(t, edit(t, text, 3, "_original", "_original endDelimiter://"), 8, ";", "//"),
	} {
		t.Run(name, func(t *testing.T) { expect(t, linted(t, saved), "not-idempotent:17") })
	}
}

func TestAScanThatChecksNothingFails(t *testing.T) {
	twice := after(t, "")
	write(t, twice, "000114_other.sql", "")
	for want, c := range map[string]struct{ plan, dir, baseline string }{
		"names no baseline":   {"events", examples, ""},
		"holds no .sql file":  {"traces", t.TempDir(), ""},
		"no such file":        {"traces", filepath.Join(t.TempDir(), "missing"), ""},
		`"00011" is not in`:   {"traces", examples, "00011"},
		"nothing to check":    {"traces", examples, "000117_add_region_totals.sql"},
		"fits both":           {"traces", twice, ""},
		"limit of 1.0 MiB":    {"traces", after(t, strings.Repeat(" ", plan.MaxFileBytes+1)), ""},
		"Save it as UTF-8":    {"traces", after(t, "D\x00R\x00O\x00P\x00"), ""},
		"cannot read the dir": {"traces", "lint.go", ""},
	} {
		_, err := Lint(shipped(t, c.plan), c.dir, LintOptions{Baseline: c.baseline})
		if fault.Of(err) != fault.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestNoNewMigrationEscapesTheScan(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"8_a.sql", "9_b.sql", "10_c.sql", "9a_d.xml", "changelog.xml"} {
		write(t, dir, name, "")
	}
	expect(t, must(Lint(shipped(t, "traces"), dir, LintOptions{Baseline: "9"}))(t), "out-of-order:1 malformed:1")
}

func TestShippedFilesStayAsTheyWere(t *testing.T) {
	repo := t.TempDir()
	dir := filepath.Join(repo, "db", "migrations")
	if err := os.CopyFS(dir, os.DirFS(examples)); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm shipped"} {
		must(exec.Command("git", append([]string{"-C", repo}, strings.Fields(args)...)...).Output())(t)
	}
	run := func(base string) (Report, error) { return Lint(shipped(t, "traces"), dir, LintOptions{Base: base}) }
	const baseline, column = "000114_index_the_successor_by_time.sql", "000115_add_region.sql"
	write(t, dir, column, strings.ReplaceAll(example(t, column), "\n", "\r\n"))
	write(t, dir, "000118_new.sql", formatted)
	expect(t, must(run("HEAD"))(t), "")

	write(t, dir, "000100_new.sql", formatted)
	write(t, dir, baseline, edit(t, example(t, baseline), 7, "minmax", "set(0)"))
	if err := os.Remove(filepath.Join(dir, "000116_index_region.sql")); err != nil {
		t.Fatal(err)
	}
	expect(t, must(run("HEAD"))(t), "out-of-order:1 shipped-edited:7 shipped-edited:1")
	expect(t, must(run(""))(t), "")
	for _, base := range []string{"nowhere", "--output=x"} {
		if _, err := run(base); fault.Of(err) != fault.Usage {
			t.Errorf("%s: %v", base, err)
		}
	}
}

func FuzzLint(f *testing.F) {
	s := scope{shipped(f, "traces")}
	f.Add(example(f, "000116_index_region.sql"))
	f.Add(twoBranches)
	f.Add("--property name:a value:traces\n--changeset a:b endDelimiter:/\nCREATE INDEX i ON ${a} (x)\n/\n/* liquibase rollback\nRENAME a TO traces\n*/")
	f.Fuzz(func(t *testing.T, text string) {
		for _, finding := range lint(s, parse("f.sql", text, properties{})).findings {
			if finding.Line < 1 || finding.Line > 1+strings.Count(text, "\n") || strings.ContainsAny(finding.String(), "\n\x1b") {
				t.Errorf("%q", finding)
			}
		}
	})
}
