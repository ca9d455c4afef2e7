package reconcile

import (
	"context"
	"fmt"
	"slices"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/sqltmpl"
)

// redo finishes the application's deletes that one of the sweep's has overtaken. An unreplicated table numbers a mutation
// before it registers it. If a later one gets to a part in between, the earlier counts as done there, and is acknowledged.
func (s *Sweep) redo(ctx context.Context) error {
	for round, again := 0, !s.To.Table.Replicated(); again && round < maxRounds; round++ {
		queries, err := s.overtaken(ctx)
		if err != nil {
			return err
		}
		again = false
		err = compare.Batches(ctx, s.Pair, queries, func(found []struct {
			compare.Located
			Ref uint64
		}) error {
			rows := make([]Row, len(found))
			for i, one := range found {
				rows[i] = Row{Located: one.Located, Ref: one.Ref}
			}
			again = true // this delete may overtake another
			return s.remove(ctx, rows, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// overtaken lists queries for the rows that a delete should have removed, by the time that the sweep's last one ended.
func (s *Sweep) overtaken(ctx context.Context) (queries []string, err error) {
	history, err := changes.Since(ctx, s.Conn, s.To.Table, s.Snapshot)
	var conditions []string
	due := 0
	for _, m := range history.Mutations {
		switch effect, condition := changes.Read(m.Command, s.To.Table, s.Aliases); {
		case effect == changes.Update:
			return nil, err // rows may have come to match since, and the run ends in doubt anyway
		case effect == changes.Delete:
			conditions = append(conditions, fmt.Sprintf("%s AND %s < %d", condition, sqltmpl.Render("part.last", s.To), m.ID))
		case m.Done && changes.Own(m.Command):
			due = len(conditions)
		}
	}
	for some := range slices.Chunk(conditions[:due], changes.PerQuery) {
		queries = append(queries, sqltmpl.Render("sweep.overtaken", source{Side: s.To, Conditions: some}))
	}
	return queries, err
}
