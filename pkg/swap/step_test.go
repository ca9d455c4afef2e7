package swap_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func estate(t *testing.T, settings string) (swap.Estate, sandboxtest.DB) {
	t.Helper()
	db := sandboxtest.Database(t)
	db.Exec("CREATE TABLE t (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY a "+settings, "CREATE TABLE t2 (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY b")
	cluster, err := ch.Connect(t.Context(), []string{db.DSN}, "", "", ch.Options{Tag: db.Name})
	sandboxtest.Check(t, err)
	t.Cleanup(cluster.Close)
	names := state.NamesOf(plan.Tables{Live: "t", Successor: "t2", Local: "l", Backup: "b", RollbackBackup: "r"})
	return swap.Estate{Cluster: cluster, Names: names, Tag: db.Name, Look: func(ctx context.Context) (catalog.Nodes, []state.Layout, error) {
		nodes, err := catalog.Read(ctx, cluster, names.All()...)
		if err != nil {
			return nil, nil, err
		}
		return nodes, []state.Layout{state.Observe(nodes[0], names, state.UUIDs{}, &plan.Signature{Key: "sorting", Old: "a", New: "b"})}, nil
	}}, db
}

const liveKey = "SELECT sorting_key FROM system.tables WHERE database = currentDatabase() AND name = 't'"

func TestAnExchangeRunTwiceDoesNotSwapBack(t *testing.T) {
	e, db := estate(t, "")
	step := e.Exchange(e.Forward())
	sandboxtest.Check(t, e.Run(t.Context(), step, step))
	if db.String(liveKey) != "b" {
		t.Error("it swapped back")
	}
	if db.Exec(step.SQL); db.String(liveKey) != "a" {
		t.Error("the bare statement should swap back")
	}
}

func TestAnExchangeThatOneReplicaHasMadeIsOnlyWaitedFor(t *testing.T) {
	e, db := estate(t, "")
	e.Routing = ch.ByDatabase
	e.Look = func(context.Context) (catalog.Nodes, []state.Layout, error) {
		return catalog.Nodes{{ID: "early"}, {ID: "late"}}, []state.Layout{{Live: state.New, Successor: state.Old}, {Live: state.Old, Successor: state.New}}, nil
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	e.Events = func(ev event.Event) { cancel(errors.New(ev.(event.Throttled).Reason)) }
	if err := e.Run(ctx, e.Exchange(e.Forward())); err == nil || !strings.Contains(err.Error(), "waiting for late") || db.String(liveKey) != "a" {
		t.Errorf("got %v, with the live table sorted by %s", err, db.String(liveKey))
	}
}

func TestAHoldStaysUnderTheTablesLimitAndLeavesNoTrace(t *testing.T) {
	e, _ := estate(t, "SETTINGS parts_to_throw_insert = 100, max_parts_to_merge_at_once = 7")
	live := func() *catalog.Table {
		nodes, _, err := e.Look(t.Context())
		sandboxtest.Check(t, err)
		return nodes[0].Tables["t"]
	}
	before := live()
	sandboxtest.Check(t, e.DDL(t.Context(), e.HoldSQL(before, swap.Both)))
	if got := live().Setting("min_parts_to_merge_at_once"); got != "50" {
		t.Errorf("merges are held until %q parts", got)
	}
	sandboxtest.Check(t, e.Release(t.Context(), "t", swap.Both, swap.Saved(before)))
	if after := live().Settings(); !slices.Equal(after, before.Settings()) {
		t.Errorf("got %v, want %v", after, before.Settings())
	}
}
