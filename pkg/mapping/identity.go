package mapping

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

// Identity is what makes two rows the same row.
type Identity struct {
	// Keyed tables keep one row for each key: the coarser of the two sorting keys.
	// In the others a row is its content, and has a count.
	Keyed bool
	// Versioned tables rank a key's rows by a column, and otherwise by arrival.
	Versioned bool
	// Coarser is set when several old keys can be one new key, and Finer for the opposite.
	Coarser, Finer bool
	// Splits is set when the new partition key can put one key's versions in different partitions.
	Splits bool
	// Key holds those parts of the key that can be written as literals.
	Key Axis
	// Ranges cuts both tables alike, without splitting a key. It may be empty.
	Ranges Axis
	// Partitions is the new table's partition key, and Order the start of the old one's primary key.
	Partitions, Order Axis
}

// identify works out the Identity, and how each side spells it.
func (m *Mapping) identify(ctx context.Context, conn *ch.Conn) error {
	old, next := m.Old.Table, m.New.Table
	oldKey, newKey := sqltext.Elements(old.SortingKey), sqltext.Elements(next.SortingKey)
	partition := sqltext.Elements(next.PartitionKey)
	version, _ := next.Versioning()
	m.Keyed, m.Versioned = next.Family() == keyedEngine, version != ""

	key := newKey
	if m.Keyed {
		m.Coarser, m.Finer = !determines(old, newKey, oldKey), !determines(next, oldKey, newKey)
		m.Splits = !determines(next, newKey, partition)
		if m.Coarser && m.Finer {
			return fault.Refused.Errorf("neither sorting key, (%s) or (%s), contains the other, so the two tables disagree on which rows replace each other. "+
				"Keep every column of the old key in the new one, in any order", old.SortingKey, next.SortingKey)
		}
		if m.Finer {
			key = oldKey
		}
	}
	shared := slices.DeleteFunc(slices.Clone(oldKey), func(expr string) bool { return !m.unchanged(expr) })
	if !m.Keyed {
		key = union(newKey, shared) // both keys, so that a list of rows prunes in both tables
	}
	terms, err := m.terms(ctx, conn, union(key, union(partition, shared)))
	if err != nil {
		return err
	}
	var whole []Term
	for _, expr := range key {
		whole = append(whole, terms[expr])
	}
	m.Key = slices.DeleteFunc(slices.Clone(whole), func(t Term) bool { return !t.literal() })
	m.Partitions, m.Order = prefix(terms, partition), prefix(terms, sqltext.Elements(old.PrimaryKey))
	for i, expr := range sqltext.Elements(next.PrimaryKey) {
		if i >= len(m.Order) || m.Order[i].New != expr {
			break
		}
		m.Ranges = m.Order[:i+1]
	}
	if len(m.Ranges) == 0 && (!m.Keyed || determines(next, key, partition)) {
		m.Ranges = m.Partitions
	}
	m.spell(whole, slices.DeleteFunc(oldKey, func(expr string) bool { return slices.Contains(key, expr) && m.unchanged(expr) }))
	return nil
}

func union(a, b []string) []string {
	return append(slices.Clone(a), slices.DeleteFunc(slices.Clone(b), func(s string) bool { return slices.Contains(a, s) })...)
}

// determines reports whether rows that agree on key must agree on exprs, which are over t's columns.
func determines(t *catalog.Table, key, exprs []string) bool {
	for _, expr := range exprs {
		if slices.ContainsFunc(key, func(k string) bool { return sqltext.Same(k, expr) }) {
			continue
		}
		for _, name := range sqltext.Names(expr) {
			c, isColumn := t.Column(name)
			inKey := slices.ContainsFunc(key, func(k string) bool { return sqltext.Same(k, sqltext.Ident(name)) })
			if isColumn && !inKey && (!c.Derived() || !sqltext.Repeatable(c.Expression) || !determines(t, key, []string{c.Expression})) {
				return false
			}
		}
	}
	return true
}

// unchanged reports whether an expression over the old columns has the same value on the new table.
func (m *Mapping) unchanged(expr string) bool {
	return m.Back().Express(expr) == expr && m.Forward().Express(expr) == expr
}

// terms spells expressions over the new table's columns for both sides, and asks the server for their types.
func (m *Mapping) terms(ctx context.Context, conn *ch.Conn, exprs []string) (map[string]Term, error) {
	asks := make([]string, len(exprs))
	for i, expr := range exprs {
		asks[i] = "toTypeName(any(" + expr + "))"
	}
	types, err := ch.One[[]string](ctx, conn,
		fmt.Sprintf("SELECT CAST([%s], 'Array(String)') FROM %s WHERE 0", strings.Join(asks, ", "), m.New.Name),
		ch.Set("empty_result_for_aggregation_by_empty_set", 0))
	if err != nil {
		return nil, err
	}
	terms := map[string]Term{}
	for i, typ := range types {
		terms[exprs[i]] = Term{Old: m.Forward().Express(exprs[i]), New: exprs[i], Type: typ}
	}
	return terms, nil
}

// prefix is the longest start of exprs that can be written as literals.
func prefix(terms map[string]Term, exprs []string) (axis Axis) {
	for _, expr := range exprs {
		if !terms[expr].literal() {
			break
		}
		axis = append(axis, terms[expr])
	}
	return axis
}
