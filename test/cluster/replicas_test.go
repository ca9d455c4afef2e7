package cluster_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
	h "orchestrate/test/harness"
)

// The sandbox's replicas do not replicate, but they are listed, read and missed as real ones are.
func TestTwoReplicas(t *testing.T) {
	server := sandboxtest.Start(t, sandbox.Options{Replicas: 2})
	t.Run("a connection keeps to one node behind a load balancer", func(t *testing.T) {
		eachProtocol(t, func(t *testing.T, p protocol) { pinning(t, p, server.Nodes) })
	})
	e := newEstate(t, server.Nodes...)
	e.dsns = e.dsns[:1]
	other := nodeID(e.dbs[1])
	cluster := must(ch.Connect(t.Context(), e.dsns, "", e.plan.Cluster, ch.Options{}))(t)
	defer cluster.Close()
	subtest := func(name string, run func(*estate)) {
		t.Run(name, func(t *testing.T) {
			own := *e
			own.T = t
			run(&own)
		})
	}

	subtest("one address shows each node's own tables", func(e *estate) {
		nodes := must(catalog.Read(e.Context(), cluster, "items"))(e.T)
		for _, db := range e.dbs {
			uuid := db.String("SELECT uuid FROM system.tables WHERE database = currentDatabase() AND name = 'items'")
			if !slices.ContainsFunc(nodes, func(n catalog.Node) bool { return n.ID == nodeID(db) && n.Tables["items"].UUID == uuid }) {
				e.Errorf("%s and its table are not among %v", nodeID(db), nodes)
			}
		}
	})
	subtest("nodes with one name are refused", func(e *estate) {
		twins := &ch.Cluster{Shards: []*ch.Conn{cluster.First(), cluster.First()}, Database: cluster.Database, Routing: ch.Direct}
		_, err := catalog.Read(e.Context(), twins, "items")
		wantFault(e.T, err, fault.Refused, "two nodes call themselves")
	})
	subtest("tables that do not replicate are refused", func(e *estate) {
		e.refuses(h.Apply("backfill"), fault.Refused, "items is not replicated")
	})
	subtest("a replica that lags is awaited, and the swap is not sent again", func(e *estate) { laggingReplica(e, cluster) })
	subtest("a replica that disagrees is named", func(e *estate) {
		e.dbs[1].Exec("EXCHANGE TABLES items AND items_v2")
		e.refuses(h.Exchange, fault.Unknown, "nodes disagree", other+": items is new")
	})
	subtest("a replica that is down is named", func(e *estate) {
		server.Nodes[1].Kill()
		_, err := e.try(h.Exchange)
		wantFault(e.T, err, fault.Unknown, "does not answer", server.Nodes[1].Addr())
	})
}

func laggingReplica(e *estate, cluster *ch.Cluster) {
	const exchange = "EXCHANGE TABLES items AND items_v2"
	names, late := state.NamesOf(e.plan.Tables), nodeID(e.dbs[1])
	awaited := false
	tables := swap.Estate{
		Cluster: cluster, Names: names,
		Look: func(ctx context.Context) (_ catalog.Nodes, layouts []state.Layout, _ error) {
			nodes, err := catalog.Read(ctx, cluster, names.All()...)
			for _, node := range nodes {
				layouts = append(layouts, state.Observe(node, names, state.UUIDs{}, e.plan.Signature))
			}
			return nodes, layouts, err
		},
		Events: func(ev event.Event) {
			if wait, ok := ev.(event.Throttled); ok && strings.Contains(wait.Reason, late) {
				awaited = true
				e.dbs[1].Exec(exchange)
			}
		},
	}
	// The sandbox refuses ON CLUSTER, which shows that the statement is sent when no node has swapped.
	if err := tables.Run(e.Context(), tables.Exchange(tables.Forward())); ch.Code(err) != noDistributedDDL {
		e.Fatalf("control: got %v", err)
	}
	e.dbs[0].Exec(exchange)
	if err := tables.Run(e.Context(), tables.Exchange(tables.Forward())); err != nil || !awaited {
		e.Errorf("awaited: %t, error: %v", awaited, err)
	}
	for _, db := range e.dbs {
		db.Exec(exchange)
	}
}

func pinning(t *testing.T, p protocol, nodes []*sandbox.Node) {
	both := []string{p.addr(nodes[0]), p.addr(nodes[1])}
	balancer := startProxy(t, nil, both...)
	dsn := balancer.before(t, p.dsn(nodes[0], "default"))
	conn := dial(t, dsn)
	where := func() (string, error) {
		// A statement on a connection that was just dropped may fail. It must not go elsewhere.
		_, _ = ch.One[string](t.Context(), conn, "SELECT 'settle'")
		return ch.One[string](t.Context(), conn, "SELECT "+ch.NodeID)
	}
	bare := clickhouse.OpenDB(must(clickhouse.ParseDSN(dsn))(t))
	defer bare.Close()
	bare.SetMaxIdleConns(0)
	for range 4 {
		balancer.route(both...)
		if got := must(where())(t); got != conn.Node {
			t.Fatalf("a statement ran on %s, and the first on %s", got, conn.Node)
		}
	}
	seen := map[string]bool{}
	for range 2 {
		var node string
		if err := bare.QueryRow("SELECT " + ch.NodeID).Scan(&node); err != nil {
			t.Fatal(err)
		}
		seen[node] = true
	}
	if len(seen) != 2 {
		t.Errorf("control: the bare driver reached only %v", seen)
	}

	balancer.route(both[1])
	_, err := where()
	wantFault(t, err, fault.Failed, "another replica than "+conn.Node)
	if !ch.Lost(err) {
		t.Errorf("a run would not wait for its node to come back: %v", err)
	}
}
