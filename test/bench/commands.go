package main

import (
	"context"
	"fmt"
)

func (l *lab) commandsSection(ctx context.Context) ([]table, error) {
	s := l.sized(manyTenants, 1.0/3)
	t := newTable(fmt.Sprintf("Wall time on a table of %s keys. A command that changes nothing has the median of five runs.", count(s.Rows)), "Command", "Target", "Time")
	err := l.load(ctx, s, "", func(e *estate) error {
		path, tables := e.plan.Path, e.plan.Tables
		for _, c := range []struct {
			label string
			args  []string
			runs  int
			limit float64
		}{
			{"`init`", []string{"init", "--source", tables.Live, "--successor", tables.Successor}, 5, 0},
			{"`diff`", []string{"diff", "plans/traces.yaml", "plans/spans.yaml"}, 5, 0},
			{"`schema lint`", []string{"schema", "lint", "plans/traces.yaml", "examples/migrations"}, 5, 0},
			{"`plan`", []string{"plan", path}, 5, 0},
			{"`apply --until verify`", e.confirmed("apply", "--until", "verify"), 1, 0},
			{"the same again, which is finished", e.confirmed("apply", "--until", "verify"), 5, 1},
			{"`apply`: the exchange and its proof", e.confirmed("apply"), 1, 0},
			{"`status`", []string{"status", path}, 5, 0.3},
			{"`rollback`, stage B", e.confirmed("rollback"), 1, 0},
		} {
			var took []float64
			for range c.runs {
				o, err := l.tool(ctx, c.args...)
				if err != nil {
					return err
				}
				took = append(took, o.seconds)
			}
			if median := quantile(took, 0.5); c.limit > 0 {
				t.add(c.label, fmt.Sprintf("under %g s", c.limit), verdict(seconds(median), median < c.limit))
			} else {
				t.add(c.label, "", seconds(median))
			}
		}
		return nil
	})
	return []table{t}, err
}
