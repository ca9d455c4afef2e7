//go:build replicated

package replicated_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/sqltext"
)

var shape = rehearse.Shape{Rows: 5000, Weeks: 6, FarFutureWeeks: 2}

// insertModes are settings for the application. The tool overrides them for its own writes.
var insertModes = map[string]string{"sync": "?async_insert=0", "async": "?async_insert=1"}

func TestReplicated(t *testing.T) {
	replicas := startCluster(t)
	for _, name := range []string{"traces", "spans", "events"} {
		p := must(plan.Load("../../plans/" + name + ".yaml"))(t)
		p.Cluster = "{cluster}"
		for _, mode := range slices.Sorted(maps.Keys(insertModes)) {
			t.Run(name+"/"+mode+"/scenarios", func(t *testing.T) {
				report, err := rehearse.Run(t.Context(), rehearse.Options{
					Plan: p, Scenario: rehearse.All, Shape: shape, DSNs: []string{replicas[0].dsn + insertModes[mode]},
				})
				if t.Log(report.Text()); err != nil {
					t.Fatal(err)
				}
			})
			t.Run(name+"/"+mode+"/other-replica", func(t *testing.T) {
				acrossReplicas(t, p, name+"_"+mode, replicas[0], replicas[1].dsn+insertModes[mode])
			})
		}
	}
}

// acrossReplicas has the application on one replica and the tool on the other,
// so that the tool sees no row of the tail until it has been fetched.
func acrossReplicas(t *testing.T, p *plan.Plan, database string, tool replica, application string) {
	ctx := t.Context()
	tool.exec(t, "CREATE DATABASE "+sqltext.Ident(database)+" ON CLUSTER '{cluster}'")
	estate := must(rehearse.Create(ctx, p, []string{application}, database, shape))(t)
	defer estate.Close()
	app := must(estate.Start(ctx, rehearse.Traffic{}))(t)
	defer app.Stop()
	c := must(cutover.Open(ctx, p, cutover.Options{DSNs: []string{tool.dsn}, Database: database, Confirm: slices.Collect(maps.Keys(p.Gates))}))(t)
	defer c.Close()
	if routing := c.Cluster().Routing; routing != ch.OnCluster {
		t.Fatalf("DDL is routed %s", routing)
	}
	work := func() {
		if err := app.Await(ctx, 20, 2); err != nil {
			t.Fatal(err)
		}
	}
	work()
	must(c.Apply(ctx, cutover.ApplyOptions{}))(t)
	work()
	must(c.Rollback(ctx, cutover.RollbackOptions{}))(t)
	work()
	app.Stop()

	live := sqltext.Table(database, p.Tables.Live)
	tool.exec(t, "SYSTEM SYNC REPLICA ON CLUSTER '{cluster}' "+live)
	if verdict := must(estate.Judge(ctx, rehearse.Window{}))(t); !verdict.Clean() {
		t.Errorf("verdict: %+v", verdict)
	}
	// Every replica has the same tables with the same settings: no hold, view or journal is left on one.
	uneven := must(ch.Select[string](ctx, tool.Conn, fmt.Sprintf(
		"SELECT name FROM %s WHERE database = %s GROUP BY name HAVING count() != 2 OR uniqExact(engine_full) != 1 OR position(name, '_orchestrate_') > 0",
		c.Cluster().All("system.tables"), sqltext.String(database))))(t)
	if len(uneven) > 0 {
		t.Errorf("left over, or different between the replicas: %q", uneven)
	}
}
