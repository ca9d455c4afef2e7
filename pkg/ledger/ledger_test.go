package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func open(t *testing.T, db sandboxtest.DB, target, run string) *Ledger {
	t.Helper()
	cluster, err := ch.Connect(t.Context(), []string{db.DSN}, "", "", ch.Options{Tag: db.Name + run})
	sandboxtest.Check(t, err)
	t.Cleanup(cluster.Close)
	l := &Ledger{Cluster: cluster, Name: "ledger", Target: target, Run: run, Who: "operator " + run}
	sandboxtest.Check(t, l.Create(t.Context()))
	return l
}

func acquire(ctx context.Context, l *Ledger, lease time.Duration) (*Lock, error) {
	return l.Acquire(ctx, lease, func() Pulse { return Pulse{Command: "apply"} }, func(error) {}, nil)
}

func TestEntriesComeBackInOrderAsTheyWereWritten(t *testing.T) {
	db := sandboxtest.Database(t)
	l, other := open(t, db, "it's `a` table", "a"), open(t, db, "another", "b")
	want := []string{"z", "quote ' backslash \\ ? {a:b} $1", "line\nbreak\x00", "a"}
	for i, text := range want {
		sandboxtest.Check(t, Append(t.Context(), l, Kind(fmt.Sprint(9-i)), text))
	}
	sandboxtest.Check(t, Append(t.Context(), other, "0", "not ours"))
	entries, err := l.Read(t.Context())
	sandboxtest.Check(t, err)
	got := make([]string, len(entries))
	for i, entry := range entries {
		sandboxtest.Check(t, json.Unmarshal(entry.Body, &got[i]))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOfManyClaimantsOneGetsTheLock(t *testing.T) {
	db := sandboxtest.Database(t)
	locks, errs := make([]*Lock, 5), make([]error, 5)
	var ledgers []*Ledger
	for i := range locks {
		ledgers = append(ledgers, open(t, db, "t", fmt.Sprint(i)))
	}
	var claimants sync.WaitGroup
	for i, l := range ledgers {
		claimants.Go(func() { locks[i], errs[i] = acquire(t.Context(), l, DefaultLease) })
	}
	claimants.Wait()
	locks = slices.DeleteFunc(locks, func(k *Lock) bool { return k == nil })
	for _, lock := range locks {
		defer lock.Release(t.Context())
	}
	if len(locks) != 1 {
		t.Fatalf("%d got it: %v", len(locks), errs)
	}
	for _, err := range errs {
		if err != nil && (fault.Of(err) != fault.Refused || !strings.Contains(err.Error(), "locked by operator")) {
			t.Errorf("want a refusal with a name, got %v", err)
		}
	}
	// The lock is the table's, and not the ledger's.
	lock, err := acquire(t.Context(), open(t, db, "another", "x"), DefaultLease)
	sandboxtest.Check(t, err)
	lock.Release(t.Context())
}

func TestALapsedLockIsKeptUnlessAnotherRunTookIt(t *testing.T) {
	const lease = 500 * time.Millisecond
	db := sandboxtest.Database(t)
	l := open(t, db, "t", "sleeper")
	lock, err := acquire(t.Context(), l, lease)
	sandboxtest.Check(t, err)
	lock.stop()
	time.Sleep(lease)
	sandboxtest.Check(t, lock.Check(t.Context()))

	rival, err := acquire(t.Context(), open(t, db, "t", "rival"), DefaultLease)
	sandboxtest.Check(t, err)
	if err := lock.Check(t.Context()); !errors.Is(err, ErrLost) {
		t.Errorf("while the rival has it: %v", err)
	}
	rival.Release(t.Context())
	if err := lock.Check(t.Context()); !errors.Is(err, ErrLost) {
		t.Errorf("after the rival gave it back: %v", err)
	}
}
