package plan

import "slices"

const stageOrder = "the order is copy, catch-up (optional), verify, exchange, wrap (optional)"

// optionOf gives the kind of stage to which each option belongs.
var optionOf = map[string]Kind{"repair_budget": Verify, "mirror": Exchange, "drain_timeout": Exchange, "sharding_key": Wrap}

// stages refuses any list of stages under which an exchange could lose rows.
func (l *loader) stages(p *Plan, n node) {
	names, kinds := map[string]bool{}, map[Kind]bool{}
	var latest Kind
	typo := false
	for i, s := range p.Stages {
		l.name(s.At, "stage", s.Name)
		l.step(p, s.Step, n.children[i])
		if names[s.Name] {
			l.add(s.At, "rename one", "two stages are named %q", s.Name)
		}
		names[s.Name] = true
		if !slices.Contains(Kinds, s.Uses) {
			l.add(n.children[i].get("uses").at, suggest(s.Uses, Kinds), "unknown kind of stage %.80q", s.Uses)
			typo = true
			continue
		}
		l.options(p, s, n.children[i])
		switch {
		case s.Uses == SQL:
			continue
		case kinds[s.Uses]:
			l.add(s.At, "keep one", "stage %q is a second %s stage", s.Name, s.Uses)
		case slices.Index(Kinds, s.Uses) < slices.Index(Kinds, latest):
			l.add(s.At, stageOrder, "stage %q comes after the %s stage", s.Name, latest)
		case s.Uses == Exchange && !typo && (i == 0 || p.Stages[i-1].Uses != Verify):
			l.add(s.At, "put a stage with `uses: verify` there, and nothing between the two", "stage %q has no verify stage directly before it", s.Name)
		}
		kinds[s.Uses], latest = true, s.Uses
	}
	for _, kind := range []Kind{Copy, Exchange} {
		if !kinds[kind] && !typo {
			l.add(n.at, stageOrder, "the plan has no %s stage", kind)
		}
	}
}

func (l *loader) options(p *Plan, s Stage, n node) {
	with := n.get("with")
	for _, option := range with.children {
		if kind := optionOf[option.key]; kind != s.Uses {
			l.add(option.keyAt, "move it to the "+string(kind)+" stage", "%s is no option of a %s stage", option.key, s.Uses)
		}
	}
	if s.With.RepairBudget > 100 {
		l.add(with.get("repair_budget").at, "give a number from 0 to 100", "repair_budget is a percentage")
	}
	if timeout := with.get("drain_timeout"); timeout.given() && s.With.DrainTimeout == 0 {
		l.add(timeout.at, "leave it out for the default", "drain_timeout must be above 0")
	}
	if s.Uses == SQL && s.SQL.Text == "" {
		l.add(s.At, "give it sql, inline or as a file", "stage %q has nothing to run", s.Name)
	}
	if s.Uses != SQL && s.Uses != Copy && s.SQL.Text != "" {
		l.add(n.get("sql").at, "move it to a stage with `uses: sql`", "a %s stage takes no sql", s.Uses)
	}
	if s.Uses == Wrap && s.With.ShardingKey == "" {
		l.add(s.At, "add `with: {sharding_key: EXPRESSION}`", "stage %q has no sharding key", s.Name)
	}
	if s.Uses == Wrap && p.Cluster == "" {
		l.add(s.At, "add `cluster: NAME` at the top of the plan", "stage %q has no cluster for its Distributed table", s.Name)
	}
}
