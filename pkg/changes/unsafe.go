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
// to other rows, as far as its mutations show. Unless Dropped has read the log, it also
// goes by the parts, although the server may drop a part that an earlier delete emptied.
func (f Feed) Unsafe(ctx context.Context, t *catalog.Table, mark Mark, logged bool) ([]string, error) {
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
	if !logged && growth.Shrunk && len(history.Mutations) == 0 && t.TTL() == "" {
		found = append(found, t.Name+": parts are gone, and no delete explains it")
	}
	return found, err
}

// Dropped lists the TRUNCATE and partition statements that others sent to some
// tables since a time. Only query_log shows them; logged says whether there is one.
func Dropped(ctx context.Context, c *ch.Cluster, tag string, tables []string, since int64) (found []string, logged bool, err error) {
	if err := c.DDL(ctx, c.System("FLUSH LOGS", "query_log")); err != nil && ch.Code(err) != ch.BadArguments {
		return nil, false, err
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = c.Database + "." + table
	}
	found, err = ch.Gather[string](ctx, c, sqltmpl.Render("changes.dropped", struct {
		Log, Tag string
		Tables   []string
		Since    int64
	}{c.All(sqltext.Table("system", "query_log")), tag, names, since}))
	if ch.Code(err) == ch.UnknownTable {
		return nil, false, nil
	}
	return found, true, err
}
