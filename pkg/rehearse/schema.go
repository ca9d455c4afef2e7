package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/sqltext"
)

// site is where the rehearsal's tables go.
type site struct {
	database string
	// cluster and keeperPath are set where tables must be replicated.
	cluster, keeperPath string
}

func (s site) onCluster() string {
	if s.cluster == "" {
		return ""
	}
	return " ON CLUSTER " + sqltext.String(s.cluster)
}

// confine rewrites a CREATE statement so that it cannot reach beyond the site. Schema files are often
// SHOW CREATE output, so the database, UUID, cluster and Keeper path that they name are replaced.
// What cannot be confined (other statements, engines that write elsewhere, table functions) is refused.
func (s site) confine(statement string) (string, error) {
	r := rewriter{site: s, sql: statement, tokens: sqltext.Tokens(statement)}
	if err := r.run(); err != nil {
		return "", err
	}
	return r.out.String() + statement[r.copied:], nil
}

type rewriter struct {
	site
	sql    string
	tokens []sqltext.Token
	at     int // the next token
	out    strings.Builder
	copied int // bytes of sql that out accounts for
}

// peek returns a blank token past the end.
func (r *rewriter) peek(ahead int) sqltext.Token {
	if i := r.at + ahead; i < len(r.tokens) {
		return r.tokens[i]
	}
	return sqltext.Token{Start: len(r.sql), End: len(r.sql)}
}

func (r *rewriter) sees(words ...string) bool {
	for i, word := range words {
		if !r.peek(i).Is(word) {
			return false
		}
	}
	return true
}

func (r *rewriter) skips(words ...string) bool {
	ok := r.sees(words...)
	if ok {
		r.at += len(words)
	}
	return ok
}

// replace puts text in place of the next n tokens.
func (r *rewriter) replace(n int, text string) {
	r.out.WriteString(r.sql[r.copied:r.peek(0).Start] + text)
	r.copied = r.peek(n - 1).End
	r.at += n
}

// name returns the table name that comes next, and how many tokens it takes.
func (r *rewriter) name() (string, int) {
	if r.peek(1).Is(".") {
		return r.peek(2).Value(), 3
	}
	return r.peek(0).Value(), 1
}

func (r *rewriter) run() error {
	if !r.skips("CREATE") {
		return errors.New("only CREATE TABLE, CREATE VIEW and CREATE MATERIALIZED VIEW are allowed")
	}
	r.skips("OR", "REPLACE")
	needsEngine := r.skips("TABLE")
	if !needsEngine && !r.skips("VIEW") && !r.skips("MATERIALIZED", "VIEW") {
		return errors.New("only tables, views and materialized views can be created")
	}
	r.skips("IF", "NOT", "EXISTS")
	created, n := r.name()
	r.replace(n, sqltext.Table(r.database, created)+r.onCluster())
	for inQuery := false; r.at < len(r.tokens); {
		header := !inQuery && r.peek(0).Depth == 0
		var err error
		switch {
		case header && r.sees("UUID") && r.peek(1).Kind == sqltext.Literal:
			r.replace(2, "")
		case header && r.sees("ON", "CLUSTER"):
			r.replace(3, "")
		case header && r.sees("TO", "INNER", "UUID"):
			r.replace(4, "")
		case header && r.sees("TO") && r.peek(2).Kind != sqltext.Literal: // not TO DISK 'name'
			r.at++
			target, n := r.name()
			r.replace(n, sqltext.Table(r.database, target))
		case header && r.skips("ENGINE"):
			needsEngine, err = false, r.engine(created)
		case header && (r.sees("REFRESH") || r.sees("disk", "=", "disk")):
			err = errors.New("refreshable views and disks defined in place are not allowed")
		case header && r.skips("AS"):
			if inQuery = r.sees("SELECT") || r.sees("WITH") || r.sees("("); !inQuery {
				err = r.source()
			}
		case r.skips("ARRAY", "JOIN"), r.skips("DISTINCT", "FROM"):
		case inQuery && (r.skips("FROM") || r.skips("JOIN")):
			err = r.source()
		default:
			r.at++
		}
		if err != nil {
			return err
		}
	}
	if needsEngine {
		return fmt.Errorf("table %q needs an ENGINE of its own", created)
	}
	return nil
}

// source confines a table that is read.
func (r *rewriter) source() error {
	for r.skips("(") {
	}
	if r.sees("SELECT") || r.sees("WITH") {
		return nil
	}
	if r.peek(1).Is("(") {
		return fmt.Errorf("the table function %q is not allowed", r.peek(0).Value())
	}
	if name, n := r.name(); n > 1 {
		r.replace(n, sqltext.Table(r.database, name))
	}
	return nil
}

// engine makes an engine replicated, under a path of the site's, or not replicated, as the site needs.
func (r *rewriter) engine(table string) error {
	r.skips("=")
	family := strings.TrimPrefix(strings.TrimPrefix(r.peek(0).Value(), "Replicated"), "Shared")
	if family == "Null" || family == "Memory" {
		return nil
	}
	if !strings.HasSuffix(family, "MergeTree") {
		return fmt.Errorf("the engine %q is not allowed: use one of the MergeTree family, Null or Memory", family)
	}
	n := 1
	var args []string
	if r.peek(1).Is("(") {
		_, inside, _ := sqltext.Call(r.sql[r.peek(0).Start:])
		args, n = sqltext.Split(inside), 3+len(sqltext.Tokens(inside))
	}
	if family != r.peek(0).Value() && len(args) >= 2 && sqltext.Tokens(cmp.Or(args[0], "x"))[0].Kind == sqltext.Literal {
		args = args[2:]
	}
	if r.cluster != "" {
		family = "Replicated" + family
		// Hex, since a table's name may hold slashes or braces.
		args = slices.Insert(args, 0, sqltext.String(fmt.Sprintf("%s/%x/{shard}", r.keeperPath, table)), "'{replica}'")
	}
	r.replace(n, family+"("+commas(args)+")")
	return nil
}
