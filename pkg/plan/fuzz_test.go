package plan_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"orchestrate/pkg/plan"
)

// safeOrder is the rule for stages, stated apart from the validator.
var safeOrder = regexp.MustCompile(`^(sql )*copy (sql )*(catch-up (sql )*)?verify exchange (sql )*(wrap (sql )*)?$`)

func TestOnlySafeOrdersOfStagesLoad(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	extra := map[string]string{"sql": ", sql: SELECT 1", "wrap": ", with: {sharding_key: k}"}
	outcomes := map[bool]int{}
	for range 1500 {
		text, order := "version: 1\nname: t\ncluster: c\ntables: {live: a, successor: b}\nstages:\n", ""
		for i, kind := range []string{"sql", "copy", "catch-up", "verify", "exchange", "sql", "wrap"} {
			for range []int{0, 1, 1, 1, 1, 1, 1, 2}[random.IntN(8)] {
				if random.IntN(8) == 0 {
					kind = string(plan.Kinds[random.IntN(len(plan.Kinds))])
				}
				text += fmt.Sprintf("  - {name: s%d-%d, uses: %s%s}\n", i, len(order), kind, extra[kind])
				order += kind + " "
			}
		}
		_, err := files{"p.yaml": text}.load()
		if (err == nil) != safeOrder.MatchString(order) {
			t.Fatalf("%s: %v", order, err)
		}
		outcomes[err == nil]++
	}
	if min(outcomes[true], outcomes[false]) < 100 {
		t.Errorf("too few of one outcome: %v", outcomes)
	}
}

// Any input gives either a safe plan or problems that each have a place, a cause and a fix.
func FuzzLoad(f *testing.F) {
	base, err := os.ReadFile("../../plans/opik/base.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(minimal)
	f.Add("\x00")
	f.Add(regexp.MustCompile(`\S+\.tmpl`).ReplaceAllString(string(base), "q.sql") + "name: t\ntables: {live: a, successor: b}\n")
	f.Add("extends: base.yaml\nx-a: &a {name: copy}\nstages: [{<<: *a, requires: [free-disk: 3]}]\npace: null")
	f.Add("extends: base.yaml\npace: {signals: [{name: s, sql: q.sql, wait: 1}]}\naccept: ~\nstages:")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := files{"p.yaml": text, "base.yaml": minimal, "q.sql": "SELECT 1"}.load()
		if problems, ok := errors.AsType[*plan.Error](err); ok {
			for _, problem := range problems.Problems {
				placed := problem.At.Line > 0 || strings.HasPrefix(problem.Cause, `cannot read the plan "p.yaml"`)
				if !placed || problem.Cause == "" || problem.Fix == "" || strings.ContainsAny(problem.String(), "\x1b\r\n") {
					t.Fatalf("%#v", problem)
				}
			}
			return
		}
		if err != nil {
			t.Fatalf("not a *plan.Error: %v", err)
		}
		var order strings.Builder
		for _, s := range p.Stages {
			order.WriteString(string(s.Uses) + " ")
		}
		if !safeOrder.MatchString(order.String()) || len(p.Accept) == 0 || len(p.Finalize.Confirm) == 0 || p.Pace.Workers < 1 {
			t.Fatalf("an unsafe plan loaded: %+v", p)
		}
	})
}
