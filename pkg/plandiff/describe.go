package plandiff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchestrate/pkg/plan"
)

// describe lists what a plan says. Every field of a plan must show in some fact.
func describe(p *plan.Plan) *facts {
	fs := &facts{byKey: map[key]*fact{}}
	fs.tables(p)
	fs.layout(p)
	fs.hints(p.Changes)
	fs.pace(p.Pace)
	fs.stages(p.Stages)
	fs.rollback(p.Rollback)

	finalize := fs.about(Finalize, "finalize")
	finalize.say("soak", number(p.Finalize.Soak), lowered)
	finalize.step(p.Finalize.Step)
	fs.about(Finalize, "finalize during the soak").gates(p.Finalize.Early)
	fs.about(Finalize, "finalize with contested keys").gates(p.Finalize.Contested)
	fs.about(Gates, "accepting an unproven outcome").gates(p.Accept)
	for _, name := range slices.Sorted(maps.Keys(p.Gates)) {
		gate := fs.about(Gates, fmt.Sprintf("gate %q", name))
		gate.say("ask", prose(p.Gates[name].Ask), nil)
		gate.say("expires", ceiling(p.Gates[name].Expires), raised)
	}

	settings := fs.about(Settings, "")
	settings.say("name", exact(p.Name), nil)
	settings.say("ledger table", exact(p.Ledger.Table), nil).grants = true
	settings.say("ledger keeper_path", exact(p.Ledger.KeeperPath), nil)
	settings.say("migrations baseline", exact(p.Migrations.Baseline), func(from, to value) bool { return to.text > from.text })
	settings.say("migrations database", exact(p.Migrations.Database), nil)
	settings.say("migrations author", exact(p.Migrations.Author), nil)
	settings.say("rehearsal schema", sql(p.Rehearsal.Schema.Text), nil)
	settings.say("rehearsal rows", sql(p.Rehearsal.Rows.Text), nil)
	return fs
}

func (fs *facts) tables(p *plan.Plan) {
	s := fs.about(Tables, "")
	s.say("database", exact(p.Database), nil).grants = true
	s.say("cluster", exact(p.Cluster), nil).grants = true
	for _, table := range p.Tables.Roles() {
		s.say(table.Key+" table", exact(table.Name), nil).grants = true
	}
	if sig := p.Signature; sig != nil {
		s.say("signature column", exact(sig.Column), nil)
		s.say("signature key", exact(sig.Key), nil)
		s.say("signature old", sql(sig.Old), nil)
		s.say("signature new", sql(sig.New), nil)
	}
}

func (fs *facts) layout(p *plan.Plan) {
	for _, name := range slices.Sorted(maps.Keys(p.Columns)) {
		c, s := p.Columns[name], fs.about(Columns, fmt.Sprintf("column %q", name))
		s.allowance(c.Reason, c.Old, c.New)
		s.say("forward", sql(c.Forward), nil)
		s.say("back", sql(c.Back), nil)
		s.say("lossy", flag(c.Lossy, "true"), added)
	}
	for _, d := range p.Differences {
		fs.about(Differences, fmt.Sprintf("difference in %q", d.In)).allowance(d.Reason, d.Old, d.New)
	}
}

// allowance is an entry that lets the tables differ. The pins are values of the
// entry, so that dropping one loosens it and dropping the whole entry does not.
func (s subject) allowance(reason, oldPin, newPin string) {
	s.say("reason", prose(reason), added)
	pin := func(side, text string) {
		v := sql(text)
		if text == "" {
			v = exact("(any)")
		}
		s.say(side, v, func(from, to value) bool { return touched(from, to) && to.text == "(any)" })
	}
	pin("old", oldPin)
	pin("new", newPin)
}

func (fs *facts) hints(c plan.Changes) {
	fs.about(Hints, "written").say("", set(c.Written), nil)
	if c.Deleted == nil {
		return
	}
	s := fs.about(Hints, "bridge")
	s.say("table", exact(c.Deleted.Table), nil).grants = true
	s.say("where", sql(c.Deleted.Where), nil)
	s.say("time", exact(c.Deleted.Time), nil)
	for _, column := range slices.Sorted(maps.Keys(c.Deleted.Key)) {
		s.part(Hints, "key", column).say("", exact(c.Deleted.Key[column]), nil)
	}
}

