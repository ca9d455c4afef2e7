package migration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
)

func replayOf(t *testing.T, p *plan.Plan, dir string) (Report, error) {
	return Replay(t.Context(), p, dir, ReplayOptions{Baseline: "000114"})
}

func TestExamplesReplay(t *testing.T) {
	r := must(Replay(t.Context(), shipped(t, "traces"), examples, ReplayOptions{}))(t)
	expect(t, r, "")
	var got []string
	for _, run := range r.Runs {
		got = append(got, fmt.Sprint(run.Layout, run.Ran, len(run.Skipped)))
	}
	want := []string{
		"original[000115_add_region_original 000116_index_region_original] 6",
		"exchanged[000115_add_region_exchanged 000116_index_region_exchanged] 6",
		"wrapped[000115_add_region_wrapped 000116_index_region_wrapped] 6",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReplayCatchesDrift(t *testing.T) {
	column, index := example(t, "000115_add_region.sql"), example(t, "000116_index_region.sql")
	index = strings.ReplaceAll(index, " region TYPE", " name TYPE")
	for name, c := range map[string]struct{ text, want, says string }{
		"two branches":        {twoBranches, "replay-failed exchanged", "000115_change.sql:6:"},
		"successor forgotten": {without(column, 9), "branches-differ exchanged, branches-differ wrapped, replay-drift original", "region"},
		"index forgotten":     {without(index, 9), "branches-differ exchanged, branches-differ wrapped, replay-drift original", "by_region"},
		"wrapper forgotten":   {without(column, 25), "replay-drift wrapped", "region"},
		"no branch runs":      {without(column, 13, 14, 15, 16, 17, 18), "branches-differ exchanged", "lacks \"`region`"},
		"guard errs":          {edit(t, column, 23, "system.tables", "system.nothing"), "replay-failed original", "000115_change.sql:23:"},
		"guard halts":         {edit(t, column, 15, "onFail:MARK_RAN", ""), "replay-failed original", `gives "1" and not "0"`},
		"header missing":      {without(column, 1), "replay-failed exchanged, replay-failed original", "traces_local_v2"},
		"signature changed": {formatted + "--changeset a:b\nALTER TABLE traces MODIFY COLUMN end_time Nullable(DateTime64(3, 'UTC'))",
			"replay-drift original, replay-drift exchanged, replay-drift wrapped", "signature"},
	} {
		t.Run(name, func(t *testing.T) {
			r := must(replayOf(t, shipped(t, "traces"), after(t, c.text)))(t)
			var got []string
			for _, f := range r.Findings {
				got = append(got, fmt.Sprint(f.Code, " ", f.Layout))
			}
			if strings.Join(slices.Compact(got), ", ") != c.want || !strings.Contains(r.Text(), c.says) {
				t.Errorf("want %s with %q, got\n%s", c.want, c.says, r.Text())
			}
		})
	}
}

// odd has names that need quoting, no cluster, no wrap and no rehearsal schema.
func odd(t *testing.T) *plan.Plan {
	dir := t.TempDir()
	write(t, dir, "plan.yaml", `{version: 1, name: odd, database: my-db, tables: {live: "it's", successor: "it's 2"},
stages: [{name: a, uses: copy}, {name: b, uses: verify}, {name: c, uses: exchange}]}`)
	return must(plan.Load(dir + "/plan.yaml"))(t)
}

const oddHistory = formatted + `--property name:db value:my-db
--changeset a:1
CREATE DATABASE IF NOT EXISTS "${db}";
CREATE TABLE "${db}".first ON CLUSTER '{cluster}' (k UInt64, engine String) ENGINE = ReplicatedMergeTree('/t/{shard}/${db}', '{replica}') ORDER BY k;
CREATE TABLE queue (k UInt64) ENGINE = Kafka;
ALTER TABLE "${db}".first ON CLUSTER '{cluster}' ADD COLUMN at DateTime, ADD COLUMN ttl UInt8;
INSERT INTO first SELECT * FROM queue;
--changeset a:2
RENAME TABLE "${db}".first TO "${db}"."it's" ON CLUSTER '{cluster}';
CREATE TABLE "it's 2" AS "${db}"."it's" ENGINE ReplicatedMergeTree ORDER BY k;
`

func TestTablesComeFromTheChangelogIfItCreatesThem(t *testing.T) {
	dir := after(t, must(Change(odd(t), "RENAME COLUMN engine TO motor", ChangeOptions{}))(t))
	for _, schema := range []string{"", "CREATE TABLE `it's` (k UInt64) ENGINE = MergeTree ORDER BY k"} {
		p := odd(t)
		p.Rehearsal.Schema.Text = schema
		if _, err := replayOf(t, p, dir); fault.Of(err) != fault.Usage || !strings.Contains(err.Error(), "rehearsal.schema") {
			t.Errorf("with the schema %q: %v", schema, err)
		}
	}
	write(t, dir, "000001_tables.sql", oddHistory)
	r := must(replayOf(t, odd(t), dir))(t)
	if expect(t, r, ""); len(r.Runs) != 3 || len(r.Runs[2].Ran) != 1 {
		t.Error(r.Text())
	}
}

// Every kind of change is run on the server: twice, to show that it may be, and then its rollback.
func TestChangesAndTheirRollbacksRunInEveryLayout(t *testing.T) {
	s := scope{odd(t)}
	origin := must(s.origin([]*file{parse("", oddHistory, properties{})}))(t)
	for _, layout := range []state.Layout{original, exchanged, wrapped, rolledBack} {
		r := &replay{scope: s, layout: layout}
		if layout.RollbackBackup != state.Absent {
			r.layout = original
		}
		update := func(f ...*file) {
			t.Helper()
			if _, halted, err := r.update(t.Context(), f); halted != nil || err != nil {
				t.Fatal(layout.State(), halted, err)
			}
		}
		schemas := func() (all []string) {
			nodes := must(catalog.Read(t.Context(), r.cluster, s.names()...))(t)
			for _, table := range s.tables(layout) {
				if found := nodes[0].Tables[table.name]; found != nil {
					all = append(all, found.Create)
				}
			}
			return all
		}
		err := r.inScratch(t.Context(), sandboxtest.Server(t), func() error {
			update(origin...)
			if r.layout != layout {
				update(&file{changesets: []*changeset{{forward: statements(`RENAME TABLE "it's 2" TO "it's_post_rollback_backup"`, 1)}}})
			}
			if err := r.arrange(t.Context()); err != nil {
				return err
			}
			for _, c := range []struct {
				alter, rollback, shows string
				wrapperToo             bool
			}{
				{"ADD COLUMN `a;b` String DEFAULT 'x\n--changeset a:b' CODEC(LZ4) TTL at + 1 AFTER k", "", "`k` UInt64, `a;b` String DEFAULT 'x\\n--changeset a:b'", true},
				{"ADD COLUMN c Int64 DEFAULT ttl + 1, ADD INDEX i c TYPE minmax, MATERIALIZE INDEX i SETTINGS mutations_sync = 1", "", "DEFAULT ttl + 1", true},
				{"RENAME COLUMN engine TO motor", "", "`motor`", true},
				{"DROP COLUMN ttl", "ADD COLUMN ttl UInt8", "`at` DateTime)", true},
				{"MODIFY COLUMN engine CODEC(ZSTD(3))", "MODIFY COLUMN engine REMOVE CODEC", "ZSTD(3)", false},
				{"ADD PROJECTION p (SELECT * ORDER BY at), ADD CONSTRAINT x CHECK k > 0", "", "PROJECTION p", false},
				{"MODIFY SETTING max_suspicious_broken_parts = 7, min_rows_for_wide_part = 7", "RESET SETTING max_suspicious_broken_parts, min_rows_for_wide_part", "wide_part = 7", false},
			} {
				before := schemas()
				f := parse("", must(Change(s.Plan, c.alter, ChangeOptions{Rollback: c.rollback}))(t), properties{})
				update(f, f)
				for _, create := range schemas() {
					if want := c.wrapperToo || !strings.Contains(create, "Distributed"); strings.Contains(create, c.shows) != want {
						t.Errorf("%s in %s left %s", c.alter, layout.State(), create)
					}
				}
				for _, changeset := range f.changesets {
					changeset.forward = changeset.rollback
				}
				update(f)
				if diff := cmp.Diff(before, schemas()); diff != "" {
					t.Errorf("the rollback of %s in %s: %s", c.alter, layout.State(), diff)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
