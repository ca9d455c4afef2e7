package compare

import (
	"slices"
	"testing"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestBatchesHandOverEveryRowOnceAndKeepToTheirSize(t *testing.T) {
	conn, err := ch.Dial(t.Context(), sandboxtest.Database(t).DSN, ch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	wide := Pair{Conn: conn}
	wide.From.Table = &catalog.Table{Rows: 1, RawBytes: batchBytes}
	var sizes []int
	var next uint64
	err = Batches(t.Context(), wide, []string{"SELECT number FROM numbers(130)", "SELECT number FROM numbers(130, 120)"}, func(batch []uint64) error {
		sizes = append(sizes, len(batch))
		for _, n := range batch {
			if n != next {
				t.Fatalf("got row %d, want %d", n, next)
			}
			next++
		}
		return nil
	})
	if want := []int{batchFloor, batchFloor, 50}; err != nil || !slices.Equal(sizes, want) {
		t.Errorf("batches of %v, want %v: %v", sizes, want, err)
	}
}