func (fs *facts) pace(p plan.Pace) {
	s := fs.about(Pace, "")
	s.say("workers", number(p.Workers), nil)
	s.say("chunk_rows", number(p.ChunkRows), nil)
	s.say("chunk_bytes", number(p.ChunkBytes), nil)
	s.say("block_bytes", number(p.BlockBytes), nil)
	s.say("memory", number(p.Memory), raised)
	s.say("pause", number(p.Pause), nil)
	fs.about(Pace, "parts").limit(p.Parts)
	fs.about(Pace, "merges").limit(p.Merges)
	fs.about(Pace, "lag").limit(p.Lag)
	fs.about(Pace, "disk").limit(p.Disk)
	for _, signal := range p.Signals {
		s := fs.about(Pace, fmt.Sprintf("signal %q", signal.Name))
		s.say("sql", sql(signal.SQL.Text), touched).grants = true
		s.limit(signal.Limit)
	}
}

func (s subject) limit(l plan.Limit) {
	s.say("wait", ceiling(l.Wait), raised)
	s.say("abort", ceiling(l.Abort), raised)
}

func (fs *facts) stages(stages []plan.Stage) {
	var names, ids []string
	for _, stage := range stages {
		s := fs.about(Stages, fmt.Sprintf("stage %q", stage.Name))
		if stage.Uses != plan.SQL {
			s.id = string(stage.Uses) // There is one of each kind, so renaming it drops none of its gates.
		}
		names, ids = append(names, stage.Name), append(ids, s.id)
		s.say("uses", exact(string(stage.Uses)), removed).grants = true
		s.say("name", exact(stage.Name), nil)
		s.say("sql", sql(stage.SQL.Text), nil).grants = true
		s.options(stage)
		s.step(stage.Step)
	}
	fs.about(Stages, "order").say("", value{text: strings.Join(names, ", "), meaning: strings.Join(ids, ", ")}, nil)
}

func (s subject) options(stage plan.Stage) {
	switch with := stage.With; stage.Uses {
	case plan.Verify:
		s.say("repair_budget", number(with.RepairBudget), raised)
	case plan.Exchange:
		s.say("mirror", flag(*with.Mirror, "true"), removed).grants = true
		s.say("drain_timeout", number(with.DrainTimeout), nil)
	case plan.Wrap:
		s.say("sharding_key", sql(with.ShardingKey), nil)
	}
}

func (fs *facts) rollback(r plan.Rollback) {
	fs.about(Rollback, "rollback A").step(r.A)
	fs.about(Rollback, "rollback B").step(r.B)
	fs.about(Rollback, "rollback C").step(r.C)
	fs.about(Rollback, "unwrap").step(r.Unwrap)
	fs.about(Rollback, "--discard-writes").gates(r.DiscardWrites)
	if r.Repair == nil {
		return
	}
	s := fs.about(Rollback, "repair")
	s.say("window", set(r.Repair.Window), nil)
	var columns, rewrites []string
	for _, w := range r.Repair.Set {
		columns = append(columns, w.Column)
		rewrites = append(rewrites, fmt.Sprintf("%s = %s WHERE %s", w.Column, plan.Normalize(w.To), plan.Normalize(w.Where)))
	}
	s.say("columns", set(columns), removed).grants = true
	s.say("rewrites", exact(strings.Join(rewrites, "\n")), nil)
	s.step(r.Repair.Step)
}

func (s subject) gates(names []string) {
	for _, name := range names {
		s.part(Gates, "gate", name).say("", exact("required"), removed)
	}
}

func (s subject) step(step plan.Step) {
	s.gates(step.Confirm)
	s.in(Notes).say("before", notes(step.Before), nil)
	s.in(Notes).say("after", notes(step.After), nil)
	for _, c := range step.Requires {
		check := s.part(Checks, "check", c.Name)
		switch {
		case c.Name == plan.CheckFreeDisk:
			check.say("factor", number(c.Factor), lowered).unset = number(plan.DefaultFreeDisk)
		case c.SQL.Text == "":
			check.say("", exact("listed (a built-in check runs either way)"), nil)
		case c.Audit:
			s.part(Checks, "audit", c.Name).say("sql", sql(c.SQL.Text), nil).grants = true
		default:
			check.say("sql", sql(c.SQL.Text), touched).grants = true
			check.say("expect", exact(fmt.Sprintf("%q", c.Expect)), touched)
		}
		check.in(Notes).say("fix", prose(c.Fix), nil)
	}
}

func notes(texts []string) value {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = prose(text).text
	}
	return exact(strings.Join(lines, "\n"))
}
