package event

import (
	"sync"
	"time"
)

// Meter turns rows done by several workers into Progress events.
type Meter struct {
	mu       sync.Mutex
	sink     Sink
	progress Progress
	start    time.Time
	fresh    uint64 // rows done in this run, which alone give the rate
}

// Meter starts measuring a task of which an earlier run may have done a part.
func (s Sink) Meter(task string, done, total uint64) *Meter {
	m := &Meter{sink: s, progress: Progress{Task: task, Done: done, Total: total}, start: time.Now()}
	s.Emit(m.progress)
	return m
}

// Add counts rows as done.
func (m *Meter) Add(rows uint64) {
	if rows == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &m.progress
	m.fresh += rows
	p.Done = min(p.Done+rows, p.Total)
	p.Rate = float64(m.fresh) / time.Since(m.start).Seconds()
	p.SecondsLeft = float64(p.Total-p.Done) / p.Rate
	m.sink.Emit(*p)
}
