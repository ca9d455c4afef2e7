package rehearse

import (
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
	r := rewriter{s, &sqltext.Cursor{SQL: statement, Tokens: sqltext.Tokens(statement)}}
	if err := r.run(); err != nil {
		return "", err
	}
	return r.Rewritten(), nil
}

type rewriter struct {
	site
	*sqltext.Cursor
}

func (r rewriter) run() error {
	if !r.Take("CREATE OR REPLACE", "CREATE") {
		return errors.New("only CREATE TABLE, CREATE VIEW and CREATE MATERIALIZED VIEW are allowed")
	}
	needsEngine := r.Take("TABLE")
	if !needsEngine && !r.Take("VIEW", "MATERIALIZED VIEW") {
		return errors.New("only tables, views and materialized views can be created")
	}
	r.Take("IF NOT EXISTS")
	created := r.Table()
	r.Replace(created.Start, sqltext.Table(r.database, created.Name)+r.onCluster())
	for inQuery := false; len(r.Tokens) > 0; {
		header := !inQuery && r.Peek(0).Depth == 0
		var err error
		switch {
		case header && r.DropPlacement():
		case header && r.Peek(2).Kind != sqltext.Literal && r.Take("TO"): // not TO DISK 'name'
			target := r.Table()
			r.Replace(target.Start, sqltext.Table(r.database, target.Name))
		case header && r.Take("ENGINE =", "ENGINE"):
			needsEngine, err = false, r.engine(created.Name)
		case header && r.Sees("REFRESH", "disk = disk"):
			err = errors.New("refreshable views and disks defined in place are not allowed")
		case header && r.Take("AS"):
			if inQuery = r.Sees("SELECT", "WITH", "("); !inQuery {
				err = r.source()
			}
		case r.Take("ARRAY JOIN", "DISTINCT FROM"):
		case inQuery && r.Take("FROM", "JOIN"):
			err = r.source()
		default:
			r.Next()
		}
		if err != nil {
			return err
		}
	}
	if needsEngine {
		return fmt.Errorf("table %q needs an ENGINE of its own", created.Name)
	}
	return nil
}

// source confines a table that is read.
func (r rewriter) source() error {
	for r.Take("(") {
	}
	switch {
	case r.Sees("SELECT", "WITH"):
	case r.Peek(1).Is("("):
		return fmt.Errorf("the table function %q is not allowed", r.Peek(0).Value())
	case r.Peek(1).Is("."):
		table := r.Table()
		r.Replace(table.Start, sqltext.Table(r.database, table.Name))
	}
	return nil
}

// engine makes an engine replicated, under a path of the site's, or not replicated, as the site needs.
func (r rewriter) engine(table string) error {
	start := r.Peek(0).Start
	family, args := r.Engine()
	if family == "Null" || family == "Memory" {
		return nil
	}
	if !strings.HasSuffix(family, "MergeTree") {
		return fmt.Errorf("the engine %q is not allowed: use one of the MergeTree family, Null or Memory", family)
	}
	if r.cluster != "" {
		family = "Replicated" + family
		// Hex, since a table's name may hold slashes or braces.
		args = slices.Insert(args, 0, sqltext.String(fmt.Sprintf("%s/%x/{shard}", r.keeperPath, table)), "'{replica}'")
	}
	r.Replace(start, family+"("+commas(args)+")")
	return nil
}
