package plan

import (
	"slices"
	"time"
)

// Kind is what a stage does.
type Kind string

// The kinds of stage.
const (
	Copy     Kind = "copy"
	CatchUp  Kind = "catch-up"
	Verify   Kind = "verify"
	Exchange Kind = "exchange"
	Wrap     Kind = "wrap"
	SQL      Kind = "sql"
)

// Kinds lists every kind of stage, in the order in which they run. An sql stage has no fixed place.
var Kinds = []Kind{Copy, CatchUp, Verify, Exchange, Wrap, SQL}

// Stage is one step of `apply`.
type Stage struct {
	// Name is what --until takes.
	Name string `yaml:"name"`
	// Uses is what the stage does.
	Uses Kind `yaml:"uses"`
	// SQL is the statements of an sql stage, or replaces the INSERT of a copy stage.
	SQL Template `yaml:"sql,omitempty"`
	// With holds the options of the stage's kind.
	With Options `yaml:"with,omitempty"`
	Step `yaml:",inline"`

	At Position `yaml:"-"`
}

// Options tune a stage. Each belongs to one kind.
type Options struct {
	// RepairBudget (verify) is the percentage of rows that may need repair. Default: 10.
	RepairBudget float64 `yaml:"repair_budget,omitempty"`
	// Mirror (exchange) copies inserts to the successor in the last seconds. Default: true.
	Mirror *bool `yaml:"mirror,omitempty"`
	// DrainTimeout (exchange) is how long to wait for inserts older than the mirror. Default: 1m.
	DrainTimeout time.Duration `yaml:"drain_timeout,omitempty"`
	// ShardingKey (wrap) is the Distributed table's sharding expression.
	ShardingKey string `yaml:"sharding_key,omitempty"`
}

// Stage returns the first stage of a kind. Only sql stages can be several.
func (p *Plan) Stage(kind Kind) (Stage, bool) {
	for _, s := range p.Stages {
		if s.Uses == kind {
			return s, true
		}
	}
	return Stage{}, false
}

const stageOrder = "the order is copy, catch-up (optional), verify, exchange, wrap (optional)"

// optionOf gives the kind of stage to which each option belongs.
var optionOf = map[string]Kind{"repair_budget": Verify, "mirror": Exchange, "drain_timeout": Exchange, "sharding_key": Wrap}

// stages refuses any list of stages under which an exchange could lose rows.
func (l *loader) stages(p *Plan, gates []string, n node) {
	names, kinds := map[string]bool{}, map[Kind]bool{}
	var latest Kind
	typo := false
	for i, s := range p.Stages {
		l.name(s.At, "stage", s.Name)
		l.step(gates, s.Step, n.children[i])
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
