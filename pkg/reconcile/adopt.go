package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/sqltmpl"
)

// handTail is how long before a swap made by hand its last catch-up is taken to have run.
const handTail = 24 * time.Hour

// Adopt sweeps after a swap that was made by hand, and so has no snapshot. It goes
// by the hints and by what mutations are still known, and proves nothing.
// It inserts the rows of the parked table's last day that the live one lacks and no
// delete explains. It deletes the rows that a delete named, that the parked table
// lacks, and that were written before it froze. With writes false it only deletes, and needs no Staging.
func (s *Sweep) Adopt(ctx context.Context, spans []compare.Span, writes bool) (tally Tally, err error) {
	feed := s.Feed
	frozen, err := ch.One[int64](ctx, feed.Conn, sqltmpl.Render("sweep.last-write", struct {
		Name  string
		Times []string
	}{feed.From.Name, feed.Hints.Written}))
	if err != nil {
		return tally, err
	}
	tail := max(0, frozen-handTail.Microseconds())
	back := feed
	back.Route = feed.Reverse()
	for _, span := range spans {
		err := feed.Scan(ctx, feed.Within(span.Range), func(diffs []compare.Diff) error {
			keys, since := compare.Keys(diffs), changes.Mark{Since: tail, Mutation: -1}
			deletedBefore, err := named(ctx, feed, since, keys)
			if err != nil {
				return err
			}
			deletedAfter, err := named(ctx, back, since, keys)
			if err != nil {
				return err
			}
			recent, err := feed.Set(ctx, writtenAfter(feed, feed.From, keys, tail, "1"))
			if err != nil {
				return err
			}
			rewritten, err := feed.Set(ctx, writtenAfter(feed, feed.To, keys, frozen, "0"))
			if err != nil {
				return err
			}
			var stale, missing []compare.Diff
			for _, d := range diffs {
				switch {
				case d.Source == 0 && deletedBefore[d.Key] && !rewritten[d.Key]:
					tally.Deleted++
					stale = append(stale, d)
				case writes && d.Outranks && recent[d.Key] && !rewritten[d.Key] && (d.Target > 0 || !deletedAfter[d.Key]):
					tally.Present++
					missing = append(missing, d)
				}
			}
			if err := feed.Repair(ctx, stale); err != nil || len(missing) == 0 {
				return err
			}
			return s.stage(ctx, func(staged compare.Pair) error { return staged.Repair(ctx, missing) })
		})
		if err != nil {
			return tally, err
		}
	}
	return tally, nil
}

// named picks the keys whose row in To a delete on From, or the bridge, names.
func named(ctx context.Context, feed changes.Feed, since changes.Mark, keys []mapping.Key) (map[mapping.Key]bool, error) {
	n, err := feed.Nominate(ctx, since, keys)
	if err != nil {
		return nil, err
	}
	return feed.Set(ctx, slices.Concat(n.Deleted, n.Announced)...)
}

// writtenAfter is the query for those keys that the hints place after a time.
func writtenAfter(feed changes.Feed, side mapping.Side, keys []mapping.Key, micros int64, withoutHints string) string {
	conditions := []string{withoutHints}
	if len(feed.Hints.Written) > 0 {
		conditions = nil
	}
	for _, column := range feed.Hints.Written {
		conditions = append(conditions, fmt.Sprintf("%s BETWEEN fromUnixTimestamp64Micro(toInt64(%d)) AND now64(6)", sqltext.Ident(column), micros+1))
	}
	return changes.Matching(side, side.Among(keys)+" AND ("+strings.Join(conditions, " OR ")+")")
}
