package check

import (
	"strings"
	"testing"
	"time"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
)

// The sandbox cannot replicate, define policies or mount disks, so these decisions are given system-table rows.
func TestDecisionsOnSystemRows(t *testing.T) {
	const gib = 1 << 30
	cluster := func(engine string, replicasListed int, rows ...replica) func(*inspection, *verdict) {
		return func(in *inspection, v *verdict) {
			in.Cluster.Members = make([]ch.Member, replicasListed)
			for _, table := range in.Nodes[0].Tables {
				table.Engine = engine
			}
			in.judgeCluster(v, rows)
		}
	}
	fetch := func(age time.Duration, tries int64, err string) func(*inspection, *verdict) {
		return func(in *inspection, v *verdict) {
			in.judgePending(v, []pending{{"a", "t2", "all_1_1_0", age, tries, err}}, nil)
		}
	}
	policies := func(move state.Move, rows ...policy) func(*inspection, *verdict) {
		return func(in *inspection, v *verdict) {
			in.move = move
			in.judgePolicies(v, rows, "me")
		}
	}
	disks := func(copied, hot1, hot2 uint64) func(*inspection, *verdict) {
		return func(in *inspection, v *verdict) {
			in.Nodes[0].Tables["t"].DiskBytes, in.Nodes[0].Tables["t2"].DiskBytes = 100*gib, copied*gib
			in.judgeDisks(v, []volume{{"a", "hot", []string{"one", "two"}}}, []disk{{"a", "one", hot1 * gib}, {"a", "two", hot2 * gib}, {"a", "s3", 1 << 63}})
		}
	}
	const replicated = "ReplicatedMergeTree"
	healthy := replica{"a", "t", "/t", false, 2, 2}
	tenants := policy{Name: "tenants", Table: "t", Filter: "tenant = 1", Users: []string{"app"}}
	mine := policy{Name: "mine", Table: "t", Filter: "1", Users: []string{"me"}}
	for _, c := range []struct {
		judge func(*inspection, *verdict)
		want  string
	}{
		{cluster(replicated, 2, healthy, replica{"a", "t2", "/t2", false, 2, 2}), ""},
		{cluster(replicated, 2, healthy, replica{"a", "t2", "/t", false, 2, 2}), "share the Keeper path /t"},
		{cluster(replicated, 0, healthy), "has 2 replicas and the plan's cluster reaches 1"},
		{cluster(replicated, 0, replica{"a", "t", "/t", false, 1, 1}), ""},
		{cluster(replicated, 2, replica{"a", "t", "/t", true, 0, 0}), "read-only"},
		{cluster(replicated, 2, replica{"a", "t", "/t", false, 2, 1}), "1 of the 2 replicas"},
		{cluster("MergeTree", 2), "is not replicated"},
		{cluster("MergeTree", 1), ""},

		{fetch(2*time.Second, 1, "No active replica has part"), ""},
		{fetch(20*time.Second, 1, ""), ""},
		{fetch(20*time.Second, 2, "No active replica has part"), "failing with No active"},
		{fetch(time.Second, 9, ""), "all_1_1_0"},
		{fetch(2*time.Minute, 0, ""), "after 2m0s"},
		{func(in *inspection, v *verdict) {
			in.judgePending(v, nil, []pending{{Name: "0000000007", Age: time.Hour}})
		}, "0000000007"},

		{policies(state.Copy, tenants), "may hide rows"},
		{policies(state.Copy, tenants, mine), ""},
		{policies(state.Copy, mine, policy{Filter: "x", Restrictive: true, All: true}), "restrictive"},
		{policies(state.Copy, mine, policy{Table: "t", Filter: "x", Restrictive: true, All: true, Except: []string{"me"}}), ""},
		{policies(state.Wrap, tenants), "Create it on t_local too"},
		{policies(state.Wrap, tenants, policy{Table: "t_local", Filter: tenants.Filter}), ""},

		{disks(0, 100, 100), ""},
		{disks(0, 500, 99), `disk "two" of volume "hot" has 99 GiB free and needs 2 x 50 GiB`},
		{disks(60, 40, 40), ""},
		{disks(120, 0, 0), ""},
	} {
		p, v := load("", ""), &verdict{}
		c.judge(&inspection{
			Plan: p, Cluster: &ch.Cluster{}, Names: state.NamesOf(p.Tables), Old: "t", New: "t2",
			Nodes: catalog.Nodes{{ID: "a", Tables: map[string]*catalog.Table{"t": {}, "t2": {}}}}}, v)
		if got := strings.Join(v.lines, "\n"); (v.outcome == Failed) != (c.want != "") || !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	for version, want := range map[string]bool{"25.8.1.1": true, "25.12.3": true, "26.1": true, "25.3.9.72": false, "9.9": false, "": false} {
		if supported(version) != want {
			t.Errorf("supported(%q) is not %t", version, want)
		}
	}
}

// Each query runs with one made-up row of default values, which shows that its columns exist and fit their fields.
func TestSystemRowsCanBeRead(t *testing.T) {
	db := sandboxtest.Database(t)
	conn := target(t, load("", ""), db.Name, db.DSN).Cluster.First()
	row := func(columns, table string) string {
		db.Exec("CREATE TABLE "+table+" AS system."+table+" ENGINE = Memory", "INSERT INTO "+table+" (table) VALUES ('t')")
		return "SELECT " + columns + " FROM " + table
	}
	replicas := must(ch.Select[replica](t.Context(), conn, row("'a', table, "+replicaColumns, "replicas")))
	fetches := must(ch.Select[pending](t.Context(), conn, row("'a', table, "+fetchColumns, "replication_queue")))
	policies := must(ch.Select[policy](t.Context(), conn, row(policyColumns, "row_policies")))
	if replicas[0].Table != "t" || fetches[0].Age < oldFetch || policies[0].Table != "t" {
		t.Errorf("got %v, %v and %v", replicas, fetches, policies)
	}
}
