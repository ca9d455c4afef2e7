package migration

import (
	"strings"
	"testing"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
)

func TestExamplesAreWhatChangeWrites(t *testing.T) {
	for id, alter := range map[string]string{
		"000115_add_region":   "alter table " + db + ".`traces` on cluster x\n  add column region LowCardinality(String) -- why\n DEFAULT '' CODEC(ZSTD(1));",
		"000116_index_region": "ADD INDEX by_region region TYPE set(0) GRANULARITY 1",
	} {
		if got := must(Change(shipped(t, "traces"), alter, ChangeOptions{ID: id}))(t); got != example(t, id+".sql") {
			t.Errorf("%s:\n%s", id, got)
		}
	}
}

func TestExactlyOneGuardHoldsWhateverTablesExist(t *testing.T) {
	s := scope{shipped(t, "traces")}
	f := parse("", example(t, "000115_add_region.sql"), properties{})
	for set := range 16 {
		has := func(bit int) state.Role { return []state.Role{state.Absent, state.New}[set>>bit&1] }
		layout := state.Layout{Live: state.New, Successor: has(0), Local: has(1), Backup: has(2), RollbackBackup: has(3)}
		holding := 0
		for _, c := range f.changesets {
			if (&linter{scope: s}).guards(c, c.forward[0])(layout) {
				holding++
			}
		}
		if holding != 1 {
			t.Errorf("%d guards hold in %+v", holding, layout)
		}
	}
}

func TestChangeRefusesWithTheReason(t *testing.T) {
	for _, c := range []struct {
		alter string
		opts  ChangeOptions
		kind  fault.Kind
		want  string
	}{
		{"ALTER TABLE traces ADD COLUMN c Int8, MODIFY ORDER BY (id, c)", ChangeOptions{}, fault.Refused, "successor's definition"},
		{"RENAME TABLE traces TO b", ChangeOptions{}, fault.Refused, "structure"},
		{"ALTER TABLE traces DELETE WHERE 1", ChangeOptions{}, fault.Refused, "changes rows"},
		{"MODIFY COLUMN ttft Float32", ChangeOptions{Rollback: "empty"}, fault.Refused, "cannot fit both"},
		{"DROP COLUMN name", ChangeOptions{}, fault.Usage, "Pass --rollback"},
		{"DROP INDEX by_id", ChangeOptions{}, fault.Usage, "Pass --rollback"},
		{"UPDATE name = '' WHERE 1", ChangeOptions{}, fault.Refused, "changes rows"},
		{"DROP COLUMN name", ChangeOptions{Rollback: "ALTER TABLE spans ADD COLUMN name String"}, fault.Usage, "in the rollback"},
		{"ALTER TABLE other.traces ADD COLUMN c Int8", ChangeOptions{}, fault.Usage, "live table"},
		{"ADD COLUMN c Int8; ADD COLUMN d Int8", ChangeOptions{}, fault.Usage, "not 2"},
		{"", ChangeOptions{}, fault.Usage, "not 0"},
		{"SELECT 1", ChangeOptions{}, fault.Usage, "no complete command"},
		{"ALTER TABLE traces ADD COLUMN c", ChangeOptions{}, fault.Usage, "no complete command"},
		{"ADD COLUMN c String DEFAULT 'x", ChangeOptions{}, fault.Usage, "not closed"},
		{"ADD COLUMN c Array(String", ChangeOptions{}, fault.Usage, "not closed"},
		{"ADD COLUMN c Int8", ChangeOptions{ID: "a\nDROP"}, fault.Usage, "id or author"},
		{strings.Repeat(" ", maxAlterBytes+1), ChangeOptions{}, fault.Usage, "limit"},
	} {
		if _, err := Change(shipped(t, "traces"), c.alter, c.opts); fault.Of(err) != c.kind || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: want %s with %q, got %v", c.alter, c.kind, c.want, err)
		}
	}
}

func FuzzChange(f *testing.F) {
	p := shipped(f, "traces")
	f.Add("ADD COLUMN `a b` String DEFAULT 'x\n--changeset a:b' CODEC(ZSTD) TTL id_at + 1 AFTER id, RENAME COLUMN n.a TO n.b")
	f.Add("ALTER TABLE traces (ADD INDEX i x TYPE minmax), (MATERIALIZE INDEX i) SETTINGS a = 1")
	f.Fuzz(func(t *testing.T, alter string) {
		if text, err := Change(p, alter, ChangeOptions{}); err == nil && len(parse("", text, properties{}).changesets) != 4 {
			t.Error(text)
		}
	})
}
