package copier

import (
	"strings"
	"testing"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
)

const dedupWindow = "SETTINGS non_replicated_deduplication_window = 100"

// halfWrite leaves what a cut INSERT does: whole parts of some partitions, and some copies of a row without the others.
func (f *fixture) halfWrite() {
	f.db.Exec("INSERT INTO dst SELECT * FROM src WHERE k % 10 < 4 ORDER BY ALL", "INSERT INTO dst SELECT DISTINCT * FROM src WHERE k % 10 = 4")
}

func TestHalfWrittenChunkIsRedone(t *testing.T) {
	for _, settings := range []string{"", dedupWindow} {
		t.Run(settings, func(t *testing.T) {
			f := duplicates(t, settings)
			f.Pace.ChunkRows = 1500
			chunks := f.chunks()
			f.halfWrite()
			succeed(t, f.copy(Attempt, chunks...))
			f.expect(none)

			// The same blocks a second time, which is what deduplication looks for.
			f.db.Exec("DELETE FROM dst WHERE k % 2 = 0")
			succeed(t, f.copy(Attempt, chunks[0]))
			if f.difference() == none {
				t.Fatal("redoing one chunk mended the others")
			}
			succeed(t, f.copy(Attempt, chunks[1:]...))
			f.expect(none)
		})
	}
}

func TestControlAPlainRetryDoublesRows(t *testing.T) {
	f := duplicates(t, "")
	f.halfWrite()
	succeed(t, f.copy(Nothing, f.chunks()...))
	f.expect("0 missing, 1300 surplus")
}

func TestControlDeduplicationDropsARedoneChunk(t *testing.T) {
	f := duplicates(t, dedupWindow)
	f.Template = plan.Template{Name: "deduplicated", Text: "INSERT INTO {{.New}} SELECT * FROM {{.Old}} WHERE {{.Where}} ORDER BY ALL " +
		"SETTINGS deduplicate_insert = 'enable', deduplicate_insert_select = 'force_enable'"}
	succeed(t, f.copy(Nothing, Chunk{}))
	f.db.Exec("DELETE FROM dst WHERE k = 0")
	succeed(t, f.copy(Attempt, Chunk{}))
	f.expect("3000 missing, 0 surplus")
}

func TestWholeChunkIsNotCopiedAgain(t *testing.T) {
	f := duplicates(t, "")
	succeed(t, f.copy(Nothing, Chunk{}))
	const parts = "SELECT groupArray(name) FROM system.parts WHERE database = currentDatabase() AND table = 'dst'"
	before := f.db.String(parts)
	succeed(t, f.copy(Attempt, Chunk{}))
	if after := f.db.String(parts); after != before {
		t.Errorf("the parts changed from %s to %s", before, after)
	}
}

func TestOutOfMemoryIsRetriedSmaller(t *testing.T) {
	const columns = " (k UInt64, v String) ENGINE = MergeTree ORDER BY k SETTINGS index_granularity = 256"
	f := setUp(t, sandboxtest.Database(t), ch.Options{Memory: 64 << 20}, "CREATE TABLE src"+columns, "CREATE TABLE dst"+columns,
		"INSERT INTO src SELECT number, repeat('x', 2000) FROM numbers(40000) SETTINGS max_block_size = 4000")
	statement, err := f.SQL(Chunk{})
	succeed(t, err)
	if err := f.Conn.Exec(t.Context(), statement); ch.Code(err) != ch.OutOfMemory {
		t.Fatalf("control: the plain statement gave %v", err)
	}
	succeed(t, f.copy(Attempt, Chunk{}))
	if got := f.db.String("SELECT (count(), uniqExact(k)) FROM dst"); got != "(40000,40000)" {
		t.Errorf("rows and keys: %s", got)
	}
	if len(f.warnings) == 0 || !strings.Contains(f.warnings[0], "in blocks of 64 MiB") {
		t.Errorf("warnings: %q", f.warnings)
	}

	f.db.Exec("TRUNCATE TABLE dst")
	f.Template = plan.Template{Name: "hungry", Text: "INSERT INTO {{.New}} SELECT max(k), arrayStringConcat(groupArray(v)) FROM {{.Old}}"}
	if err := f.copy(Nothing, Chunk{}); ch.Code(err) != ch.OutOfMemory {
		t.Errorf("a chunk that never fits gave %v", err)
	}
}

func TestOwnTemplateTakesThePlaceOfTheInsert(t *testing.T) {
	f := duplicates(t, "")
	f.Pace.ChunkRows = 1000
	f.Template = plan.Template{Name: "own", Text: "INSERT INTO {{.New}} ({{.Columns}}) SELECT {{.Values}} FROM {{.Old}}{{.Final}} WHERE {{.Where}} AND v != {{str \"01\"}}"}
	succeed(t, f.copy(Nothing, f.chunks()...))
	f.expect("3 missing, 0 surplus")

	f.Template.Text = "{{.Rows}}"
	says(t, f.copy(Nothing, Chunk{}), "own:1:2")
}
