package changes

import (
	"context"

	"orchestrate/pkg/compare"
	"orchestrate/pkg/mapping"
)

// Pass is the outcome of one round of catching up.
type Pass struct {
	// Mark is where the next pass starts.
	Mark Mark
	// Repaired counts the keys that differed.
	Repaired uint64
}

// CatchUp makes To equal to From on the keys that changed since a mark. Where those
// cannot all be named, it compares the spans that the callback gives.
func (f Feed) CatchUp(ctx context.Context, since Mark, spans func() ([]compare.Span, error)) (pass Pass, err error) {
	// The mark comes first, so that a change made while the pass runs is seen by the next.
	if pass.Mark, err = Now(ctx, f.Conn, f.From.Table); err != nil {
		return pass, err
	}
	if err := f.Sync(ctx); err != nil {
		return pass, err
	}
	n, err := f.Nominate(ctx, since, nil)
	if err != nil {
		return pass, err
	}
	repair := func(diffs []compare.Diff) error {
		pass.Repaired += uint64(len(diffs))
		return f.Repair(ctx, diffs)
	}
	pair := f.Pair
	switch {
	case n.Depth == Nominated:
		err = f.Differing(ctx, n.Queries(), repair)
		return pass, err
	case n.Depth == Shallow && f.Keyed:
		if err := f.Differing(ctx, []string{n.Written}, repair); err != nil {
			return pass, err
		}
		pair = pair.Shallow()
	}
	all, err := spans()
	for i := 0; i < len(all) && err == nil; i++ {
		err = pair.Scan(ctx, pair.Within(all[i].Range), repair)
	}
	return pass, err
}

// Differing compares the keys that some queries list, and hands over the differences in batches.
func (f Feed) Differing(ctx context.Context, queries []string, each func([]compare.Diff) error) error {
	return compare.Batches(ctx, f.Pair, queries, func(keys []mapping.Key) error {
		diffs, err := f.Diffs(ctx, keys)
		if err != nil {
			return err
		}
		return each(diffs)
	})
}
