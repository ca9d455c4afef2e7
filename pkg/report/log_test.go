package report_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/event"
	"orchestrate/pkg/report"
)

func TestLogIsSparse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		emit := report.NewLog(&out, report.Options{}).Events()
		emit(event.Started{Stage: "fill"})
		emit(event.Statement{SQL: "SELECT 1"})
		for i := range uint64(12) {
			emit(event.Progress{Task: "fill", Done: 1000 * i, Total: 20_000, Rate: 1000, SecondsLeft: float64(20 - i)})
			emit(event.Throttled{Reason: strings.Repeat("3", int(i)+1) + " parts"})
			emit(event.Throttled{})
			time.Sleep(time.Second)
		}
		emit(event.Throttled{Reason: "lag"})
		emit(event.Warning{Text: "key \x1b[2J\nforged"})
		emit(event.Finished{Stage: "fill", Took: 12 * time.Second})

		var got []string
		for line := range strings.Lines(out.String()) {
			_, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			got = append(got, message)
		}
		want := []string{
			"info fill: started",
			"warn waiting: 3 parts",
			"info fill: 25% of 20,000 rows, 1,000/s, 15s left",
			"info fill: 50% of 20,000 rows, 1,000/s, 10s left",
			"warn waiting: lag",
			`warn key \x1B[2J`, "   forged",
			"info fill: finished in 12s",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestJSONLogHasAnObjectOnEachLine(t *testing.T) {
	var out strings.Builder
	report.NewLog(&out, report.Options{JSON: true, Verbose: true}).Events().Emit(event.Statement{ID: "q1", SQL: "SELECT\n'\xff'"})
	var got map[string]string
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || strings.Count(out.String(), "\n") != 1 {
		t.Fatalf("%v: %s", err, &out)
	}
	delete(got, "time")
	if diff := cmp.Diff(map[string]string{"level": "debug", "event": "statement", "query_id": "q1", "message": "SELECT\n'\\xFF'"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBarShowsRateTimeAndReasonAndLosesNoLine(t *testing.T) {
	t.Setenv("TERM", "xterm")
	screen, terminal, err := pty.Open()
	if err == nil {
		err = pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	giveUp := time.AfterFunc(time.Minute, func() { terminal.Close() })
	defer giveUp.Stop()
	await := func(text string) {
		t.Helper()
		var seen strings.Builder
		for !strings.Contains(seen.String(), text) {
			if _, err := io.CopyN(&seen, screen, 1); err != nil {
				t.Fatalf("no %q in %q", text, &seen)
			}
		}
	}
	log := report.NewLog(terminal, report.Options{})
	emit := log.Events()
	emit(event.Progress{Task: "fill", Done: 500, Total: 1000, Rate: 10, SecondsLeft: 50})
	await("] 50% of 1,000 rows, 10/s, 50s left")
	emit(event.Throttled{Reason: "too many parts"})
	await("] 50% of 1,000 rows, waiting: too many parts")
	emit(event.Info{Text: "last word"})
	log.Close()
	await("last word")
	terminal.Close()
}
