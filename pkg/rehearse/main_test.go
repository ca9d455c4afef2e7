package rehearse

import (
	"os"
	"strings"
	"testing"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// brisk reaches every kind of operation within a second or two.
var brisk = Traffic{Writes: 200, Deletes: 20, Batch: 10}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func shipped(t *testing.T, name string) *plan.Plan {
	t.Helper()
	return must(plan.Load("../../plans/" + name + ".yaml"))(t)
}

// everyType is a plan without rows of its own, for tables with every ordinary type and awkward names.
func everyType(t *testing.T, engine string) *plan.Plan {
	t.Helper()
	schema := strings.ReplaceAll(string(must(os.ReadFile("testdata/types.sql"))(t)), "$engine", engine)
	return &plan.Plan{
		Tables:    plan.Tables{Live: "odd table", Successor: "next"},
		Changes:   plan.Changes{Written: []string{"seen"}},
		Rehearsal: plan.Rehearsal{Schema: plan.Template{Name: "types.sql", Text: schema}},
	}
}

type fixture struct {
	*Estate
	t  *testing.T
	db sandboxtest.DB
}

func create(t *testing.T, db sandboxtest.DB, p *plan.Plan) fixture {
	t.Helper()
	e := must(Create(t.Context(), p, []string{db.DSN}, db.Name, Shape{Rows: 1000, Weeks: 6, FarFutureWeeks: 1}))(t)
	t.Cleanup(func() { _ = e.Close() })
	return fixture{e, t, db}
}

// under runs the steps with traffic before, between and after them.
func (f fixture) under(traffic Traffic, steps ...func()) Activity {
	f.t.Helper()
	app := must(f.Start(f.t.Context(), traffic))(f.t)
	defer app.Stop()
	for _, step := range append(steps, func() {}) {
		if err := app.Await(f.t.Context(), 50, 4); err != nil {
			f.t.Fatal(err)
		}
		step()
	}
	return app.Stop()
}

func (f fixture) verdict() Verdict {
	f.t.Helper()
	return must(f.Judge(f.t.Context(), Window{}))(f.t)
}

func (f fixture) wantClean() {
	f.t.Helper()
	if v := f.verdict(); !v.Clean() || v.Keys < 1000 {
		f.t.Fatalf("verdict: %+v", v)
	}
}

// copyAll is the naive backfill, and exchange the naive swap.
func (f fixture) copyAll() {
	f.db.Exec("INSERT INTO " + sqltext.Ident(f.plan.Tables.Successor) + " (" + commas(each(f.carried(), quoted)) + ") SELECT " +
		commas(each(f.carried(), f.forward)) + " FROM " + f.live() + f.final())
}

func (f fixture) exchange() {
	f.db.Exec("EXCHANGE TABLES " + f.live() + " AND " + sqltext.Ident(f.plan.Tables.Successor))
}
