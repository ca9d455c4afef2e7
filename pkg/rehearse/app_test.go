package rehearse

import (
	"testing"
	"time"

	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestApplicationSurvivesWrapAndRestart(t *testing.T) {
	server := sandboxtest.Start(t, sandbox.Options{Timezone: "America/St_Johns"})
	f := create(t, sandboxtest.On(t, server.Node), shipped(t, "events"))
	f.db.Exec("CREATE TABLE wrapper AS events ENGINE = Distributed('{cluster}', currentDatabase(), events_local, rand())")
	a := f.under(brisk, func() {
		if err := server.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
	if a.Errors[0] == 0 {
		t.Errorf("the restart broke no connection: %+v", a)
	}
	f.wantClean()

	f.under(brisk,
		func() { f.db.Exec("RENAME TABLE events TO events_local, wrapper TO events") },
		func() { f.db.Exec("RENAME TABLE events TO wrapper, events_local TO events") })
	// A bare RENAME hangs a view on the local table while its query still names the wrapper, so it sees no rows.
	v := f.verdict()
	if v.Views.Count == 0 {
		t.Error("the rows that the view missed during the wrap went unnoticed")
	}
	if v.Views = (Finding{}); !v.Clean() {
		t.Errorf("verdict: %+v", v)
	}
}

func TestOtherErrorsAreNotRetried(t *testing.T) {
	f := create(t, sandboxtest.Database(t), shipped(t, "events"))
	f.db.Exec("ALTER TABLE events ADD CONSTRAINT never CHECK tenant < 0")
	app := must(f.Start(t.Context(), brisk))(t)
	err := app.Await(t.Context(), 1, 0)
	if a := app.Stop(); err == nil || a.Failed.Count == 0 || a.Errors[469] != a.Failed.Count {
		t.Errorf("error %v, activity %+v", err, a)
	}
}

func TestDeletedRowThatComesBackIsSeen(t *testing.T) {
	f := create(t, sandboxtest.Database(t), shipped(t, "traces"))
	f.copyAll()
	app := must(f.Start(t.Context(), Traffic{Writes: -1, Deletes: 50}))(t)
	if err := app.Await(t.Context(), 0, 10); err != nil {
		t.Fatal(err)
	}
	f.exchange()
	for deadline := time.Now().Add(time.Minute); app.snapshot().Reappeared == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if a := app.Stop(); a.Reappeared == 0 || a.ReappearedFor == 0 {
		t.Errorf("activity: %+v", a)
	}
}

func TestBridgeModes(t *testing.T) {
	for mode, want := range map[BridgeMode][2]bool{Faithful: {false, false}, Lossy: {true, true}, NoBridge: {true, false}} {
		t.Run(string(mode), func(t *testing.T) {
			f := create(t, sandboxtest.Database(t), shipped(t, "traces"))
			app := must(f.Start(t.Context(), Traffic{Writes: 200, Deletes: 20, Bridge: mode}))(t)
			if err := app.Await(t.Context(), 10, 15); err != nil {
				t.Fatal(err)
			}
			app.Stop()
			announced := map[string]bool{}
			for _, key := range f.db.Strings("SELECT " + asText([]string{"deleted_id", "workspace_id", "project_id"}) +
				" FROM deletion_events_local WHERE source_table = 'traces'") {
				announced[key] = true
			}
			var dropped, invented bool
			for key, e := range f.record {
				deleted := false
				for _, o := range e.history {
					deleted = deleted || o.removes()
				}
				dropped, invented = dropped || deleted && !announced[key], invented || !deleted && announced[key]
			}
			if got := [2]bool{dropped, invented}; got != want {
				t.Errorf("dropped and invented events: %v, want %v", got, want)
			}
		})
	}
}
