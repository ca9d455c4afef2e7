package rehearse

import (
	"context"
	"math/rand/v2"
)

// stock is how many keys are generated at once. Analysing the generator's query costs far more than
// running it, so rows are fetched in bulk and written as plain VALUES.
func (e *Estate) stock() int { return min(max(16, 2<<20/(e.dice.PayloadBytes+1000)), 1000) }

// supply keeps a channel filled with untouched keys.
type supply struct {
	*App
	out chan *entity
	// random picks among the loaded keys. Without it, the keys are new ones.
	random *rand.Rand
	next   int
	ready  []*entity
}

// draw picks unused row numbers. It leaves half of the loaded keys alone, for the oracle to find as they were.
func (s *supply) draw() (numbers []int) {
	s.locked(func() {
		for rows := s.dice.Rows; len(numbers) < s.stock() && (s.random == nil || s.next < rows/2); s.next++ {
			n := rows + s.next
			if s.random != nil {
				n = s.random.IntN(rows)
			}
			if !s.drawn[n] {
				s.drawn[n], numbers = true, append(numbers, n)
			}
		}
	})
	return numbers
}

// refill generates more keys, and hands over as many as fit without waiting.
func (s *supply) refill(ctx context.Context) error {
	numbers := s.draw()
	if len(numbers) == 0 {
		return nil
	}
	_, err := s.retry(ctx, func(ctx context.Context) (err error) {
		s.ready, err = s.entities(ctx, s.conn, numbers)
		return err
	})
	if s.random != nil {
		s.random.Shuffle(len(s.ready), func(i, j int) { s.ready[i], s.ready[j] = s.ready[j], s.ready[i] })
	}
	for len(s.ready) > 1 && len(s.out) < cap(s.out)/2 {
		s.out <- s.ready[0]
		s.ready = s.ready[1:]
	}
	return err
}

func (s *supply) run(ctx context.Context) {
	for len(s.ready) > 0 {
		for _, e := range s.ready {
			select {
			case s.out <- e:
			case <-ctx.Done():
				return
			}
		}
		s.ready = nil
		if s.refill(ctx) != nil {
			return
		}
	}
}
