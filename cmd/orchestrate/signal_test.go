package main

import (
	"bufio"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

// eventually polls for something that must happen.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// An insert that never ends keeps the swap unfinished, so only the second signal can end the run.
func TestASecondCtrlCKillsASwapAndTheSameCommandFinishesIt(t *testing.T) {
	db := sandboxtest.On(t, sandboxtest.Start(t, sandbox.Options{}).Nodes[0]) // a swap waits for every insert on its server
	db.Exec(shop(t)...)
	file := filepath.Join(t.TempDir(), "plan.yaml")
	must(t, os.WriteFile(file, []byte(strings.Replace(read(t, "testdata/shop/plan.yaml"), "uses: exchange,", "uses: exchange, with: {mirror: false},", 1)), 0o600))
	env := append(install(t), "CLICKHOUSE_DSN="+db.DSN)
	apply := "orchestrate apply " + shellQuote(file) + " --confirm backup-taken,maintenance"

	application, err := ch.Dial(t.Context(), db.DSN, ch.Options{Tag: "endless"})
	must(t, err)
	defer application.Close()
	ended := make(chan error, 1)
	go func() {
		ended <- application.Exec(t.Context(), "INSERT INTO orders (id) SELECT number FROM system.numbers WHERE sleepEachRow(0.1) = 1", ch.Set("max_block_size", 1))
	}()
	const endless = " WHERE Settings['log_comment'] = 'endless'"
	eventually(t, "the insert runs", func() bool { return db.String("SELECT count() FROM system.processes"+endless) == "1" })

	run := exec.CommandContext(t.Context(), "sh", "-c", "exec "+apply)
	run.Env = env
	stderr, err := run.StderrPipe()
	must(t, err)
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, os.Interrupt) // so that the run does not inherit an ignored SIGINT from a background job
	err = run.Start()
	signal.Stop(caught)
	must(t, err)
	eventually(t, "the tables are swapped", func() bool {
		return db.String("SELECT type FROM system.columns WHERE database = currentDatabase() AND table = 'orders' AND name = 'total'") == "Float64"
	})
	must(t, run.Process.Signal(os.Interrupt))
	for log := bufio.NewScanner(stderr); !strings.Contains(log.Text(), "A second signal kills at once"); {
		if !log.Scan() {
			t.Fatal("the first signal ended the run")
		}
	}
	killed := make(chan error, 1)
	go func() { killed <- run.Wait() }()
	// The warning can come a moment before the handler is removed.
	eventually(t, "the run ends", func() bool { return run.Process.Signal(os.Interrupt) != nil })
	if err := <-killed; err == nil || err.Error() != "signal: interrupt" {
		t.Fatalf("the run ended with %v", err)
	}

	db.Exec("KILL QUERY" + endless + " SYNC")
	if err := <-ended; err == nil {
		t.Fatal("the endless statement ended by itself")
	}
	succeeds(t, env, apply)
	if status := succeeds(t, env, "orchestrate status --json "+shellQuote(file)); !strings.Contains(status, `"state":"exchanged"`) {
		t.Error(status)
	}
	if rows := db.String("SELECT count() FROM orders FINAL"); rows != "1000" {
		t.Errorf("the live table has %s rows", rows)
	}
}
