package plan

import (
	"slices"
	"time"
)

// Step is what every stage and every way back may carry.
type Step struct {
	// Requires adds checks, or sets the parameter of a built-in one.
	Requires []Check `yaml:"requires,omitempty"`
	// Confirm names the gates.
	Confirm []string `yaml:"confirm,omitempty"`
	// Before is shown to the operator ahead of the step.
	Before []string `yaml:"before,omitempty"`
	// After is shown to the operator once the step is done.
	After []string `yaml:"after,omitempty"`
}

// Gate is a statement that an operator confirms.
type Gate struct {
	// Ask is what the operator vouches for.
	Ask string `yaml:"ask"`
	// Expires is how long a confirmation holds. Default: until its stage is done.
	Expires time.Duration `yaml:"expires,omitempty"`
}

// Check is a precondition. It is written as the name of a built-in check, as
// `free-disk: FACTOR`, or in full.
type Check struct {
	// Name is shown when the check fails.
	Name string `yaml:"name"`
	// SQL is a query. Without it the check is a built-in one.
	SQL Template `yaml:"sql,omitempty"`
	// Expect is the single value that the query must return.
	Expect string `yaml:"expect,omitempty"`
	// Audit reports the query's first row and never fails.
	Audit bool `yaml:"audit,omitempty"`
	// Fix tells the operator what to do about a failure.
	Fix string `yaml:"fix,omitempty"`

	// Factor is the parameter of free-disk.
	Factor float64  `yaml:"-"`
	At     Position `yaml:"-"`
}

// The built-in checks. Each runs wherever it applies, whether a plan lists it or not.
const (
	CheckServerVersion      = "server-version"
	CheckDatabaseEngine     = "database-engine"
	CheckEngine             = "engine"
	CheckSchemaParity       = "schema-parity"
	CheckEmptySuccessor     = "empty-successor"
	CheckStorageParity      = "storage-parity"
	CheckFreeDisk           = "free-disk"
	CheckBridge             = "bridge"
	CheckConversions        = "conversions"
	CheckSplitVersions      = "split-versions"
	CheckDependents         = "dependents"
	CheckPrivileges         = "privileges"
	CheckCluster            = "cluster"
	CheckReplicationSettled = "replication-settled"
	CheckShardingKey        = "sharding-key"
)

// BuiltInChecks lists the names of the built-in checks.
var BuiltInChecks = []string{
	CheckServerVersion, CheckDatabaseEngine, CheckEngine, CheckSchemaParity, CheckEmptySuccessor,
	CheckStorageParity, CheckFreeDisk, CheckBridge, CheckConversions, CheckSplitVersions,
	CheckDependents, CheckPrivileges, CheckCluster, CheckReplicationSettled, CheckShardingKey,
}

// DefaultFreeDisk is the factor of free-disk where a plan gives none: room for the copy and for its merges.
const DefaultFreeDisk = 2.0

// FreeDisk is the step's factor for the free-disk check.
func (s Step) FreeDisk() float64 {
	for _, c := range s.Requires {
		if c.Name == CheckFreeDisk {
			return c.Factor
		}
	}
	return DefaultFreeDisk
}

func (l *loader) step(declared []string, s Step, n node) {
	l.gates(declared, n.get("confirm"))
	for i, c := range s.Requires {
		builtIn, own := slices.Contains(BuiltInChecks, c.Name), c.SQL.Text != ""
		expects := n.get("requires").children[i].get("expect").given()
		switch {
		case slices.ContainsFunc(s.Requires[:i], func(other Check) bool { return other.Name == c.Name }):
			l.add(c.At, "keep one, or rename one", "check %q is listed twice", c.Name)
		case !builtIn && !own:
			l.add(c.At, suggest(c.Name, BuiltInChecks), "check %.80q has no sql and is not built in", c.Name)
		case builtIn && (own || expects || c.Audit || c.Fix != ""):
			l.add(c.At, "write the name alone, or give your own check another name", "the built-in check %q cannot be changed", c.Name)
		case own && expects == c.Audit:
			l.add(c.At, "give one of them", "check %q needs either expect or `audit: true`", c.Name)
		case c.Name == CheckFreeDisk && c.Factor == 0:
			l.add(c.At, "2.0 leaves room for merges", "the factor of %s must be above 0", c.Name)
		}
	}
}

// gates checks a list of gate names against the declared ones, which are sorted.
func (l *loader) gates(declared []string, names node) {
	seen := map[string]bool{}
	for _, name := range names.children {
		if _, found := slices.BinarySearch(declared, name.text); !found {
			l.add(name.at, "add it under gates, or: "+suggest(name.text, declared), "gate %.80q is not declared", name.text)
		} else if seen[name.text] {
			l.add(name.at, "keep one", "gate %q is listed twice", name.text)
		}
		seen[name.text] = true
	}
}
