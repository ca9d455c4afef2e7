// Package event is what a run tells its observer while it works.
package event

import (
	"fmt"
	"time"
)

// Event is one of the types below.
type Event interface{ event() }

// Started opens a stage.
type Started struct{ Stage string }

// Finished closes a stage that succeeded.
type Finished struct {
	Stage string
	Took  time.Duration
}

// Progress is how far a long piece of work has come, in rows.
type Progress struct {
	Task  string `json:"task"`
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
	// Rate is in rows a second, over this run.
	Rate        float64 `json:"rate"`
	SecondsLeft float64 `json:"seconds_left"`
}

// Throttled says why the work waits. An empty reason means that it goes on.
type Throttled struct{ Reason string }

// Info is a fact worth a line in the log.
type Info struct{ Text string }

// Warning is something that the operator should look at.
type Warning struct{ Text string }

// Note is the plan's own word to the operator.
type Note struct{ Stage, Text string }

// Statement is SQL about to be sent.
type Statement struct{ ID, SQL string }

func (Started) event()   {}
func (Finished) event()  {}
func (Progress) event()  {}
func (Throttled) event() {}
func (Info) event()      {}
func (Warning) event()   {}
func (Note) event()      {}
func (Statement) event() {}

// Sink receives events, from several goroutines at once. A nil Sink drops them.
type Sink func(Event)

// Emit sends one event.
func (s Sink) Emit(e Event) {
	if s != nil {
		s(e)
	}
}

// Infof sends an Info.
func (s Sink) Infof(format string, args ...any) { s.Emit(Info{fmt.Sprintf(format, args...)}) }

// Warnf sends a Warning.
func (s Sink) Warnf(format string, args ...any) { s.Emit(Warning{fmt.Sprintf(format, args...)}) }
