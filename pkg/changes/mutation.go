package changes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// Effect is what a mutation does to rows.
type Effect int

// The effects.
const (
	// Harmless changes no row's content, or is the tool's own.
	Harmless Effect = iota
	// Delete removes the rows that match a condition which can be evaluated again.
	Delete
	// BlindDelete removes rows by a condition which cannot.
	BlindDelete
	// Update rewrites rows in place.
	Update
)

// Mutation is one command in system.mutations.
type Mutation struct {
	ID      int64
	Command string
	Done    bool
	// Blocks says where it stands among the inserts of each of Partitions.
	Partitions []string
	Blocks     []int64
}

// Precedes reports whether the mutation came before a block, and so left its rows alone.
func (m Mutation) Precedes(partition string, block int64) bool {
	// An unreplicated table numbers all partitions together, under the empty name.
	i := slices.IndexFunc(m.Partitions, func(p string) bool { return p == partition || p == "" })
	return i < 0 || m.Blocks[i] < block
}

// Own reports whether a command is a delete of the tool's.
func Own(command string) bool {
	return strings.HasSuffix(strings.TrimRight(command, ")"), "notEmpty("+compare.OwnMark)
}

// Read tells what a command does. For a Delete it gives the condition, over t's columns.
// aliases are the names that the table may have had when the command was written.
func Read(command string, t *catalog.Table, aliases []string) (Effect, string) {
	if Own(command) {
		return Harmless, ""
	}
	if before, inside, after := sqltext.Call(command); before == "" && after == "" {
		command = inside
	}
	head, where, _ := sqltext.Cut(command, "WHERE")
	action, partition, scoped := sqltext.Cut(head, "IN", "PARTITION")
	tokens := sqltext.Tokens(action)
	switch {
	case len(tokens) == 0:
		return Harmless, ""
	case sqltext.Same(action, "DELETE") || sqltext.Same(action, "UPDATE _row_exists = 0"):
	case tokens[0].Is("UPDATE") || tokens[0].Is("CLEAR") && len(tokens) > 1 && tokens[1].Is("COLUMN"):
		return Update, ""
	default:
		return Harmless, ""
	}
	key := strings.Join(sqltext.Elements(t.PartitionKey), ", ")
	condition := "(" + unqualify(where, t.Database, aliases) + ")"
	if _, id, byID := sqltext.Cut(partition, "ID"); scoped && key != "" && !sqltext.Same(partition, "ALL") {
		if byID {
			condition += " AND partitionId(" + key + ") = " + id
		} else {
			condition += " AND tuple(" + key + ") = tuple(" + strings.Join(sqltext.Elements(partition), ", ") + ")"
		}
	}
	if where == "" || !sqltext.Repeatable(condition) {
		return BlindDelete, ""
	}
	return Delete, condition
}

// unqualify drops the database and table in front of column names.
func unqualify(expr, database string, tables []string) string {
	tokens := sqltext.Tokens(expr)
	for i := len(tokens) - 2; i >= 0; i-- {
		name := tokens[i].Value()
		if tokens[i].Kind != sqltext.Literal && tokens[i+1].Is(".") && (name == database || slices.Contains(tables, name)) {
			expr = expr[:tokens[i].Start] + expr[tokens[i+1].End:]
		}
	}
	return expr
}

// History is a table's mutations since a mark.
type History struct {
	Mutations []Mutation
	// Cut is set if the server may have forgotten some.
	Cut bool
}

// keptByDefault is the server's default for finished_mutations_to_keep.
const keptByDefault = 100

func mutations(ctx context.Context, conn *ch.Conn, t *catalog.Table) ([]Mutation, error) {
	return ch.Select[Mutation](ctx, conn, sqltmpl.Render("changes.mutations", t))
}

// Since reads the mutations that were not done at the mark.
func Since(ctx context.Context, conn *ch.Conn, t *catalog.Table, mark Mark) (History, error) {
	all, err := mutations(ctx, conn, t)
	// The server forgets the oldest first, so all is there as long as the mark's own is.
	cut := !slices.ContainsFunc(all, func(m Mutation) bool { return m.ID == mark.Mutation })
	if mark.Mutation < 0 {
		kept, unset := strconv.Atoi(t.Setting("finished_mutations_to_keep"))
		if unset != nil {
			kept = keptByDefault
		}
		cut = kept > 0 && len(all) >= kept
	}
	return History{slices.DeleteFunc(all, func(m Mutation) bool { return m.ID <= mark.Mutation }), cut}, err
}
