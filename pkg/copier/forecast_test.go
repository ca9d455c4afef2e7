package copier

import (
	"strconv"
	"testing"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestForecastNeedsNoWrite(t *testing.T) {
	server := sandboxtest.Start(t, sandbox.Options{Users: []sandbox.User{{Name: "reader", Readonly: 2, Grants: []string{"GRANT SELECT ON *.*"}}}})
	db := sandboxtest.On(t, server.Node)
	db.DSN = server.DSNAs("reader", db.Name)
	// The successor stores its text three times, once without compression, so the source's size says little.
	f := setUp(t, db, ch.Options{},
		"CREATE TABLE src (k UInt64, v String) ENGINE = ReplacingMergeTree ORDER BY k",
		`CREATE TABLE dst (k UInt64 CODEC(Delta, ZSTD), v String CODEC(ZSTD(3)), raw String MATERIALIZED upper(v) CODEC(NONE), other String DEFAULT reverse(raw),
			a UInt64 ALIAS k, n Nullable(Float64) CODEC(Gorilla), small UInt32 CODEC(T64), at DateTime CODEC(DoubleDelta), l LowCardinality(String),
			m Map(String, Array(Nullable(UInt8))), j JSON, d Dynamic, s AggregateFunction(uniq, UInt8)) ENGINE = ReplacingMergeTree PARTITION BY k % 3 ORDER BY k`,
		"INSERT INTO src SELECT number, repeat(hex(sipHash128(number)), 20) FROM numbers(9000)")
	f.Pace.Workers, f.Pace.ChunkRows, f.Pace.Pause = 2, 2000, time.Minute
	chunks := f.chunks()
	o, err := Forecast(t.Context(), f.Pair, f.Pace, chunks, 0)
	succeed(t, err)
	if o.Rows < 7000 || o.Rows > 11000 || o.Partitions != 3 || o.Copy <= 0 || o.Verify <= 0 || o.Pause != time.Duration((len(chunks)-1)/2)*time.Minute {
		t.Errorf("%+v for %d chunks", o, len(chunks))
	}
	db.Exec("INSERT INTO dst (k, v) SELECT * FROM src")
	disk, _ := strconv.ParseFloat(db.String("SELECT total_bytes FROM system.tables WHERE database = currentDatabase() AND name = 'dst'"), 64)
	if ratio := float64(o.DiskBytes) / disk; ratio < 0.7 || ratio > 1.3 {
		t.Errorf("foretold %d bytes, and the copy takes %.0f", o.DiskBytes, disk)
	}
	if float64(f.From.Table.DiskBytes) > disk/2 {
		t.Errorf("control: the source's own %d bytes would have done", f.From.Table.DiskBytes)
	}

	given, err := Forecast(t.Context(), f.Pair, f.Pace, chunks, float64(o.Rows)/60)
	if succeed(t, err); given.Copy.Round(time.Second) != time.Minute {
		t.Errorf("at a given rate: %v", given.Copy)
	}
}

func TestForecastOfAnEmptyTable(t *testing.T) {
	const columns = " (k UInt64) ENGINE = MergeTree PARTITION BY k ORDER BY k"
	f := setUp(t, sandboxtest.Database(t), ch.Options{}, "CREATE TABLE src"+columns, "CREATE TABLE dst"+columns)
	chunks := f.chunks()
	o, err := Forecast(t.Context(), f.Pair, f.Pace, chunks, 0)
	if succeed(t, err); len(chunks) != 1 || o.Rows != 0 || o.DiskBytes != 0 || o.Copy != 0 {
		t.Errorf("%+v for %v", o, chunks)
	}
}
