package copier

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
)

// uncovered counts the rows of a table that are not in exactly one chunk.
func (f *fixture) uncovered(chunks []Chunk) string {
	conditions := make([]string, len(chunks))
	for i, chunk := range chunks {
		conditions[i] = "(" + chunk.Where(f.Identity, f.From) + ")"
	}
	return f.db.String("SELECT countIf(arraySum([" + strings.Join(conditions, ", ") + "]) != 1) FROM src")
}

func TestChunksCoverEveryRowOnce(t *testing.T) {
	const columns = " (tenant String, at DateTime64(3, 'Europe/Berlin'), n Int64, maybe Nullable(UInt8), INDEX by_n n TYPE set(0)) ENGINE = MergeTree "
	rows := func(seed, count int) string {
		// The times lie on both sides of 1970, and the names need quoting.
		return fmt.Sprintf(`INSERT INTO src WITH cityHash64(number, %d) AS h SELECT ['', 'it''s', 'a\\b', '\xff\0', 'é', 'z'][1 + h %% 6],
			fromUnixTimestamp64Milli(toInt64(h %% 1000) * 40000000 - 15000000000), toInt64(h %% 101) - 50, nullIf(h %% 3, 0) FROM numbers(%d)`, seed, count)
	}
	for i, keys := range [][2]string{
		{"(tenant, at, n)", "toYYYYMM(at)"}, {"(at, tenant)", "(tenant, n > 0)"}, {"(n, maybe)", "tuple()"}, {"tuple()", "n % 7"}, {"at", "(n % 3, maybe)"},
	} {
		t.Run("order by "+keys[0]+" partition by "+keys[1], func(t *testing.T) {
			const nullable = " SETTINGS allow_nullable_key = 1"
			f := setUp(t, sandboxtest.Database(t), ch.Options{}, "CREATE TABLE src"+columns+"ORDER BY "+keys[0]+nullable,
				"CREATE TABLE dst"+columns+"PARTITION BY "+keys[1]+" ORDER BY n"+nullable, rows(1, 2000))
			random := rand.New(rand.NewPCG(uint64(i), 0))
			var plans [][]Chunk
			for range 4 {
				f.Pace.Workers, f.Pace.ChunkRows, f.Pace.BlockBytes = 1+random.IntN(8), 100+random.Uint64N(500), plan.Size(500+random.IntN(5000))
				plans = append(plans, f.chunks())
			}
			f.db.Exec(rows(2, 500), "INSERT INTO src VALUES ('\\xff\\xff', '2290-01-01', 9000, 9), ('', '1901-01-01', -9000, NULL)")
			for _, chunks := range plans {
				if len(chunks) < 2 {
					t.Fatalf("the table was not cut: %v", chunks)
				}
				if wrong := f.uncovered(chunks); wrong != "0" {
					t.Fatalf("%s rows are not in exactly one of %v", wrong, chunks)
				}
			}
			if f.uncovered(plans[0][1:]) == "0" {
				t.Fatal("control: no row is missed without the first chunk")
			}
		})
	}
}

func TestChunksKeepToTheBudgetOnATableWithASetIndex(t *testing.T) {
	const columns = " (k UInt64, kind UInt8, INDEX by_kind kind TYPE set(0)) ENGINE = MergeTree ORDER BY k"
	f := setUp(t, sandboxtest.Database(t), ch.Options{}, "CREATE TABLE src"+columns, "CREATE TABLE dst"+columns, "INSERT INTO src SELECT number, 1 FROM numbers(100000)")
	f.Pace.ChunkRows = 20_000
	for _, chunk := range f.chunks() {
		if rows, _ := strconv.Atoi(f.db.String("SELECT count() FROM src WHERE " + chunk.Where(f.Identity, f.From))); rows == 0 || rows > 40_000 {
			t.Errorf("%v has %d rows, for a budget of 20,000", chunk, rows)
		}
	}
}

// weeks appends partitions that share some rows evenly.
func weeks(partitions []partition, count int, rows uint64) []partition {
	for range count {
		partitions = append(partitions, partition{[]string{strconv.Itoa(len(partitions))}, rows / uint64(count)})
	}
	return partitions
}

func TestBandsGiveEveryWorkerAnEvenShare(t *testing.T) {
	for workers := 1; workers <= 8; workers++ {
		pace := defaults(t).Pace
		pace.Workers = workers
		bands := newPlanner(weeks(nil, 48, 192_000), 1000, pace).bands()
		if len(bands) != workers || slices.ContainsFunc(bands, func(b Chunk) bool { return b.Partitions > 48/workers+1 }) {
			t.Errorf("%d workers get %v", workers, bands)
		}
	}
}

// The figures are upper bounds: each band reads the whole source, and each block has rows for every partition of its band.
func TestProductionSizeStaysBounded(t *testing.T) {
	const rows, rowBytes, farFuture = 270_000_000, 54 << 10, 270_000_000 * 4 / 100
	p := newPlanner(weeks(weeks(nil, 104, rows-farFuture), 1500, farFuture), rowBytes, defaults(t).Pace)
	var chunks, covered uint64
	var parts float64
	bands := p.bands()
	for _, band := range bands {
		size := p.chunkRows(band)
		if size*rowBytes > uint64(p.ChunkBytes) {
			t.Errorf("a chunk of %d rows is over the budget", size)
		}
		count := (band.Rows + size - 1) / size
		chunks, covered = chunks+count, covered+band.Rows
		// A chunk ends with a block that is not full.
		parts += p.parts(band) + float64(count)*float64(band.Partitions)
	}
	blocks := p.blocks(p.whole())
	if covered != p.whole().Rows || len(bands) > 12 || parts > 50*blocks {
		t.Errorf("%d bands hold %d rows, and write %.0f parts from %.0f blocks", len(bands), covered, parts, blocks)
	}
	if unbanded := p.parts(p.whole()); unbanded < 1000*blocks {
		t.Errorf("control: a single band writes only %.0f parts", unbanded)
	}
	page, err := os.ReadFile("../../docs/performance.md")
	succeed(t, err)
	figures := fmt.Sprintf("| The planner's %d bands, in %s chunks | %[1]dx | %.1[3]f million |", len(bands), humanize.Comma(int64(chunks)), parts/1e6)
	if !strings.Contains(string(page), figures) {
		t.Errorf("docs/performance.md lacks the row\n%s\nfor %v", figures, bands)
	}
}
