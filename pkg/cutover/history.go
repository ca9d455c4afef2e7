package cutover

import (
	"context"
	"fmt"
	"strings"
	"time"

	"orchestrate/pkg/check"
	"orchestrate/pkg/ledger"
)

// Happening is one thing that the ledger records, for people.
type Happening struct {
	At   time.Time   `json:"at"`
	Who  string      `json:"who"`
	Kind ledger.Kind `json:"kind"`
	Step string      `json:"step,omitempty"`
	Text string      `json:"text"`
	// Gate is set for a confirmation, Seconds for a finished step, and Checks for a step's checks.
	Gate    string       `json:"gate,omitempty"`
	Seconds float64      `json:"seconds,omitempty"`
	Checks  check.Report `json:"checks,omitempty"`
}

// History lists who did and confirmed what, oldest first, over all cutovers of the table.
func (c *Cutover) History(ctx context.Context) ([]Happening, error) {
	entries, err := c.ledger.Read(ctx)
	if err != nil {
		return nil, err
	}
	history := []Happening{}
	for _, entry := range entries {
		b, err := decode(entry)
		if err != nil {
			return nil, err
		}
		if h := describe(b); h.Text != "" {
			h.At, h.Who, h.Kind = entry.At, entry.Who, entry.Kind
			history = append(history, h)
		}
	}
	return history, nil
}

// describe has no text for the entries that only serve resuming.
func describe(b body) (h Happening) {
	switch e := b.(type) {
	case invoked:
		h.Text = "ran " + e.Command
	case ended:
		if e.Exit != 0 {
			cause, _, _ := strings.Cut(e.Error, "\n")
			h.Text = fmt.Sprintf("exit %d: %s", e.Exit, cause)
		}
	case begun:
		h.Text = fmt.Sprintf("began plan %s (content %.12s) in state %s", e.Plan, e.Hash, e.State)
	case checked:
		h = Happening{Step: e.Step, Text: "checks passed", Checks: e.Report}
		if e.Report.Err(e.Step) != nil {
			h.Text = "checks failed"
		}
	case confirmed:
		h = Happening{Step: e.Step, Text: "confirmed " + e.Gate, Gate: e.Gate}
	case started:
		h = Happening{Step: e.Step, Text: "started in state " + string(e.From)}
	case finished:
		h = Happening{Step: e.Step, Text: fmt.Sprintf("finished in %.1f s", e.Seconds), Seconds: e.Seconds}
	case swapping:
		h.Text = "about to swap"
	case released:
		if e.Abandoned {
			h.Text = "took back the preparations for a swap"
		}
	case doubted:
		h.Text = "in doubt: " + strings.Join(e.Doubts, "; ")
	case accepted:
		h.Text = "accepted what was in doubt"
	case proven:
		if h.Text = "unproven: " + e.Unproven; e.Unproven == "" {
			h.Text = fmt.Sprintf("proven, with a gap of %.3f s", e.Seconds)
		}
	case repaired:
		h.Text = fmt.Sprintf("repaired the window from %s to %s", e.From, e.To)
		for _, count := range e.Counts {
			h.Text += fmt.Sprintf(", %s in %d rows", count.Column, count.Before)
		}
	}
	return h
}
