package cutover

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/reconcile"
	"orchestrate/pkg/state"
)

// progress is what the ledger adds to the state, for the cutover under way.
type progress struct {
	begun *begun
	// last is the latest move to have started, and open says that it has not finished.
	last   started
	open   bool
	lastAt time.Time
	// done holds the steps that have finished.
	done      map[string]bool
	confirmed map[confirmed]time.Time
	shards    map[int]*shardProgress
	held      *held
	// forward and back are the swaps that took place, or are about to.
	forward, back *swapProgress
	repaired      bool
}

type shardProgress struct {
	planned *planned
	mark    *changes.Mark
	// The rest belongs to the step under way.
	spans                []compare.Span
	attempted, completed map[int]bool
	unexplained          uint64
}

type swapProgress struct {
	swapping
	at     time.Time
	tally  reconcile.Tally
	swept  *swept
	proven *proven
	// doubts wait for a gate. Those that it let pass are in accepted.
	doubts, accepted []string
	doubtedAt        time.Time
	unprovable       bool
	// late is set if the proof found keys that the sweep had not.
	late bool
}

func newProgress() *progress {
	return &progress{done: map[string]bool{}, confirmed: map[confirmed]time.Time{}, shards: map[int]*shardProgress{}}
}

func (p *progress) shard(n int) *shardProgress {
	if p.shards[n] == nil {
		p.shards[n] = &shardProgress{attempted: map[int]bool{}, completed: map[int]bool{}}
	}
	return p.shards[n]
}

// restart forgets the cutover, but not the confirmations given since its last move.
func (p *progress) restart() {
	fresh := newProgress()
	maps.DeleteFunc(p.confirmed, func(_ confirmed, at time.Time) bool { return at.Before(p.lastAt) })
	fresh.confirmed, fresh.last, fresh.lastAt = p.confirmed, p.last, p.lastAt
	*p = *fresh
}

func (p *progress) forgetPieces() {
	for n, s := range p.shards {
		delete(p.shards, n)
		p.shard(n).planned, p.shard(n).mark = s.planned, s.mark
	}
}

// swap is the swap in one direction, or nil.
func (p *progress) swap(back bool) **swapProgress {
	if back {
		return &p.back
	}
	return &p.forward
}

// latest is the last swap, or nil.
func (p *progress) latest() *swapProgress { return *p.swap(p.back != nil) }

// resuming reports whether a step has started and not finished.
func (p *progress) resuming(step string) bool { return p.open && p.last.Step == step }

// restored reports whether a rollback's swap is on record, and its step has finished.
func (p *progress) restored() bool { return p.back != nil && (!p.open || !isRollback(p.last.Move)) }

func (p *progress) pending() state.Pending {
	if !p.open {
		return state.Pending{}
	}
	// The sweep of a swap made by hand, which has no shards on record, leaves the state as it found it.
	unswept := p.last.Move == state.Exchange && p.forward != nil && len(p.forward.Shards) > 0 && p.forward.swept == nil && p.forward.proven == nil ||
		isRollback(p.last.Move) && p.back != nil && len(p.back.Shards) > 0
	return state.Pending{Move: p.last.Move, From: p.last.From, Unswept: unswept}
}

func isRollback(move state.Move) bool { return move == state.RollbackB || move == state.RollbackC }

func (p *progress) fold(entry body, at time.Time) {
	switch e := entry.(type) {
	case begun:
		p.restart()
		p.begun = &e
	case confirmed:
		p.confirmed[e] = at
	case started:
		p.start(e, at)
	case finished:
		p.open, p.lastAt, p.done[e.Step] = false, at, true
		maps.DeleteFunc(p.confirmed, func(c confirmed, _ time.Time) bool { return c.Step == e.Step })
		p.forgetPieces()
	case planned:
		p.shard(e.Shard).planned = &e
	case attempted:
		p.shard(e.Shard).attempted[e.Index] = true
	case completed:
		p.shard(e.Shard).completed[e.Index] = true
		p.shard(e.Shard).unexplained += e.Unexplained
	case marked:
		p.shard(e.Shard).mark = &e.Mark
	case divided:
		p.shard(e.Shard).spans = e.Spans
	case held:
		p.held = &e
	case released:
		if p.held = nil; e.Abandoned {
			*p.swap(isRollback(p.last.Move)) = nil
		}
	case swapping:
		*p.swap(e.Back) = &swapProgress{swapping: e, at: at}
		p.forgetPieces()
	case repaired:
		p.repaired = true
	default:
		if s := p.latest(); s != nil {
			s.fold(entry, at)
		}
	}
}

func (p *progress) start(e started, at time.Time) {
	if !p.resuming(e.Step) || p.last.Discard != e.Discard {
		p.forgetPieces()
		if isRollback(e.Move) {
			clear(p.shards) // the marks are of the other table
		}
	}
	p.last, p.lastAt = e, at
	if e.Move == state.RollbackA {
		p.restart()
	}
	p.open = true
}

func (s *swapProgress) fold(entry body, at time.Time) {
	switch e := entry.(type) {
	case tallied:
		s.tally.Add(reconcile.Tally(e))
		s.late = s.swept != nil
	case swept:
		s.swept = &e
	case doubted:
		s.doubts, s.doubtedAt, s.unprovable = e.Doubts, at, s.unprovable || e.Unprovable
	case accepted:
		s.doubts, s.accepted = nil, append(s.accepted, s.doubts...)
	case proven:
		s.proven = &e
	}
}

func decode(entry ledger.Entry) (body, error) {
	i := slices.IndexFunc(bodies, func(b body) bool { return b.kind() == entry.Kind })
	if i < 0 {
		return nil, fmt.Errorf("the ledger has an entry of the unknown kind %q, written by %s", entry.Kind, entry.Who)
	}
	value := reflect.New(reflect.TypeOf(bodies[i]))
	if err := json.Unmarshal(entry.Body, value.Interface()); err != nil {
		return nil, fmt.Errorf("the ledger's %s entry of %s is damaged: %w", entry.Kind, entry.At, err)
	}
	return value.Elem().Interface().(body), nil
}

// load reads the ledger afresh.
func (c *Cutover) load(ctx context.Context) error {
	entries, err := c.ledger.Read(ctx)
	if err != nil {
		return err
	}
	p := newProgress()
	for _, entry := range entries {
		b, err := decode(entry)
		if err != nil {
			return err
		}
		p.fold(b, entry.At)
	}
	c.progress = p
	return nil
}

// record appends an entry, and takes it into the progress.
func (c *Cutover) record(ctx context.Context, entry body) error {
	if err := ledger.Append(ctx, c.ledger, entry.kind(), entry); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.fold(entry, c.now())
	return nil
}

// shardProgress is a copy, which a worker may read while others record.
func (c *Cutover) shardProgress(n int) shardProgress {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := *c.progress.shard(n)
	s.attempted, s.completed = maps.Clone(s.attempted), maps.Clone(s.completed)
	return s
}
