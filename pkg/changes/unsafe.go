package changes

import (
	"context"
	"fmt"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// Unsafe lists what was done to a table since a mark that cannot be done again
// to other rows, as far as its mutations and parts show.
func (f Feed) Unsafe(ctx context.Context, t *catalog.Table, mark Mark) ([]string, error) {
	history, err := Since(ctx, f.Conn, t, mark)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, m := range history.Mutations {
		if effect, _ := Read(m.Command, t, f.Aliases); effect == Update || effect == BlindDelete {
			found = append(found, fmt.Sprintf("%s: %.200s", t.Name, m.Command))
		}
	}
	if history.Cut {
		return append(found, t.Name+": the server has forgotten mutations made since the swap began"), nil
	}
	growth, err := mark.Growth(ctx, f.Conn, t)
	if growth.Shrunk && len(history.Mutations) == 0 && t.TTL() == "" {
		found = append(found, t.Name+": parts are gone, and no delete explains it")
	}
	return found, err
}

// Dropped lists the TRUNCATE and partition statements that others sent to some
// tables since a time. Only query_log shows them; without it the list is empty.
func Dropped(ctx context.Context, c *ch.Cluster, tag string, tables []string, since int64) ([]string, error) {
	if err := c.DDL(ctx, c.System("FLUSH LOGS", "query_log")); err != nil && ch.Code(err) != ch.BadArguments {
		return nil, err
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = c.Database + "." + table
	}
	found, err := ch.Gather[string](ctx, c, sqltmpl.Render("changes.dropped", struct {
		Log, Tag string
		Tables   []string
		Since    int64
	}{c.All(sqltext.Table("system", "query_log")), tag, names, since}))
	if ch.Code(err) == ch.UnknownTable {
		return nil, nil
	}
	return found, err
}
