package cluster_test

import (
	"slices"
	"sync"
	"testing"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

func TestTwoShards(t *testing.T) {
	server := sandboxtest.Start(t, sandbox.Options{Shards: 2})
	for _, tc := range []struct {
		name string
		run  func(*estate, []*sandbox.Node)
	}{
		{"the whole lifecycle loses no write and no delete", lifecycle},
		{"a cut between the two exchanges is finished and never swapped back", cutBetweenExchanges},
		{"each shard needs exactly one address", addresses},
		{"a wrap is refused while rows lie on the wrong shard", misplacedRows},
		{"there is no way back after resharding", resharding},
		{"rows queued in the wrapper survive an unwrap", queuedRows},
		{"a shard that is down or disagrees is named", troubledShard},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.run(newEstate(t, server.Nodes...), server.Nodes) })
	}
}

func lifecycle(e *estate, _ []*sandbox.Node) {
	slices.Reverse(e.dsns) // their order does not matter
	app := e.startApp()

	// Neither shard's copy is sent until the other's is about to be, so copying in turn would hang.
	var meet sync.WaitGroup
	meet.Add(2)
	copies := make(chan struct{}, 2)
	e.events = onStatement("INSERT INTO `"+e.dbs[0].Name+"`.`items_v2`", func() {
		select {
		case copies <- struct{}{}:
			meet.Done()
			meet.Wait()
		default:
		}
	})
	e.reach(state.Original, h.Apply("backfill"))
	if len(copies) != 2 {
		e.Fatalf("saw %d copies", len(copies))
	}

	// Every swap has a tail of writes and a delete.
	e.events = onStatement("EXCHANGE", app.await)
	e.reach(state.Exchanged, h.Exchange)
	app.wantIn("items")
	if app.await(); app.wrong(e.plan.Tables.Backup) == "" {
		e.Fatal("control: the parked table passes for the live one")
	}
	e.reach(state.Wrapped, h.Wrap)
	app.wantIn("items_local")
	e.reach(state.Exchanged, h.Unwrap)
	app.wantIn("items")
	e.reach(state.Wrapped, h.Wrap)
	app.await()
	e.reach(state.RolledBack, h.Rollback(cutover.RollbackOptions{Stage: "C"}))
	app.wantIn("items")
	e.reach(state.Original, h.Finalize)
	app.wantIn("items")
}

func cutBetweenExchanges(e *estate, nodes []*sandbox.Node) {
	tunnel := startProxy(e.T, nil, nodes[1].Addr())
	e.dsns[1] = tunnel.before(e.T, e.dsns[1])
	app, sent := e.startApp(), 0
	e.events = onStatement("EXCHANGE", func() {
		if sent++; sent == 2 {
			tunnel.route()
		}
	})
	wantTypes := func(want ...string) {
		e.Helper()
		for n, db := range e.dbs {
			if got := db.String("SELECT toTypeName(amount) FROM items LIMIT 1"); got != want[n] {
				e.Fatalf("the live amount on shard %d is %s, want %s", n, got, want[n])
			}
		}
	}
	_, err := e.try(h.Exchange)
	wantFault(e.T, err, fault.Failed, "no connection to "+tunnel.Addr().String())
	wantTypes("UInt64", "UInt32")

	app.await()
	tunnel.route(nodes[1].Addr())
	e.reach(state.Exchanging, h.Observe)
	e.refuses(h.Finalize, fault.Refused, "exchanging")
	e.reach(state.Exchanged, h.Exchange)
	wantTypes("UInt64", "UInt64")
	app.wantIn("items")
	if sent != 3 {
		e.Errorf("EXCHANGE was sent %d times, want once for each shard and once in vain", sent)
	}
}

