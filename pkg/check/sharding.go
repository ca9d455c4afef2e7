package check

import (
	"context"
	"fmt"
	"regexp"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
	"orchestrate/sqltmpl"
)

// wrapAhead starts a problem that does not stop the step at hand.
const wrapAhead = "the wrap will be refused: "

var integer = regexp.MustCompile(`^(?:LowCardinality\()?U?Int(8|16|32|64)\)?$`)

// shardingKey shows that the wrapper would send each key to the shard that has it.
// The wrap is optional, so ahead of it a problem is only reported.
func (in *inspection) shardingKey(ctx context.Context, v *verdict) error {
	stage, wraps := in.Plan.Stage(plan.Wrap)
	if !wraps || in.next == nil {
		v.note(Skipped, "there is nothing to wrap")
		return nil
	}
	c := in.Cluster
	refuse := func(format string, args ...any) {
		if in.move == state.Wrap {
			v.fail(format, args...)
		} else {
			v.note(Audit, wrapAhead+format, args...)
		}
	}
	if c.Name == "" {
		refuse("the server knows no cluster %s. Define it in remote_servers, or correct `cluster` in %s", in.Plan.Cluster, in.Plan.Path)
		return nil
	}
	key, table := stage.With.ShardingKey, in.next.SQL()
	typ, err := ch.One[string](ctx, c.First(), fmt.Sprintf("SELECT toTypeName(any(%s\n)) FROM %s WHERE 0", key, table), ch.Set("empty_result_for_aggregation_by_empty_set", 0))
	width := integer.FindStringSubmatch(typ)
	switch {
	case rejected(err):
		refuse("the sharding key is not valid: %s. Correct it at %s", parity.Brief(err), stage.At)
		return nil
	case err != nil:
		return err
	case width == nil:
		refuse("the sharding key %s is %s, and an integer is needed. Hash it at %s", key, typ, stage.At)
		return nil
	case len(c.Shards) == 1 || !sqltext.Repeatable(key):
		return nil
	}
	if in.State == state.Original { // the rows are still in the old table
		m, err := in.mapped()
		if err != nil {
			return err
		}
		key, table = m.Forward().Express(key), m.Old.Name
	}
	weights, err := ch.Select[int64](ctx, c.First(), "SELECT toInt64(any(shard_weight)) FROM system.clusters WHERE cluster = "+sqltext.String(c.Name)+" GROUP BY shard_num ORDER BY shard_num")
	if err != nil {
		return err
	}
	starts, bits := []int64{0}, 32
	for i, weight := range weights {
		starts = append(starts, starts[i]+weight)
	}
	if width[1] == "64" {
		bits = 64
	}
	return c.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		misplaced, err := ch.One[uint64](ctx, conn, sqltmpl.Render("check.misplaced", struct {
			Name, Key          string
			Bits               int
			First, Last, Total int64
		}{table, key, bits, starts[conn.Shard], starts[conn.Shard+1] - 1, starts[len(weights)]}))
		if misplaced > 0 {
			refuse("%d rows on %s belong to another shard by %s, so their next versions would land elsewhere. Use the key that placed them, at %s",
				misplaced, conn.Node, stage.With.ShardingKey, stage.At)
		}
		return err
	})
}
