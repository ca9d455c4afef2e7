package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

// view is the server as last observed.
type view struct {
	nodes   catalog.Nodes
	layouts []state.Layout
	state   state.State
}

func (c *Cutover) known() state.UUIDs {
	if c.progress.begun == nil {
		return state.UUIDs{}
	}
	return c.progress.begun.UUIDs
}

func (c *Cutover) layouts(ctx context.Context) (catalog.Nodes, []state.Layout, error) {
	names := append(c.names.All(), c.plan.Ledger.Table)
	if bridge := c.plan.Changes.Deleted; bridge != nil {
		names = append(names, bridge.Table)
	}
	nodes, err := catalog.Read(ctx, c.cluster, names...)
	return nodes, c.observeAll(nodes), err
}

func (c *Cutover) observeAll(nodes catalog.Nodes) []state.Layout {
	layouts := make([]state.Layout, len(nodes))
	for i, node := range nodes {
		layouts[i] = state.Observe(node, c.names, c.known(), c.plan.Signature)
	}
	return layouts
}

// look observes the tables afresh.
func (c *Cutover) look(ctx context.Context) error {
	nodes, layouts, err := c.layouts(ctx)
	if err != nil {
		return err
	}
	c.view = view{nodes, layouts, state.Classify(layouts, c.progress.pending())}
	return nil
}

// refresh reads the ledger and the tables. The ledger's cutover is void if the
// tables are back at the start, or the successor is not the one that it knows.
func (c *Cutover) refresh(ctx context.Context) error {
	if err := c.load(ctx); err != nil {
		return err
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	if c.view.state == state.Unknown || c.view.state == state.Split {
		// system.tables is no snapshot, and another run may be renaming right now.
		if err := ch.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
		if err := c.look(ctx); err != nil {
			return err
		}
	}
	known := slices.Concat(c.known().Old, c.known().New)
	strange := func(node catalog.Node) bool {
		successor := node.Tables[c.names.Successor]
		return successor != nil && !slices.Contains(known, successor.UUID)
	}
	recycled := c.view.state == state.Original && c.progress.back != nil
	if c.progress.begun != nil && (recycled || !slices.ContainsFunc(c.view.nodes, func(n catalog.Node) bool { return !strange(n) })) {
		c.progress.restart()
		c.view.layouts = c.observeAll(c.view.nodes)
		c.view.state = state.Classify(c.view.layouts, state.Pending{})
	}
	return nil
}

// Observe describes the tables on every node, and what each name holds there.
func (c *Cutover) Observe(ctx context.Context) (catalog.Nodes, []state.Layout, error) {
	err := c.refresh(ctx)
	return c.view.nodes, c.view.layouts, err
}

// table is the one with a role on a connection's node, or nil.
func (c *Cutover) table(conn *ch.Conn, role state.Role) *catalog.Table {
	node := c.view.nodes.Of(conn)
	i := slices.IndexFunc(c.view.nodes, func(n catalog.Node) bool { return n.ID == node.ID })
	return node.Tables[c.view.layouts[i].Holder(c.names, role)]
}

// holder is the name of the table with a role, or empty.
func (c *Cutover) holder(role state.Role) string {
	if t := c.table(c.cluster.First(), role); t != nil {
		return t.Name
	}
	return ""
}

// scope is what the plan's templates see.
func (c *Cutover) scope() sqltmpl.Scope {
	s := sqltmpl.Scope{
		Database: c.cluster.Database, LiveName: c.names.Live, Live: c.cluster.Table(c.names.Live),
		Old: c.cluster.Table(c.holder(state.Old)), New: c.cluster.Table(c.holder(state.New)),
		OnCluster: c.cluster.On(), Everywhere: c.cluster.All,
	}
	if bridge := c.plan.Changes.Deleted; bridge != nil {
		s.Bridge = c.cluster.Table(bridge.Table)
	}
	return s
}

// lost explains a state in which no move is legal, with what was seen where.
func (c *Cutover) lost() error {
	if c.view.state != state.Split && c.view.state != state.Unknown {
		return nil
	}
	if err := c.resharded(); err != nil {
		return err
	}
	var seen []string
	for i, node := range c.view.nodes {
		var tables []string
		for _, t := range c.tables(node, c.view.layouts[i]) {
			tables = append(tables, fmt.Sprintf("%s is %s", t.Name, t.Role))
			if s := c.plan.Signature; t.Role == state.Stranger && s != nil {
				tables = append(tables, fmt.Sprintf("its signature being %q and not one of those at %s", state.Signed(node.Tables[t.Name], s), s.At))
			}
		}
		for _, name := range []string{c.names.Live, c.names.Successor} {
			if node.Tables[name] == nil {
				tables = append(tables, name+" does not exist")
			}
		}
		seen = append(seen, fmt.Sprintf("  %s: %s", node.ID, strings.Join(tables, ", ")))
	}
	if c.view.state == state.Split {
		return fault.Unknown.Errorf("the nodes disagree, and no recorded statement explains it; nothing was changed\n%s\n"+
			"Look at system.distributed_ddl_queue, and bring the nodes to one layout", strings.Join(seen, "\n"))
	}
	return fault.Refused.Errorf("the tables in %s match no state of this plan; nothing was changed\n%s\n"+
		"A cutover starts from the live table and its successor alone, and never has both backups. Check the database, and the plan's tables and signature",
		c.cluster.Database, strings.Join(seen, "\n"))
}

// resharded refuses to go back on other shards than those that were exchanged. An application
// that reads the table without its wrapper would no longer see the rows of the added ones.
// A swap made by hand has no shards on record.
func (c *Cutover) resharded() error {
	if s := c.progress.forward; s != nil && len(s.Shards) > 0 && len(s.Shards) != len(c.cluster.Shards) {
		return fault.Refused.Errorf("the exchange was made on %d shard(s) and the cluster now has %d, so %s does not cover it; nothing was changed. "+
			"To go back, first return the rows to the old shards and remove the others. To stay, finalize; that needs the same tables on every shard",
			len(s.Shards), len(c.cluster.Shards), c.names.Backup)
	}
	return nil
}

// shapes changes when DDL changes either table on any node.
func (c *Cutover) shapes(nodes catalog.Nodes, layouts []state.Layout) (shapes []string) {
	for i, node := range nodes {
		for _, role := range []state.Role{state.Old, state.New} {
			if t := node.Tables[layouts[i].Holder(c.names, role)]; t != nil {
				shapes = append(shapes, t.Shape())
			}
		}
	}
	return shapes
}

// unaltered refuses to go on if either table has changed since the run's checks saw it.
func (c *Cutover) unaltered(ctx context.Context) error {
	nodes, layouts, err := c.layouts(ctx)
	if err != nil {
		return err
	}
	lines := func(shapes []string) []string { return strings.Split(strings.Join(shapes, "\n"), "\n") }
	if now := c.shapes(nodes, layouts); !slices.Equal(now, c.run.shapes) {
		return fault.Refused.Errorf("DDL changed a table during the cutover, so the run stopped before it could do harm\n%s\n"+
			"Make both tables agree, or undo the change, and run the same command again", difference(lines(c.run.shapes), lines(now)))
	}
	return nil
}

// difference lists the lines that one list has more often than the other.
func difference(before, after []string) string {
	var lines []string
	after = slices.Clone(after)
	for _, line := range before {
		if i := slices.Index(after, line); i >= 0 {
			after = slices.Delete(after, i, i+1)
		} else {
			lines = append(lines, "  - "+line)
		}
	}
	for _, line := range after {
		lines = append(lines, "  + "+line)
	}
	return strings.Join(lines, "\n")
}