func addresses(e *estate, _ []*sandbox.Node) {
	first, second := e.dsns[0], e.dsns[1]
	for _, e.dsns = range [][]string{{first}, {second}, {first, first}, {first, second, second}} {
		e.refuses(h.Apply("backfill"), fault.Refused, "one --dsn for each shard")
	}
	e.dsns, e.plan.Cluster = []string{first, second}, ""
	e.refuses(h.Apply("backfill"), fault.Refused, "Set `cluster`")
}

func misplacedRows(e *estate, _ []*sandbox.Node) {
	e.dbs[1].Exec("INSERT INTO items VALUES (1000, 1, 1)")
	e.reach(state.Exchanged, h.Exchange)
	e.refuses(h.Wrap, fault.Refused, "1 rows on "+nodeID(e.dbs[1]), "belong to another shard")
	e.dbs[1].Exec("DELETE FROM items WHERE id = 1000")
	e.reach(state.Wrapped, h.Wrap)
}

func resharding(e *estate, _ []*sandbox.Node) {
	cluster, both, added := e.plan.Cluster, e.dsns, e.dbs[1]
	e.plan.Cluster, e.dsns = "", both[:1]
	e.reach(state.Exchanged, h.Exchange)

	e.plan.Cluster, e.dsns = cluster, both
	added.Exec("INSERT INTO items_v2 SELECT * FROM items", "EXCHANGE TABLES items AND items_v2", "RENAME TABLE items_v2 TO spare")
	e.refuses(h.Back, fault.Refused, "made on 1 shard(s)", "now has 2")
	// A backup on the added shard makes the layouts agree, and changes nothing else.
	added.Exec("RENAME TABLE spare TO " + e.plan.Tables.Backup)
	e.refuses(h.Back, fault.Refused, "made on 1 shard(s)")
	e.reach(state.Wrapped, h.Wrap)
	e.refuses(h.Unwrap, fault.Refused, "made on 1 shard(s)")
	e.reach(state.FinalizedWrapped, h.Finalize)
}

func queuedRows(e *estate, _ []*sandbox.Node) {
	// queue leaves one row for the second shard in the first one's send directory.
	queue := func(id string) (arrived func() bool) {
		e.dbs[0].Exec("SYSTEM STOP DISTRIBUTED SENDS items", "INSERT INTO items SETTINGS distributed_foreground_insert = 0 VALUES ("+id+", 1, 1)")
		if e.dbs[1].String("SELECT count() FROM items_local WHERE id = "+id) != "0" {
			e.Fatal("the row was not queued")
		}
		return func() bool { return e.dbs[1].String("SELECT count() FROM items WHERE id = "+id) == "1" }
	}
	e.reach(state.Wrapped, h.Wrap)
	arrived := queue("1001")
	e.reach(state.Exchanged, h.Unwrap)
	if !arrived() {
		e.Error("the queued row was lost")
	}

	e.reach(state.Wrapped, h.Wrap)
	arrived = queue("1003")
	for _, db := range slices.Backward(e.dbs) {
		db.Exec("RENAME TABLE items TO wrapper, items_local TO items", "DROP TABLE wrapper")
	}
	if arrived() {
		e.Error("control: the row survived an unwrap by hand too")
	}
}

func troubledShard(e *estate, nodes []*sandbox.Node) {
	e.dbs[1].Exec("EXCHANGE TABLES items AND items_v2")
	e.refuses(h.Exchange, fault.Unknown, "nodes disagree", nodeID(e.dbs[1])+": items is new")
	e.reach(state.Split, h.Observe)
	e.dbs[1].Exec("EXCHANGE TABLES items AND items_v2")

	e.events = func(ev event.Event) {
		if started, ok := ev.(event.Started); ok && started.Stage == "verify" {
			nodes[1].Kill()
		}
	}
	for range 2 { // during a run, and then before one
		_, err := e.try(h.Exchange)
		wantFault(e.T, err, fault.Failed, "no connection to "+nodes[1].Addr())
	}
	if err := nodes[1].Restart(e.Context()); err != nil {
		e.Fatal(err)
	}
	e.events = nil
	e.reach(state.Exchanged, h.Exchange)
}
