package plandiff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchestrate/pkg/plan"
)

// fact is one thing that a plan says. Two plans are compared fact by fact.
type fact struct {
	key
	what string
	value
	// unset is what a plan means by not saying it.
	unset   value
	loosens rule
	grants  bool
}

type key struct {
	area Area
	id   string
}

// value is empty when the plan does not say the fact.
type value struct {
	// text is shown, and meaning is compared.
	text, meaning string
	amount        float64
}

func exact(text string) value { return value{text: text, meaning: text} }

func prose(text string) value { return exact(strings.Join(strings.Fields(text), " ")) }

func sql(text string) value {
	return value{text: strings.TrimSpace(text), meaning: plan.Normalize(text)}
}

func set(names []string) value {
	return exact(strings.Join(slices.Sorted(slices.Values(names)), ", "))
}

func flag(on bool, text string) value {
	if !on {
		return value{}
	}
	return exact(text)
}

func number[N int | uint64 | float64 | plan.Size | time.Duration](n N) value {
	digits := strconv.FormatFloat(float64(n), 'f', -1, 64)
	v := value{text: digits, meaning: digits, amount: float64(n)}
	switch n := any(n).(type) {
	case plan.Size:
		v.text = fmt.Sprintf("%s (%s bytes)", n, digits)
	case time.Duration:
		v.text = n.String()
	}
	return v
}

// ceiling is a number for which zero means that there is no limit.
func ceiling[N float64 | time.Duration](n N) value {
	if n == 0 {
		return value{}
	}
	return number(n)
}

// rule says whether a change between two different values loosens safety.
type rule func(from, to value) bool

func added(from, _ value) bool { return from.meaning == "" }

func removed(_, to value) bool { return to.meaning == "" }

// touched is for a safeguard in SQL: nothing can tell that the new text is as strict as the old.
func touched(from, _ value) bool { return from.meaning != "" }

func raised(from, to value) bool {
	return !added(from, to) && (removed(from, to) || to.amount > from.amount)
}

func lowered(from, to value) bool { return to.amount < from.amount }

// facts is all that one plan says.
type facts struct {
	ordered []*fact
	byKey   map[key]*fact
}

// value is what this plan says about the subject of f, which may come from the other plan.
func (fs *facts) value(f *fact) value {
	if own, ok := fs.byKey[f.key]; ok {
		return own.value
	}
	return f.unset
}

// subject is the part of a plan that some facts are about. Its id pairs it
// with the same part of the other plan, even under another name.
type subject struct {
	*facts
	area      Area
	id, label string
}

func (fs *facts) about(area Area, label string) subject { return subject{fs, area, label, label} }

func (s subject) in(area Area) subject {
	s.area = area
	return s
}

func (s subject) part(area Area, kind, name string) subject {
	part := fmt.Sprintf(": %s %q", kind, name)
	return subject{s.facts, area, s.id + part, s.label + part}
}

// say records one property of the subject; with no name, the subject itself.
func (s subject) say(property string, v value, loosens rule) *fact {
	f := &fact{
		key:   key{s.area, s.id + " " + property},
		what:  strings.TrimSpace(s.label + " " + property),
		value: v, loosens: loosens,
	}
	s.ordered, s.byKey[f.key] = append(s.ordered, f), f
	return f
}
