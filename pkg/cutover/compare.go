package cutover

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// VerifyOptions narrow a comparison. The zero value compares everything and names no key.
type VerifyOptions struct {
	// Old and New name other tables than the cutover's.
	Old, New string
	// Sample compares one key in so many, and Stride one range in so many.
	Sample uint64
	Stride int
	// Where is a condition on the new table's key columns.
	Where string
	// Keys is how many differing keys to name.
	Keys int
}

// Comparison is the outcome of Verify.
type Comparison struct {
	State state.State `json:"state"`
	// Source is the table that is taken to be right, and Target the one that is judged.
	Source string `json:"source"`
	Target string `json:"target"`
	Full   bool   `json:"full"`
	// Missing, Surplus and Changed count the keys that are wrong in Target.
	Missing uint64 `json:"missing"`
	Surplus uint64 `json:"surplus"`
	Changed uint64 `json:"changed"`
	// Moving counts keys that were written while they were compared.
	Moving uint64 `json:"moving"`
	// Later counts keys that differ by a change made since the swap.
	Later uint64 `json:"later"`
	// Undetermined counts keys that may differ by a later change of which no trace is left.
	Undetermined uint64       `json:"undetermined"`
	Keys         []Difference `json:"keys"`
	Proofs       []Proof      `json:"proofs"`
}

// Difference is one key: missing, surplus, changed or undetermined.
type Difference struct {
	Kind string `json:"kind"`
	Key  string `json:"key"`
}

// Verify compares the two tables, and repairs nothing. It returns the comparison also when they differ.
func (c *Cutover) Verify(ctx context.Context, opts VerifyOptions) (Comparison, error) {
	if err := c.refresh(ctx); err != nil {
		return Comparison{}, err
	}
	named := opts.Old != "" || opts.New != ""
	if err := c.lost(); err != nil && (opts.Old == "" || opts.New == "") {
		return Comparison{}, err
	}
	opts.Old, opts.New = cmp.Or(opts.Old, c.holder(state.Old)), cmp.Or(opts.New, c.holder(state.New))
	if opts.Old == "" {
		return Comparison{}, fault.Refused.Errorf("in state %s there is no old table to compare with. `orchestrate status` shows the proof", c.view.state)
	}
	nodes, err := catalog.Read(ctx, c.cluster, opts.Old, opts.New)
	if err != nil {
		return Comparison{}, err
	}
	j := judge{opts: opts, swapped: !named && c.view.state != state.Original,
		State: c.view.state, Source: opts.Old, Target: opts.New, Keys: []Difference{}, Proofs: c.proofs(),
		Full: opts.Sample <= 1 && opts.Stride <= 1 && opts.Where == ""}
	d := direction{back: j.swapped && opts.Old == c.names.Live}
	if d.back {
		j.Source, j.Target = j.Target, j.Source
	}
	meter := c.events.Meter("verify", 0, c.rows(state.Old))
	err = c.cluster.EachShard(ctx, func(ctx context.Context, conn *ch.Conn) error {
		tables := nodes.Of(conn).Tables
		if tables[opts.Old] == nil || tables[opts.New] == nil {
			return fault.Refused.Errorf("%s and %s do not both exist on %s", opts.Old, opts.New, conn.Node)
		}
		m, err := mapping.Read(ctx, conn, c.plan, tables[opts.Old], tables[opts.New])
		if err != nil {
			return err
		}
		return j.shard(ctx, c.shard(conn, m, d), m, *c.progress.swap(d.back), meter.Add)
	})
	if wrong := j.Missing + j.Surplus + j.Changed; err == nil && wrong > 0 {
		err = fault.Differs.Errorf("%s and %s differ in %s", sqltext.Printable(j.Source), sqltext.Printable(j.Target), english.Plural(int(wrong), "key", ""))
	}
	return j.Comparison, err
}

// judge sorts differences into damage and the rest.
type judge struct {
	mu sync.Mutex
	Comparison
	opts VerifyOptions
	// swapped is set when the target is live, so that changes to it are expected.
	swapped bool
}

func (j *judge) shard(ctx context.Context, s shard, m *mapping.Mapping, swap *swapProgress, done func(rows uint64)) error {
	if err := s.Sync(ctx); err != nil {
		return err
	}
	spans, err := s.spans(ctx)
	if err != nil {
		return err
	}
	var picked []int
	for i := 0; i < len(spans); i += max(j.opts.Stride, 1) {
		picked = append(picked, i)
	}
	return s.pacer.Unthrottled().Each(ctx, picked, func(ctx context.Context, i int) error {
		defer done(spans[i].Rows)
		scope := s.Within(spans[i].Range).Sample(j.opts.Sample).Where(m, j.opts.Where)
		return s.Scan(ctx, scope, func(diffs []compare.Diff) error {
			still, err := s.Persisting(ctx, diffs)
			if err != nil {
				return err
			}
			damage, unsure := still, map[mapping.Key]bool{}
			if j.swapped && len(still) > 0 {
				if damage, unsure, err = sinceSwap(ctx, s, swap, still); err != nil {
					return err
				}
			}
			j.count(len(diffs)-len(still), len(still)-len(damage), damage, unsure)
			return nil
		})
	})
}

// sinceSwap leaves out what the application did to the live table after it went live.
// unsure holds the keys that a forgotten delete, or a write that a merge has hidden from the hints, may explain.
func sinceSwap(ctx context.Context, s shard, swap *swapProgress, diffs []compare.Diff) (damage []compare.Diff, unsure map[mapping.Key]bool, err error) {
	mark := changes.Beginning
	if swap != nil && s.n < len(swap.Shards) {
		mark = swap.Shards[s.n].Snapshot
	}
	live := s.Feed
	live.Route = s.Reverse()
	history, err := changes.Since(ctx, s.Conn, live.From.Table, mark)
	if err != nil {
		return nil, nil, err
	}
	had := func(effect changes.Effect) bool {
		return slices.ContainsFunc(history.Mutations, func(m changes.Mutation) bool {
			its, _ := changes.Read(m.Command, live.From.Table, s.Aliases)
			return its == effect
		})
	}
	if damage, err = unexplained(ctx, live, mark, diffs); err != nil {
		return nil, nil, err
	}
	discarded := swap != nil && swap.Discard
	damage = slices.DeleteFunc(damage, func(d compare.Diff) bool { return d.Newer || discarded && d.Source > 0 })
	unsure = map[mapping.Key]bool{}
	if len(damage) > 0 && !had(changes.Update) {
		live.Hints.Written = nil
		if unsure, err = live.Set(ctx, live.Written(mark, compare.Keys(damage))); err != nil {
			return nil, nil, err
		}
	}
	forgotten := history.Cut || had(changes.BlindDelete)
	for _, d := range damage {
		unsure[d.Key] = unsure[d.Key] || forgotten && d.Source > d.Target
	}
	return damage, unsure, nil
}

func (j *judge) count(moving, later int, damage []compare.Diff, unsure map[mapping.Key]bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Moving += uint64(moving)
	j.Later += uint64(later)
	for _, d := range damage {
		kind := d.Kind()
		switch {
		case unsure[d.Key]:
			kind = "undetermined"
			j.Undetermined++
		case d.Source > d.Target:
			j.Missing++
		case d.Source < d.Target:
			j.Surplus++
		default:
			j.Changed++
		}
		if len(j.Keys) < j.opts.Keys {
			j.Keys = append(j.Keys, Difference{kind, compare.Label(d.Key)})
		}
	}
}
