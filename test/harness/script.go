package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"orchestrate/pkg/ch"
)

// Point is one statement of a run: the Nth, from 1, with a label.
type Point struct {
	Label string
	N     int
}

// First is the first statement with a label.
func First(label string) Point { return Point{label, 1} }

func (p Point) String() string { return fmt.Sprintf("%s-%d", p.Label, p.N) }

// Swap is the EXCHANGE, in either direction.
var Swap = First("exchange-items")

// busy are the points before which the application writes: in the backfill's wake, between the
// snapshot and the mirror, and in the tail. It also writes before whatever follows the swap.
var busy = []Point{First("record-completed"), First("create-witness"), Swap}

// Script follows a run through a proxy, and has the application write at the worst moments.
type Script struct {
	*Proxy
	mu     sync.Mutex
	counts map[string]int
	points []Point
}

// Judge decides each statement's fate, and may edit it.
type Judge func(p Point, sql *string) Fate

// Script starts a proxy.
func (e *Estate) Script(at Judge) *Script {
	s := &Script{counts: map[string]int{}}
	s.Proxy = e.proxy(func(label string, sql *string) Fate {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.counts[label]++
		point := Point{label, s.counts[label]}
		if slices.Contains(busy, point) || len(s.points) > 0 && s.points[len(s.points)-1] == Swap {
			e.Burst()
		}
		s.points = append(s.points, point)
		return at(point, sql)
	})
	return s
}

// Points lists the statements that have reached the proxy.
func (s *Script) Points() []Point {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.points)
}

// At gives one statement a fate.
func At(point Point, fate Fate) Judge {
	return func(p Point, _ *string) Fate {
		if p == point {
			return fate
		}
		return Pass
	}
}

// HalfRename ends a run as a server does that stops between the two halves of a RENAME.
func HalfRename(p Point, sql *string) Fate {
	first, _, several := strings.Cut(*sql, ", ")
	if !several || !strings.HasPrefix(p.Label, "rename") {
		return Pass
	}
	*sql = first
	return After
}

// Cut runs a command until it dies at a statement, and lets its lease lapse.
func (e *Estate) Cut(command Command, at Judge) {
	e.t.Helper()
	script := e.Script(at)
	if _, err := e.Try(command, script.Options()); !script.Down.Load() || err != nil && !ch.Lost(err) {
		e.t.Fatalf("the run should die, and ended with %v after %v", err, script.Points())
	}
	e.Lapse()
}
