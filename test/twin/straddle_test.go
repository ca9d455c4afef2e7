package twin

import (
	"fmt"
	"testing"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/cutover"
)

// straddle starts an update of key 1 that finds its table at once, and that table's views seconds later.
// The result waits for the server's answer.
func (a *application) straddle(settings string) (answer func() error) {
	done := make(chan error, 1)
	go func() {
		done <- a.conn.Exec(a.t.Context(), "INSERT INTO live (k, v, body) "+settings+" SELECT 1, 2 + (SELECT sleep(2)), 'updated'")
	}()
	for a.String("SELECT count() FROM system.processes WHERE query_kind = 'Insert' AND current_database = currentDatabase() AND query LIKE '%sleep(2)%'") == "0" {
		if len(done) > 0 {
			a.t.Fatalf("the update ended before it was seen: %v", <-done)
		}
	}
	return func() error { return <-done }
}

const updated = "SELECT count() FROM live WHERE body = 'updated'"

func TestAnUpdateThatTheSwapCutsInTwoIsNotAcknowledged(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		tables         tables
		back           bool
		code           int
	}{
		{name: "forward", tables: converted, code: 741},
		{name: "back", tables: converted, back: true, code: 741},
		{name: "a client that does not wait is never refused", tables: converted, settings: "SETTINGS wait_for_async_insert = 0"},
		{name: "control: equal types leave the witness blind", tables: alike},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newApplication(c.tables.filled(t, 20), nil)
			if c.back {
				a.apply("")
			}
			var answer func() error
			a.at(func() { answer = a.straddle(c.settings) }, atExchange)
			a.at(func() {
				if err := answer(); ch.Code(err) != c.code {
					t.Errorf("the update ended with %v, want code %d", err, c.code)
				}
				a.want(updated, "0")
			}, atExchange, atSwapped)
			if c.back {
				a.rollback(cutover.RollbackOptions{})
			} else {
				a.apply("")
			}
			if c.code == 0 {
				a.want(updated, "1")
			}
		})
	}
}

// The control is the case of equal types above, where the update starts too late to be waited for.
func TestTheSwapWaitsForAnUpdateThatIsAboutToWrite(t *testing.T) {
	a := newApplication(alike.filled(t, 20), nil)
	var answer func() error
	a.at(func() { answer = a.straddle("") }, atCalm)
	a.at(func() { a.wantFault(answer(), 0) }, atCalm, atCalm)
	a.at(func() { a.want(updated, "1") }, atExchange, atSwapped)
	a.apply("")
}

func TestALoneDeleteNeverShowsAgain(t *testing.T) {
	t.Parallel()
	for deletes, shown := range map[int]string{1: "0", 2: "2"} { // two are a stream, and so the control
		e := converted.filled(t, 20)
		for k := range deletes {
			e.at(e.run(fmt.Sprint("DELETE FROM live WHERE k = ", k)), atSnapshot)
		}
		deleted := fmt.Sprint("SELECT count() FROM live WHERE k < ", deletes)
		e.at(func() { e.want(deleted, shown) }, atExchange, atSwapped)
		e.apply("")
		e.want(deleted, "0")
	}
}

// The server loses a delete too seldom to wait for. So a row is made to match one afterwards, in a way that the tool takes for its own.
func TestADeleteThatTheSweepOvertakesIsFinished(t *testing.T) {
	t.Parallel()
	const left = "SELECT arraySort(groupArray(k)) FROM live WHERE body = 'doomed'"
	e := converted.filled(t, 20)
	e.at(e.run("DELETE FROM live WHERE k = 1"), atExchange)
	e.at(func() {
		e.Exec("DELETE FROM live WHERE body = 'doomed'",
			"ALTER TABLE live UPDATE body = 'doomed' WHERE k = 2 AND notEmpty("+compare.OwnMark+") SETTINGS mutations_sync = 2",
			"INSERT INTO live (k, v, body) VALUES (100, 1, 'doomed')")
		e.want(left, "[2,100]") // the control
	}, atExchange, atToolDelete)
	e.apply("")
	e.want(left, "[100]")
}
