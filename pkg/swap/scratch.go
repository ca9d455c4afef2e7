package swap

import (
	"context"
	"fmt"

	"orchestrate/pkg/catalog"
	"orchestrate/sqltmpl"
)

// ScratchSQL creates the snapshot's table and the staging table, on one replica only.
// Neither merges by itself, so the snapshot stays hard links.
// A replicated table silently skips an attached part whose checksum it has seen, so each staged part gets a UUID.
func (e Estate) ScratchSQL(incoming *catalog.Table) []string {
	return []string{e.scratchSQL(e.Names.Base, incoming), e.StagingSQL(incoming)}
}

// StagingSQL creates the staging table alone.
func (e Estate) StagingSQL(incoming *catalog.Table) string {
	return e.scratchSQL(e.Names.Staging, incoming)
}

func (e Estate) scratchSQL(name string, incoming *catalog.Table) string {
	engine := incoming.LocalEngine(
		catalog.Definition{Name: "max_bytes_to_merge_at_max_space_in_pool", SQL: "0"},
		catalog.Definition{Name: "assign_part_uuids", SQL: "1"},
		catalog.Definition{Name: "non_replicated_deduplication_window", SQL: "0"})
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = %s", e.Table(name), incoming.SQL(), engine)
}

// SnapshotSQL links the incoming table's parts into the snapshot.
func (e Estate) SnapshotSQL(incoming *catalog.Table) string {
	return "ALTER TABLE " + e.Table(e.Names.Base) + " ATTACH PARTITION ALL FROM " + incoming.SQL()
}

// JournalSQL creates the journal on every node. keeperPath must be new, since a dropped table keeps its own for minutes.
func (e Estate) JournalSQL(keeperPath string) string {
	return sqltmpl.Render("sweep.journal", struct{ Name, On, Engine string }{e.Table(e.Names.Journal), e.On(), e.ReplicatedEngine(keeperPath)})
}

// Drop removes some of Names.Scratch from every node, in the order given.
func (e Estate) Drop(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := e.DDL(ctx, e.drop(name), anySize...); err != nil {
			return err
		}
	}
	return nil
}
