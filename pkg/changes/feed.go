package changes

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// PerQuery is how many delete conditions one query evaluates.
const PerQuery = 100

// Feed nominates the keys that changed in a pair's From.
type Feed struct {
	compare.Pair
	Hints plan.Changes
	// Aliases are the names that the two tables may have had.
	Aliases []string
	// Least is compared whatever is nominated.
	Least Depth
}

// Depth is how much must be compared, beyond the keys that are nominated.
type Depth int

// The depths.
const (
	// Nominated needs nothing more.
	Nominated Depth = iota
	// Shallow needs all keys and versions: some deletes are unknown.
	Shallow
	// Deep needs every row.
	Deep
)

// Nomination is the queries that list the keys.
type Nomination struct {
	// Written reads From. Deleted and Announced read To, where the deleted rows still are.
	Written            string
	Deleted, Announced []string
	Depth              Depth
}

// Queries lists all three.
func (n Nomination) Queries() []string {
	return slices.Concat([]string{n.Written}, n.Deleted, n.Announced)
}

// Nominate finds what changed since a mark, among some keys or, given none, among all.
func (f Feed) Nominate(ctx context.Context, mark Mark, among []mapping.Key) (n Nomination, err error) {
	history, err := Since(ctx, f.Conn, f.From.Table, mark)
	if err != nil {
		return n, err
	}
	growth, err := mark.Growth(ctx, f.Conn, f.From.Table)
	if err != nil {
		return n, err
	}
	n.Depth = f.Least
	// A delete can empty a part too, and is then nominated in its own right.
	if history.Cut || growth.Shrunk && len(history.Mutations) == 0 {
		n.Depth = max(n.Depth, Shallow)
	}
	var conditions []string
	for _, m := range history.Mutations {
		switch effect, condition := Read(m.Command, f.From.Table, f.Aliases); effect {
		case Delete:
			conditions = append(conditions, "("+f.Reverse().Express(condition)+")")
		case BlindDelete:
			n.Depth = max(n.Depth, Shallow)
		case Update:
			n.Depth = Deep
		}
	}
	if len(f.Hints.Written) == 0 && growth.Mixed > max(growth.Rows/4, 10_000) {
		n.Depth = Deep // one pass costs less than so many lookups
	}
	for some := range slices.Chunk(conditions, PerQuery) {
		n.Deleted = append(n.Deleted, Matching(f.To, within(f.To, among)+" AND ("+strings.Join(some, " OR ")+")"))
	}
	if f.Hints.Deleted != nil {
		n.Announced = []string{Matching(f.To, within(f.To, among)+" AND "+f.Announced(f.To, mark.Since))}
	}
	n.Written = f.Written(mark, among)
	return n, nil
}

func within(s mapping.Side, keys []mapping.Key) string {
	if len(keys) == 0 {
		return "1"
	}
	return s.Among(keys)
}

// Written is the query for the keys of rows written since a mark, among some keys or, given none, among all.
func (f Feed) Written(mark Mark, among []mapping.Key) string {
	partitions := slices.Sorted(maps.Keys(mark.Blocks))
	blocks := make([]string, len(partitions))
	for i, partition := range partitions {
		blocks[i] = strconv.FormatInt(mark.Blocks[partition], 10)
	}
	return sqltmpl.Render("changes.written", struct {
		mapping.Side
		Partitions, Blocks, Times []string
		Since                     int64
		Where                     string
	}{f.From, partitions, blocks, f.Hints.Written, mark.Since, within(f.From, among)})
}

// Matching is the query for the keys of the rows that meet a condition.
func Matching(s mapping.Side, where string) string {
	return sqltmpl.Render("changes.matching", struct {
		mapping.Side
		Where string
	}{s, where})
}

// Announced is the condition that the bridge names a row, in an event at or after a time in microseconds.
func (f Feed) Announced(s mapping.Side, since int64) string {
	bridge := f.Hints.Deleted
	if bridge == nil {
		return "0"
	}
	var columns, values []string
	for _, name := range slices.Sorted(maps.Keys(bridge.Key)) {
		column, _ := s.Table.Column(name)
		typ, value := column.Type, sqltext.Ident(bridge.Key[name])
		for _, wrapper := range []string{"LowCardinality", "Nullable"} {
			if outer, inside, _ := sqltext.Call(typ); outer == wrapper {
				typ = inside
			}
		}
		columns = append(columns, sqltext.Ident(name))
		values = append(values, "accurateCastOrNull("+value+", "+sqltext.String(typ)+")")
	}
	return sqltmpl.Render("changes.announced", struct {
		Columns, Values     []string
		Bridge, Where, Time string
		Since               int64
	}{columns, values, sqltext.Table(s.Table.Database, bridge.Table), bridge.Where, bridge.Time, since})
}

// Set runs queries for keys.
func (f Feed) Set(ctx context.Context, queries ...string) (map[mapping.Key]bool, error) {
	set := map[mapping.Key]bool{}
	for _, query := range queries {
		err := ch.Each(ctx, f.Conn, query, func(key mapping.Key) error {
			set[key] = true
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

// OnlyDeletes makes a filter for Pair.Only that lets deletes made since the mark
// through, and no write. A key that was deleted and written again counts as deleted.
func (f Feed) OnlyDeletes(mark Mark) func(context.Context, []compare.Diff) ([]compare.Diff, error) {
	return func(ctx context.Context, diffs []compare.Diff) ([]compare.Diff, error) {
		n, err := f.Nominate(ctx, mark, compare.Keys(diffs))
		if err != nil {
			return nil, err
		}
		if n.Depth == Nominated {
			n.Announced = nil // the bridge may name deletes that never ran
		}
		deleted, err := f.Set(ctx, slices.Concat(n.Deleted, n.Announced)...)
		var kept []compare.Diff
		for _, d := range diffs {
			if d.Target > 0 && (d.Source == 0 || deleted[d.Key]) {
				kept = append(kept, compare.Diff{Key: d.Key, Target: d.Target})
			}
		}
		return kept, err
	}
}
