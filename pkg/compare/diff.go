// Package compare finds the keys on which two tables differ, and makes them equal.
package compare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// Pair is the two tables of one shard.
type Pair struct {
	Conn *ch.Conn
	mapping.Route
	// Only, if set, picks the differences that count.
	Only func(context.Context, []Diff) ([]Diff, error)
}

// Diff is one key on which the tables differ.
type Diff struct {
	mapping.Key
	// Source and Target count the key's rows in From and To: at most one in keyed tables.
	Source, Target uint64
	// State changes when the key's content in From does.
	State uint64
	// Outranks is set when inserting from From is enough to mend the key.
	Outranks bool
	// Newer is set when To has a higher version than From.
	Newer bool
}

// Kind says in one word what is wrong in To.
func (d Diff) Kind() string {
	switch {
	case d.Source > d.Target:
		return "missing"
	case d.Source < d.Target:
		return "surplus"
	}
	return "changed"
}

// Keys lists the keys of some differences.
func Keys(diffs []Diff) []mapping.Key {
	keys := make([]mapping.Key, len(diffs))
	for i, d := range diffs {
		keys[i] = d.Key
	}
	return keys
}

// Scope is a condition on rows, spelled for either side. It never splits a key.
type Scope func(mapping.Side) string

// Within is the scope of a range of Identity.Ranges.
func (p Pair) Within(r mapping.Range) Scope {
	return func(s mapping.Side) string { return p.Ranges.Within(s, r) }
}

// Sample narrows a scope to one key in n, the same on both sides.
func (scope Scope) Sample(n uint64) Scope {
	if n <= 1 {
		return scope
	}
	return func(s mapping.Side) string {
		return fmt.Sprintf("%s AND cityHash64(%s) %% %d = 0", scope(s), strings.Join(append([]string{s.ID}, s.Key...), ", "), n)
	}
}

// Where narrows a scope by a condition on the new table's columns, if there is one.
func (scope Scope) Where(m *mapping.Mapping, condition string) Scope {
	if condition == "" {
		return scope
	}
	return func(s mapping.Side) string {
		if s.Name == m.Old.Name {
			return scope(s) + " AND (" + m.Forward().Express(condition) + "\n)"
		}
		return scope(s) + " AND (" + condition + "\n)"
	}
}

// Shallow compares only keys and versions, which reads a small part of a wide table.
func (p Pair) Shallow() Pair {
	if p.Keyed {
		for _, s := range []*mapping.Side{&p.From, &p.To} {
			s.Hash = "bitOr(cityHash64(" + s.Version + "), 1)"
		}
	}
	return p
}

type side struct {
	mapping.Side
	Where         string
	Source, Keyed bool
}

// buckets is enough that a few thousand differing rows leave most of a range out of the second pass.
const buckets = 65536

func bucket(id string) string { return fmt.Sprintf("bitShiftRight(%s, 1) %% %d", id, buckets) }

func (p Pair) render(template string, scope Scope) string {
	var group []string
	for i := range p.Key {
		group = append(group, "_k"+strconv.Itoa(i))
	}
	// Differences come in the old table's order, so that the keys of a batch lie in few granules.
	var order []string
	for _, term := range p.Order {
		if i := slices.Index(p.Key, term); i >= 0 {
			order = append(order, group[i])
		}
	}
	return sqltmpl.Render(template, struct {
		From, To            side
		Literal, Bucket     string
		Group, Order        []string
		Exclusive, LastWins bool
	}{
		side{p.From, scope(p.From), true, p.Keyed}, side{p.To, scope(p.To), false, p.Keyed},
		p.Key.Tuple(group), bucket("_id"), append(group, "_id"), append(order, "_id"), p.Exclusive, p.LastWins(),
	})
}

// SQL is the statement that compares a scope.
func (p Pair) SQL(scope Scope) string {
	if p.Keyed {
		return p.render("compare.keys", scope)
	}
	return p.render("compare.counts", scope)
}

// Scan compares a scope in one pass, and hands over the differences in batches.
func (p Pair) Scan(ctx context.Context, scope Scope, each func([]Diff) error) error {
	if !p.Keyed {
		differing, err := ch.Select[string](ctx, p.Conn, p.render("compare.buckets", scope))
		if err != nil || len(differing) == 0 {
			return err
		}
		whole := scope
		scope = func(s mapping.Side) string {
			return fmt.Sprintf("%s AND %s IN (%s)", whole(s), bucket(s.ID), strings.Join(differing, ", "))
		}
	}
	return Batches(ctx, p, []string{p.SQL(scope)}, func(diffs []Diff) (err error) {
		if diffs, err = p.pick(ctx, diffs); err != nil || len(diffs) == 0 {
			return err
		}
		return each(diffs)
	})
}

// Diffs compares one batch of keys.
func (p Pair) Diffs(ctx context.Context, keys []mapping.Key) ([]Diff, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	diffs, err := ch.Select[Diff](ctx, p.Conn, p.SQL(func(s mapping.Side) string { return s.Among(keys) }))
	if err != nil {
		return nil, err
	}
	return p.pick(ctx, diffs)
}

func (p Pair) pick(ctx context.Context, diffs []Diff) ([]Diff, error) {
	if p.Only == nil || len(diffs) == 0 {
		return diffs, nil
	}
	return p.Only(ctx, diffs)
}

// Persisting compares some differences again, and keeps those whose source held
// still. The others are in motion, and say nothing about the copy.
func (p Pair) Persisting(ctx context.Context, before []Diff) ([]Diff, error) {
	states := make(map[mapping.Key]uint64, len(before))
	for _, d := range before {
		states[d.Key] = d.State
	}
	now, err := p.Diffs(ctx, Keys(before))
	return slices.DeleteFunc(now, func(d Diff) bool { return states[d.Key] != d.State }), err
}

// Sync makes this replica see what the others have acknowledged.
func (p Pair) Sync(ctx context.Context) error {
	for _, s := range []mapping.Side{p.From, p.To} {
		if s.Table.Replicated() && s.Name == s.Table.SQL() && !p.Conn.ReadOnly {
			if err := p.Conn.Sync(ctx, s.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Label writes a key for people.
func Label(key mapping.Key) string { return sqltext.Printable(key.String()) }
