package migration

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// maxGuardTokens bounds the nesting that a guard can ask for. A usual one has 20 tokens.
const maxGuardTokens = 500

// row is what a guard can see of a table in system.tables.
type row struct {
	// elsewhere marks a table of the same name in another database.
	elsewhere   bool
	name        string
	distributed bool
}

type condition func(row) bool

// guard reads a precondition, and returns whether it holds in a layout. What cannot be worked out
// without a server is an error, since then nothing shows that the branches complement each other.
func (s scope) guard(c check) (func(state.Layout) bool, error) {
	if c.sql == "" {
		return nil, errors.New("the precondition is no sql-check with an expected result and a query")
	}
	g := guardReader{Cursor: scan(c.sql), scope: s}
	counts := g.Take("SELECT count ( )", "SELECT count ( * )", "SELECT count ( 1 )")
	if g.Take("AS") {
		g.Next()
	}
	from := g.Take("FROM")
	if source := g.Table(); !counts || !from || source.Database != "system" || source.Name != "tables" || !g.Take("WHERE") {
		return nil, errors.New("the guard does not count rows of system.tables, the only place that shows the layout")
	}
	if len(g.Tokens) > maxGuardTokens {
		return nil, fmt.Errorf("the guard is longer than the limit of %d tokens", maxGuardTokens)
	}
	where := g.or()
	if len(g.Tokens) > 0 {
		g.stuck()
	}
	if g.err != nil {
		return nil, g.err
	}
	expect, err := strconv.Atoi(c.expect)
	if err != nil || strconv.Itoa(expect) != c.expect {
		return nil, fmt.Errorf("a count is never %.20q", c.expect)
	}
	for _, distributed := range []bool{false, true} {
		if slices.ContainsFunc(s.names(), func(name string) bool { return where(row{true, name, distributed}) }) {
			return nil, errors.New("the guard also counts the tables of other databases")
		}
		if where(row{false, "", distributed}) {
			return nil, errors.New("the guard also counts tables that it does not name")
		}
	}
	return func(l state.Layout) bool {
		count := 0
		for _, t := range s.tables(l) {
			if where(row{false, t.name, t.role == state.Wrapper}) {
				count++
			}
		}
		return count == expect
	}, nil
}

// guardReader turns a WHERE clause into a condition. The condition is valid only while err is nil.
type guardReader struct {
	*sqltext.Cursor
	scope scope
	err   error
}

func (g *guardReader) fail(err error) {
	if g.Tokens = nil; g.err == nil {
		g.err = err
	}
}

func (g *guardReader) stuck() {
	g.fail(fmt.Errorf("the guard cannot be worked out from %.40q on: compare database, name and engine by =, != or IN", oneLine(g.Tokens)))
}

func (g *guardReader) or() condition {
	left := g.and()
	if !g.Take("OR") {
		return left
	}
	right := g.or()
	return func(r row) bool { return left(r) || right(r) }
}

func (g *guardReader) and() condition {
	left := g.term()
	if !g.Take("AND") {
		return left
	}
	right := g.and()
	return func(r row) bool { return left(r) && right(r) }
}

func (g *guardReader) term() condition {
	if g.Take("NOT") {
		inner := g.term()
		return func(r row) bool { return !inner(r) }
	}
	if g.Take("(") {
		inner := g.or()
		if !g.Take(")") {
			g.stuck()
		}
		return inner
	}
	column := g.Peek(0).Value()
	if !slices.Contains([]string{"database", "name", "table", "engine"}, column) {
		g.stuck()
	}
	g.Next()
	negated := g.Take("! =", "< >", "NOT IN")
	if !negated && !g.Take("= =", "=", "IN") {
		g.stuck()
	}
	listed := g.Take("(")
	values := []condition{g.equals(column)}
	for listed && g.Take(",") {
		values = append(values, g.equals(column))
	}
	if listed && !g.Take(")") {
		g.stuck()
	}
	return func(r row) bool {
		return slices.ContainsFunc(values, func(equals condition) bool { return equals(r) }) != negated
	}
}

// equals reads one value of a column.
func (g *guardReader) equals(column string) condition {
	here := func(r row) bool { return !r.elsewhere }
	if column == "database" && g.Take("currentDatabase ( )") {
		return here
	}
	if g.Peek(0).Kind != sqltext.Literal {
		g.stuck()
	}
	switch value := g.Next().Value(); column {
	case "database":
		if spelled := g.scope.Migrations.Database; spelled != "" && value != spelled && value != g.scope.Database {
			g.fail(fmt.Errorf("the guard looks in the database %.80q, and the plan's migrations.database is %q", value, spelled))
		}
		return here
	case "engine":
		if value != "Distributed" {
			g.fail(errors.New("engines vary between installs, so a guard can only ask for 'Distributed'"))
		}
		return func(r row) bool { return r.distributed }
	default:
		if !slices.Contains(g.scope.names(), value) {
			g.fail(fmt.Errorf("the guard asks for %.80q, which is none of the plan's tables", value))
		}
		return func(r row) bool { return r.name == value }
	}
}
