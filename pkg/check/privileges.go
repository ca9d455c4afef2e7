package check

import (
	"context"
	"slices"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/grants"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

// privileges asks each shard for what `orchestrate grants` prints for the move.
func (in *inspection) privileges(ctx context.Context, v *verdict) error {
	opts := grants.Options{Routing: in.Cluster.Routing, Replicated: in.next != nil && in.next.Replicated()}
	var needs []grants.Need
	for _, set := range grants.For(in.Plan, in.Cluster.Database, []state.Move{in.move}, opts) {
		needs = append(needs, slices.DeleteFunc(set.Needs, func(n grants.Need) bool { return n.Optional })...)
	}
	return in.Cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		switch {
		case conn.ReadOnly && in.DryRun:
			v.note(Skipped, "user %s has readonly=2. Run this as the user that will write to see what it lacks", conn.User)
			return nil
		case conn.ReadOnly:
			v.fail("user %s has readonly=2, and this step writes. Use one with readonly=0", conn.User)
			return nil
		}
		missing, err := lacking(ctx, conn, needs)
		for _, need := range missing {
			v.fail("user %s lacks %s%s", conn.User, need, in.on(conn.Node))
		}
		if len(missing) > 0 {
			v.fail("See: orchestrate grants %s", in.Plan.Path)
		}
		if err != nil || len(missing) > 0 || in.DryRun || in.move != state.Copy {
			return err
		}
		// A list cannot show what this server version asks for a delete, nor a profile that forbids it.
		err = conn.Unfenced(ctx, sqltmpl.Render("check.delete", in.Cluster.Table(in.Names.Successor)))
		if code := ch.Code(err); code == ch.AccessDenied || code == ch.ReadOnly {
			v.fail("user %s cannot delete from %s%s: %s", conn.User, in.Names.Successor, in.on(conn.Node), parity.Brief(err))
		} else if code == 0 {
			return err
		}
		return nil
	})
}

// lacking takes one statement where nothing is missing, and otherwise narrows down to single privileges.
func lacking(ctx context.Context, conn *ch.Conn, needs []grants.Need) (missing []grants.Need, err error) {
	holds := func(needs ...grants.Need) bool {
		list := make([]string, len(needs))
		for i, need := range needs {
			list[i] = need.String()
		}
		var held uint8
		if err == nil {
			held, err = ch.One[uint8](ctx, conn, "CHECK GRANT "+strings.Join(list, ", "))
		}
		return held == 1 || err != nil
	}
	if holds(needs...) {
		return nil, err
	}
	for _, need := range needs {
		if !holds(need) {
			need.Privileges = slices.DeleteFunc(slices.Clone(need.Privileges), func(privilege string) bool {
				return holds(grants.Need{Privileges: []string{privilege}, On: need.On})
			})
			missing = append(missing, need)
		}
	}
	return missing, err
}
