package catalog

import (
	"slices"
	"testing"
)

func TestAReplicatedEngineIsReadWithoutItsKeeperPath(t *testing.T) {
	table := &Table{
		Engine: "ReplicatedReplacingMergeTree",
		EngineFull: "ReplicatedReplacingMergeTree('/t/{shard}', '{replica}', `the version`, gone) PARTITION BY ttl ORDER BY (k, 'SETTINGS') " +
			"TTL at + toIntervalDay(1) SETTINGS storage_policy = 'a, b', index_granularity = 8192",
		Create: "CREATE TABLE db.t (`k` UInt8, `note` String TTL at + toIntervalDay(1), `ttl` UInt8, INDEX `by k` k TYPE minmax GRANULARITY 1) ENGINE = ..."}
	version, tombstone := table.Versioning()
	for _, c := range [][2]string{
		{version, "the version"},
		{tombstone, "gone"},
		{table.TTL(), "at + toIntervalDay(1)"},
		{table.Setting("storage_policy"), "'a, b'"},
		{table.Definitions("INDEX")[0].Name, "by k"},
		{
			table.LocalEngine(Definition{"index_granularity", "1"}),
			"ReplacingMergeTree(`the version`, gone) PARTITION BY ttl ORDER BY (k, 'SETTINGS') SETTINGS index_granularity = 1, storage_policy = 'a, b'",
		},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	if got := table.ExpiringColumns(); !slices.Equal(got, []string{"note"}) {
		t.Errorf("columns with a TTL: %q", got)
	}
}
