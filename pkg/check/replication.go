package check

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Under steady traffic the queue is never empty and some delete is always running, so only what lingers counts.
const (
	oldFetch     = time.Minute
	failingFetch = 10 * time.Second // a fetch often fails once because its part was just merged away
	fetchTries   = 3
	oldMutation  = 5 * time.Minute
)

// pending is a fetch in system.replication_queue, or an unfinished mutation.
type pending struct {
	Node, Table, Name string
	Age               time.Duration
	Tries             int64
	Error             string
}

const (
	age             = "toInt64(now() - create_time) * 1000000000"
	fetchColumns    = "new_part_name, " + age + ", toInt64(num_tries), leftUTF8(last_exception, 200)"
	mutationColumns = "mutation_id, " + age + ", toInt64(0), leftUTF8(latest_fail_reason, 200)"
)

func (in *inspection) replicationSettled(ctx context.Context, v *verdict) error {
	mutations, err := bothTables[pending](ctx, in, mutationColumns, "system.mutations", "NOT is_done")
	var fetches []pending
	if err == nil && in.replicated() {
		fetches, err = bothTables[pending](ctx, in, fetchColumns, "system.replication_queue", "type IN ('GET_PART', 'ATTACH_PART')")
	}
	in.judgePending(v, fetches, mutations)
	return err
}

func (in *inspection) judgePending(v *verdict, fetches, mutations []pending) {
	report := func(what string, all []pending, fix string, settled func(pending) bool) {
		if stuck := slices.DeleteFunc(all, settled); len(stuck) > 0 {
			p := slices.MaxFunc(stuck, func(a, b pending) int { return cmp.Compare(a.Age, b.Age) })
			if p.Error != "" {
				p.Error = ", failing with " + p.Error
			}
			v.fail("stuck %s: %d; the oldest is %s of %s%s, unfinished after %s%s. %s", what, len(stuck), p.Name, p.Table, in.on(p.Node), p.Age, p.Error, fix)
		}
	}
	report("part fetches", fetches, "Wait for them, or see system.replication_queue", func(p pending) bool {
		return p.Age < oldFetch && p.Tries <= fetchTries && (p.Error == "" || p.Age < failingFetch)
	})
	report("mutations", mutations, "Wait for them, or end a failing one with KILL MUTATION", func(p pending) bool {
		return p.Age < oldMutation && p.Error == ""
	})
}
