package plan

import (
	"maps"
	"regexp"
	"slices"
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
	declared := slices.Sorted(maps.Keys(p.Gates))
	l.stages(p, declared, root.get("stages"))
	for _, gate := range root.get("gates").children {
		l.name(gate.keyAt, "gate", gate.key)
	}

	rollback, finalize := root.get("rollback"), root.get("finalize")
	l.step(declared, p.Rollback.A, rollback.get("A"))
	l.step(declared, p.Rollback.B, rollback.get("B"))
	l.step(declared, p.Rollback.C, rollback.get("C"))
	l.step(declared, p.Rollback.Unwrap, rollback.get("unwrap"))
	l.step(declared, p.Finalize.Step, finalize)
	if repair := p.Rollback.Repair; repair != nil {
		l.step(declared, repair.Step, rollback.get("repair"))
	}
	for _, guard := range []node{
		root.get("accept"), rollback.get("A").get("confirm"), rollback.get("discard_writes"),
		finalize.get("confirm"), finalize.get("early"), finalize.get("contested"),
	} {
		l.gates(declared, guard)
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
