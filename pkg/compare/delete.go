package compare

import (
	"context"
	"maps"
	"slices"

	"orchestrate/pkg/mapping"
	"orchestrate/sqltmpl"
)

// OwnMark is a literal that stands in every delete of the tool's own.
const OwnMark = "'deleted by orchestrate'"

// deleteBytes bounds the keys in one mutation, whose text must fit a Keeper node of 1 MiB.
const deleteBytes = 400 << 10

// scopedPartitions is the most that a delete names in an unreplicated table. There it visits every part
// in any case, and each partition that it names is one more command to analyse for each part.
const scopedPartitions = 4

// Located is a key, and a partition of To that holds rows of it.
type Located struct {
	mapping.Key
	Partition string
}

// Place returns the Located itself, for the types that embed one.
func (l Located) Place() Located { return l }

// Placed is anything that embeds a Located.
type Placed interface{ Place() Located }

// KeysOf lists the keys of some rows.
func KeysOf[T Placed](rows []T) []mapping.Key {
	keys := make([]mapping.Key, len(rows))
	for i, row := range rows {
		keys[i] = row.Place().Key
	}
	return keys
}

// deletion is a condition on the rows of one partition or, if that is empty, of all.
type deletion struct{ Partition, Where string }

// DeleteRows deletes rows from To in as few mutations as their size allows.
// where gives the condition for some rows.
func DeleteRows[T Placed](ctx context.Context, p Pair, rows []T, where func([]T) string) error {
	byPartition := map[string][]T{}
	for _, row := range rows {
		byPartition[row.Place().Partition] = append(byPartition[row.Place().Partition], row)
	}
	if len(byPartition) > scopedPartitions && !p.To.Table.Replicated() {
		byPartition = map[string][]T{"": rows}
	}
	var deletions []deletion
	for _, partition := range slices.Sorted(maps.Keys(byPartition)) {
		rows := byPartition[partition]
		for some := range slices.Chunk(rows, max(1, deleteBytes/2/(len(rows[0].Place().Literal)+48))) {
			deletions = append(deletions, deletion{partition, where(some)})
		}
	}
	return p.delete(ctx, deletions)
}

// delete runs deletions on To and waits for them on every replica. It sends nothing for an empty list.
func (p Pair) delete(ctx context.Context, deletions []deletion) error {
	for len(deletions) > 0 {
		n, size := 1, len(deletions[0].Where)
		for ; n < len(deletions) && size+len(deletions[n].Where) <= deleteBytes; n++ {
			size += len(deletions[n].Where)
		}
		err := p.Conn.Mutate(ctx, sqltmpl.Render("repair.delete", struct {
			Table, Mark string
			Deletes     []deletion
		}{p.To.Name, OwnMark, deletions[:n]}))
		if err != nil {
			return err
		}
		deletions = deletions[n:]
	}
	return nil
}
