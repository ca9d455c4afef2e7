package twin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// slot is a point of a run at which the application acts.
type slot int

const (
	loaded       slot = iota // before the cutover
	early                    // after the backfill or, for a rollback, during the soak
	preSnapshot              // after the last catch-up
	tail                     // after the snapshot, before any mirror
	preSwap                  // just before EXCHANGE
	inFlight                 // begun before EXCHANGE, ended just after it
	lingering                // begun before EXCHANGE, ended after the sweep's first pass
	swapped                  // just after EXCHANGE, while a mirror still exists
	preSweep                 // just before the sweep reads
	racingAttach             // after the sweep has decided, before it adds rows
	racingDelete             // after the sweep has decided, before it deletes rows
	preProof                 // after the sweep
	slots
)

func (s slot) String() string {
	return [...]string{"loaded", "early", "preSnapshot", "tail", "preSwap", "inFlight", "lingering", "swapped", "preSweep", "racingAttach", "racingDelete", "preProof"}[s]
}

// op is one thing that the application does to a key. Versions are named from that of the loaded row.
type op string

const (
	same      op = "same" // the loaded row, byte for byte
	higher    op = "higher"
	equal     op = "equal"
	lower     op = "lower"
	remove    op = "delete"
	tombstone op = "tombstone"
)

func (o op) version() uint64 {
	return map[op]uint64{lower: 1, same: 2, equal: 2, higher: 3, tombstone: 3}[o]
}

// The beats of a slot. Each is one statement for all keys.
const (
	writeBeat = iota
	deleteBeat
	rewriteBeat
)

type step struct {
	slot slot
	beat int
	op   op
}

// history is the life of one key. Its index in a list is that key.
type history []step

func (h history) String() string {
	var steps []string
	for _, s := range h {
		steps = append(steps, fmt.Sprintf("%s@%s", s.op, s.slot))
	}
	return strings.Join(steps, " ")
}

func (h history) has(match func(step) bool) bool { return slices.ContainsFunc(h, match) }

// then adds a step at the first beat that can take it, if there is one.
func (h history) then(at slot, o op) (history, bool) {
	next, last := step{at, writeBeat, o}, step{slot: -1}
	if len(h) > 0 {
		last = h[len(h)-1]
	}
	switch {
	case o == remove:
		next.beat = deleteBeat
	case last.slot == at:
		next.beat = rewriteBeat
	}
	// A lingering statement overlaps all later ones, so no order would be the right one.
	overlaps := last.slot == lingering || last.slot == inFlight && (at == inFlight || at == lingering && o == remove)
	return append(slices.Clone(h), next), !overlaps && (at > last.slot || at == last.slot && next.beat > last.beat)
}

// traffic says which histories there are.
type traffic struct {
	ops []op
	// allowed, if set, leaves out the histories that the tables cannot have.
	allowed func(history) bool
	// depth is the length up to which CI plays every history. It is 1 unless set.
	depth int
}

func (tr traffic) extend(h history) (longer []history) {
	for at := early; at < slots; at++ {
		for _, o := range tr.ops {
			if next, ok := h.then(at, o); ok && (tr.allowed == nil || tr.allowed(next)) {
				longer = append(longer, next)
			}
		}
	}
	return longer
}

// untouched is how many keys, the first of a list, are loaded and then left alone.
const untouched = 20

// histories lists all of up to depth steps, for a key that was loaded and one that was not, and a seeded sample of longer ones.
func (tr traffic) histories(depth, sample int, seed uint64) []history {
	starts := []history{{{loaded, writeBeat, same}}, {}}
	all, level := slices.Repeat(starts[:1], untouched), starts
	for range depth {
		var next []history
		for _, h := range level {
			next = append(next, tr.extend(h)...)
		}
		all, level = append(all, next...), next
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for sample > 0 {
		h, length := starts[random.IntN(2)], depth+1+random.IntN(3)
		at := make([]slot, length)
		for i := range at {
			at[i] = early + slot(random.IntN(int(slots-early)))
		}
		slices.Sort(at)
		ok := true
		for i := 0; i < length && ok; i++ {
			o := tr.ops[random.IntN(len(tr.ops))]
			if random.IntN(4) == 0 {
				o = remove
			}
			h, ok = h.then(at[i], o)
			ok = ok && (tr.allowed == nil || tr.allowed(h))
		}
		if ok {
			all, sample = append(all, h), sample-1
		}
	}
	return all
}
