package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// validate judges the meaning of p, which was decoded from root.
func (l *loader) validate(p *Plan, root node) {
	if p.Version != Version {
		l.add(root.get("version").at, "write `version: 1`", "there is no plan format %d", p.Version)
	}
	l.tables(p, root)
	l.signature(p.Signature)
	l.differences(p, root)
	l.pace(p.Pace, root.get("pace"))
	l.stages(p, root.get("stages"))
	for _, gate := range root.get("gates").children {
		l.name(gate.keyAt, "gate", gate.key)
	}

	rollback, finalize := root.get("rollback"), root.get("finalize")
	l.step(p, p.Rollback.A, rollback.get("A"))
	l.step(p, p.Rollback.B, rollback.get("B"))
	l.step(p, p.Rollback.C, rollback.get("C"))
	l.step(p, p.Rollback.Unwrap, rollback.get("unwrap"))
	l.step(p, p.Finalize.Step, finalize)
	if repair := p.Rollback.Repair; repair != nil {
		l.step(p, repair.Step, rollback.get("repair"))
	}
	for _, guard := range []node{
		root.get("accept"), rollback.get("A").get("confirm"), rollback.get("discard_writes"),
		finalize.get("confirm"), finalize.get("early"), finalize.get("contested"),
	} {
		l.gates(p, guard)
		if len(guard.children) == 0 {
			l.add(guard.at, "name a gate, or leave the field out for the default one",
				"this list cannot be empty, since it guards a step that can lose rows")
		}
	}
}

// word is what can be typed after --until or --confirm without quotes.
var word = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.-]*$`)

func (l *loader) name(at Position, what, name string) {
	if !word.MatchString(name) {
		l.add(at, "use letters, digits, - _ and .", "%.80q cannot name a %s", name, what)
	}
}

func (l *loader) tables(p *Plan, root node) {
	owner := map[string]string{}
	claim := func(role, name string, at Position) {
		if first, taken := owner[name]; taken {
			l.add(at, "give each table a name of its own", "%s and %s are both %q", first, role, name)
		}
		owner[name] = role
	}
	if p.Ledger.Table == "" || !strings.HasPrefix(p.Ledger.KeeperPath, "/") {
		l.add(root.get("ledger").at, "leave a field out for its default", "the ledger needs a table, and a keeper_path that starts with /")
	}
	claim("ledger.table", p.Ledger.Table, root.get("ledger").at)
	for _, t := range p.Tables.Roles() {
		claim("tables."+t.Key, t.Name, root.get("tables").get(t.Key).at)
	}
	if bridge := p.Changes.Deleted; bridge != nil {
		claim("changes.deleted.table", bridge.Table, bridge.At)
	}
}

func (l *loader) signature(s *Signature) {
	keys := []string{"sorting", "partition"}
	switch {
	case s == nil:
	case (s.Column == "") == (s.Key == ""):
		l.add(s.At, "give one of them", "signature needs either column or key")
	case s.Key != "" && !slices.Contains(keys, s.Key):
		l.add(s.At, suggest(s.Key, keys), "signature has the unknown key %.80q", s.Key)
	case Normalize(s.Old) == Normalize(s.New):
		l.add(s.At, "pick something in which the two tables differ", "signature has the same old and new value")
	}
}

// What a Difference can be in: the table as a whole, or one named part of it.
var (
	tableAspects = []string{"sorting-key", "partition-key", "primary-key", "engine", "ttl", "storage-policy", "split-versions"}
	namedAspects = []string{"index", "projection", "expression"}
)

func (l *loader) differences(p *Plan, root node) {
	seen := map[string]bool{}
	for _, d := range p.Differences {
		aspect, name, _ := strings.Cut(d.In, " ")
		switch {
		case seen[d.In]:
			l.add(d.At, "keep one entry", "the difference in %q is listed twice", d.In)
		case slices.Contains(namedAspects, aspect) && name == "":
			l.add(d.At, "write `in: "+aspect+" NAME`", "the difference does not say which %s", aspect)
		case !slices.Contains(namedAspects, aspect) && !slices.Contains(tableAspects, d.In):
			l.add(d.At, suggest(aspect, slices.Concat(tableAspects, namedAspects)), "tables cannot differ in %.80q", d.In)
		}
		seen[d.In] = true
	}
	for _, entry := range slices.Concat(root.get("columns").children, root.get("differences").children) {
		for _, key := range []string{"forward", "back", "reason"} {
			if field := entry.get(key); strings.HasPrefix(strings.TrimSpace(field.text), "TODO") {
				l.add(field.at, "decide, and write the answer in its place", "%s is still open: %.200q", key, field.text)
			}
		}
	}
}

// Bounds on pace, outside which a value is a slip, such as a size without its unit.
const (
	maxWorkers = 256
	minMemory  = 1 << 20
)

// Bounds reports each value that a flag can set too, and that is out of bounds.
func (p Pace) Bounds(slip func(key, cause, fix string)) {
	if p.Workers < 1 || p.Workers > maxWorkers {
		slip("workers", fmt.Sprintf("must be from 1 to %d", maxWorkers), "start with 2")
	}
	for key, value := range map[string]uint64{
		"chunk_rows": p.ChunkRows, "chunk_bytes": uint64(p.ChunkBytes), "block_bytes": uint64(p.BlockBytes),
	} {
		if value == 0 {
			slip(key, "must be above 0", "leave it out for the default")
		}
	}
	if p.Memory < minMemory {
		slip("memory", "must be at least "+Size(minMemory).String(), "give a unit, as in 4 GiB")
	}
	if p.Pause < 0 {
		slip("pause", "cannot be negative", "leave it out for no pause")
	}
}

func (l *loader) pace(p Pace, n node) {
	p.Bounds(func(key, cause, fix string) { l.add(n.get(key).at, fix, "%s %s", key, cause) })
	if max(p.Disk.Wait, p.Disk.Abort) > 100 {
		l.add(n.get("disk").at, "give how full a disk may be, from 0 to 100", "disk is a percentage")
	}
	for key, limit := range map[string]Limit{"parts": p.Parts, "merges": p.Merges, "lag": p.Lag, "disk": p.Disk} {
		l.limit(n.get(key).at, key, limit)
	}
	for i, signal := range p.Signals {
		at := n.get("signals").children[i].at
		l.limit(at, signal.Name, signal.Limit)
		if signal.Limit == (Limit{}) {
			l.add(at, "give wait, abort or both", "signal %q has no limit", signal.Name)
		}
		if slices.ContainsFunc(p.Signals[:i], func(s Signal) bool { return s.Name == signal.Name }) {
			l.add(at, "rename one", "two signals are named %q", signal.Name)
		}
	}
}

func (l *loader) limit(at Position, name string, limit Limit) {
	if limit.Abort != 0 && limit.Wait > limit.Abort {
		l.add(at, "set abort above wait, or to 0 for never", "%q would abort at %v before it waits at %v", name, limit.Abort, limit.Wait)
	}
}

func (l *loader) step(p *Plan, s Step, n node) {
	l.gates(p, n.get("confirm"))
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

// gates checks a list of gate names.
func (l *loader) gates(p *Plan, names node) {
	seen := map[string]bool{}
	for _, name := range names.children {
		if _, declared := p.Gates[name.text]; !declared {
			l.add(name.at, "add it under gates, or: "+suggest(name.text, slices.Sorted(maps.Keys(p.Gates))), "gate %.80q is not declared", name.text)
		} else if seen[name.text] {
			l.add(name.at, "keep one", "gate %q is listed twice", name.text)
		}
		seen[name.text] = true
	}
}
