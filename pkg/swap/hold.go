package swap

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"orchestrate/pkg/catalog"
)

// Hold is a set of table settings that a swap changes for its duration.
type Hold []string

var (
	// Merges keeps parts apart, so that their block numbers tell who wrote them.
	// It lets go by itself when a partition has many parts: a dead tool cannot cause "too many parts".
	Merges = Hold{"min_parts_to_merge_at_once", "max_parts_to_merge_at_once"}
	// Mutations keeps the finished ones, which are the record of deletes, and lets new ones use the whole pool.
	// By default a mutation gets a dozen parts at a time, and sleeps for up to a second between dozens.
	Mutations = Hold{"finished_mutations_to_keep", "number_of_free_entries_in_pool_to_execute_mutation"}
	// Both is everything that a swap holds.
	Both = slices.Concat(Merges, Mutations)
)

const (
	// heldParts is well under the 1,000 parts at which the server starts to delay inserts.
	heldParts     = 300
	heldMutations = 10_000
)

// Saved lists those of the held settings that a table sets itself.
func Saved(t *catalog.Table) []catalog.Definition {
	return slices.DeleteFunc(t.Settings(), func(s catalog.Definition) bool { return !slices.Contains(Both, s.Name) })
}

// HoldSQL puts a hold on a table.
func (e Estate) HoldSQL(t *catalog.Table, hold Hold) string {
	parts := heldParts
	for _, limit := range []string{"parts_to_delay_insert", "parts_to_throw_insert"} {
		if n, err := strconv.Atoi(t.Setting(limit)); err == nil && n > 0 {
			parts = min(parts, max(n/2, 1))
		}
	}
	var settings []string
	for i, value := range []int{parts, 2 * parts, heldMutations, 0} {
		if slices.Contains(hold, Both[i]) {
			settings = append(settings, Both[i]+" = "+strconv.Itoa(value))
		}
	}
	return e.alter(t.Name, "MODIFY", settings)
}

// Release puts a hold's settings back as they were saved.
func (e Estate) Release(ctx context.Context, table string, hold Hold, saved []catalog.Definition) error {
	for _, statement := range e.ReleaseSQL(table, hold, saved) {
		if err := e.DDL(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ReleaseSQL is what Release sends.
func (e Estate) ReleaseSQL(table string, hold Hold, saved []catalog.Definition) (statements []string) {
	var reset, restore []string
	for _, name := range hold {
		if i := slices.IndexFunc(saved, func(s catalog.Definition) bool { return s.Name == name }); i >= 0 {
			restore = append(restore, name+" = "+saved[i].SQL)
		} else {
			reset = append(reset, name)
		}
	}
	if len(reset) > 0 {
		statements = append(statements, e.alter(table, "RESET", reset))
	}
	if len(restore) > 0 {
		statements = append(statements, e.alter(table, "MODIFY", restore))
	}
	return statements
}

func (e Estate) alter(table, verb string, settings []string) string {
	return "ALTER TABLE " + e.Table(table) + e.On() + " " + verb + " SETTING " + strings.Join(settings, ", ")
}
