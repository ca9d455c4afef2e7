package copier

import (
	"context"
	"errors"
	"slices"
	"testing"

	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

func TestThrottle(t *testing.T) {
	for _, c := range []struct {
		name, reason, abort string
		limit               func(*plan.Pace, plan.Limit)
	}{
		{"parts", "parts in the fullest partition is 3, above 2", "parts in the fullest partition is 3, above the plan's abort limit of 2",
			func(p *plan.Pace, limit plan.Limit) { p.Parts = limit }},
		{"a plan's own signal", "backlog is 3, above 2", "backlog is 3, above the plan's abort limit of 2",
			func(p *plan.Pace, limit plan.Limit) {
				p.Signals = []plan.Signal{{Name: "backlog", SQL: plan.Template{Text: "SELECT count() FROM {{.New}}"}, Limit: limit}}
			}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := duplicates(t, "")
			const row = "INSERT INTO dst VALUES (0, '')"
			f.db.Exec("SYSTEM STOP MERGES dst", row, row, row)
			// run lists what happens to one piece of work. A wait takes its own cause away.
			run := func(limit plan.Limit) (happened []string, err error) {
				pacer := Pacer{Workers: 1, Cluster: f.cluster, Conn: f.Conn, Table: f.To.Table, Scope: f.Scope, Events: func(e event.Event) {
					if e, ok := e.(event.Throttled); ok {
						happened = append(happened, e.Reason)
						if err := f.Conn.Exec(t.Context(), "TRUNCATE TABLE "+f.To.Name); err != nil {
							t.Error(err)
						}
					}
				}}
				c.limit(&pacer.Pace, limit)
				err = pacer.Each(t.Context(), []int{0}, func(context.Context, int) error {
					happened = append(happened, "work")
					return nil
				})
				return happened, err
			}

			if happened, err := run(plan.Limit{Wait: 3, Abort: 3}); err != nil || !slices.Equal(happened, []string{"work"}) {
				t.Errorf("control, at the limit: %q, %v", happened, err)
			}
			happened, err := run(plan.Limit{Wait: 1, Abort: 2})
			if says(t, err, c.abort); fault.Of(err) != fault.Refused || len(happened) > 0 {
				t.Errorf("above the abort limit: %q, and an error of kind %v", happened, fault.Of(err))
			}
			if happened, err := run(plan.Limit{Wait: 2}); err != nil || !slices.Equal(happened, []string{c.reason, "", "work"}) {
				t.Errorf("above the wait limit: %q, %v", happened, err)
			}
		})
	}
}

func TestSignalMustReturnANumber(t *testing.T) {
	f := duplicates(t, "")
	f.Pace.Signals = []plan.Signal{{Name: "mood", SQL: plan.Template{Text: "SELECT 'fine'"}}}
	says(t, Pacer{Pace: f.Pace, Cluster: f.cluster, Conn: f.Conn, Table: f.To.Table, Scope: f.Scope}.Wait(t.Context()), `signal mood returned "fine"`)
}

func TestNoPieceStartsAfterAFailure(t *testing.T) {
	f := duplicates(t, "")
	pacer := Pacer{Workers: 1, Cluster: f.cluster, Conn: f.Conn, Table: f.To.Table, Scope: f.Scope}
	err := pacer.Each(t.Context(), make([]int, 50), func(context.Context, int) error { return errors.New("broken") })
	says(t, err, "broken")
	f.db.Exec("SYSTEM FLUSH LOGS")
	if kills := f.db.String("SELECT count() FROM system.query_log WHERE query LIKE 'KILL%' AND current_database = currentDatabase()"); kills != "0" {
		t.Errorf("%s statements were sent and killed", kills)
	}
}
