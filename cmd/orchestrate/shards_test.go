package main

import (
	"regexp"
	"strings"
	"testing"

	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestEachDSNReachesItsShard(t *testing.T) {
	nodes := sandboxtest.Start(t, sandbox.Options{Shards: 2}).Nodes
	first := sandboxtest.On(t, nodes[0])
	shards := []sandboxtest.DB{first, sandboxtest.Named(t, nodes[1], first.Name)}
	for _, db := range shards {
		db.Exec(shop(t)...)
	}
	apply := "orchestrate apply testdata/shop/plan.yaml --dsn " + shellQuote(shards[0].DSN) + " --dsn " + shellQuote(shards[1].DSN)
	env := install(t)

	out, exit := shell(t, env, apply+" --confirm backup-taken")
	suggested := regexp.MustCompile(`(?m)orchestrate apply .* --confirm maintenance$`).FindString(out)
	if exit != 4 || suggested == "" || strings.Contains(out, nodes[0].Password()) {
		t.Fatalf("exit %d:\n%s", exit, out)
	}
	// The suggested command keeps both addresses, and takes the password from the environment for each.
	succeeds(t, append(env, "CLICKHOUSE_PASSWORD="+nodes[0].Password()), suggested)
	for i, db := range shards {
		if got := db.String("SELECT toString((count(), any(toTypeName(total)))) FROM orders FINAL"); got != "(1000,'Float64')" {
			t.Errorf("shard %d has %s", i+1, got)
		}
	}
}
