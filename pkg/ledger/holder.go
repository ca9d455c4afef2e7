package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"orchestrate/pkg/event"
	"orchestrate/pkg/sqltext"
)

// Pulse is what a heartbeat says.
type Pulse struct {
	LeaseSeconds float64         `json:"lease_seconds"`
	Command      string          `json:"command"`
	Stage        string          `json:"stage,omitempty"`
	Progress     *event.Progress `json:"progress,omitempty"`
	Throttle     string          `json:"throttle,omitempty"`
	// Awaiting lists the gates that a following run waits for.
	Awaiting []string `json:"awaiting,omitempty"`
}

// Holder is a run's last word on the lock.
type Holder struct {
	Run string `json:"run"`
	Who string `json:"who"`
	// Heartbeat is when it was written, and AgeSeconds how long ago, by the server's clock.
	Heartbeat  time.Time `json:"heartbeat"`
	AgeSeconds float64   `json:"age_seconds"`
	Alive      bool      `json:"alive"`
	Pulse

	kind Kind
	held bool // it had the lock at some time
}

// runs reads the last lock entry of the recent runs, newest first.
func (l *Ledger) runs(ctx context.Context) ([]Holder, error) {
	rows, err := selectRows[struct {
		Run, Who string
		Kind     Kind
		Body     string
		Held     bool
		At, Now  int64
	}](ctx, l, fmt.Sprintf(`SELECT run, any(who), argMax(kind, sequence), argMax(body, sequence), countIf(kind = 'beat') > 0,
    toUnixTimestamp64Micro(max(at)) AS last, toUnixTimestamp64Micro(now64(6))
FROM %s WHERE target = %s AND kind IN (%s) GROUP BY run ORDER BY last DESC LIMIT 100`, l.table(), sqltext.String(l.Target), lockKinds))
	var runs []Holder
	for _, row := range rows {
		h := Holder{Run: row.Run, Who: row.Who, Heartbeat: time.UnixMicro(row.At).UTC(), AgeSeconds: float64(row.Now-row.At) / 1e6, kind: row.Kind, held: row.Held}
		if err := json.Unmarshal([]byte(row.Body), &h.Pulse); err != nil {
			return nil, fmt.Errorf("the heartbeat of run %s: %w", row.Run, err)
		}
		h.Alive = h.kind != release && h.AgeSeconds < h.LeaseSeconds
		runs = append(runs, h)
	}
	return runs, err
}

// Holder is the run that had the lock last and did not give it back, alive or not.
func (l *Ledger) Holder(ctx context.Context) (*Holder, error) {
	runs, err := l.runs(ctx)
	if i := slices.IndexFunc(runs, func(h Holder) bool { return h.held }); i >= 0 && runs[i].kind != release {
		return &runs[i], err
	}
	return nil, err
}
