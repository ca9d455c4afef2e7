package report

import (
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/grants"
	"orchestrate/pkg/parity"
)

// Result shows what apply, rollback or finalize did. Only one that succeeded says what may come next:
// an error has its own advice.
func Result(r cutover.Result, succeeded bool) string {
	rows := listed("state", string(r.State))
	rows = append(rows, listed("done", each(r.Steps, func(s cutover.Timing) string { return s.Name + " in " + seconds(s.Seconds) })...)...)
	if succeeded && len(r.Steps) == 0 {
		rows = append(rows, row{"done", "nothing to do"})
	}
	if r.Rows > 0 {
		rows = append(rows, row{"copied", count(r.Rows) + " rows"})
	}
	rows = append(rows, listed("repaired", each(r.Repairs, func(w cutover.Rewrite) string {
		return fmt.Sprintf("%s: %s rows before, %s after", w.Column, count(w.Before), count(w.After))
	})...)...)
	if r.Proof != nil {
		rows = append(rows, proof(*r.Proof)...)
	}
	if succeeded {
		rows = append(rows, listed("next", r.Next...)...)
	}
	var p page
	p.table("", nil, rows)
	return p.String()
}

func proof(p cutover.Proof) []row {
	verdict := "owed"
	switch {
	case p.Proven:
		verdict = "proven"
	case p.Unproven != "":
		verdict = "unproven: " + p.Unproven
	}
	gap := seconds(p.Seconds)
	if p.Seconds == 0 {
		gap = "none"
	}
	if p.Mirrored {
		gap += " (inserts were mirrored)"
	}
	rows := []row{{"proof", verdict}}
	if p.Proven || p.Unproven != "" { // until then, nothing has been measured
		rows = append(rows, row{"gap", gap}, row{"stale rows for", seconds(p.StaleSeconds)},
			row{"keys in the tail", fmt.Sprintf("%s present, %s superseded, %s deleted", count(p.Present), count(p.Superseded), count(p.Deleted))})
	}
	if p.WritesDiscarded {
		rows = append(rows, row{"writes", "those made since the exchange stay in the parked table"})
	}
	return slices.Concat(rows, listed("contested", p.Contested...), listed("in doubt", p.Doubts...), listed("accepted", p.Accepted...))
}

func (p *page) proofs(proofs []cutover.Proof) {
	for _, one := range proofs {
		title := "Exchange"
		if one.Direction == "back" {
			title = "Rollback"
		}
		rows := proof(one)
		if !one.At.IsZero() {
			rows = append(listed("at", moment(one.At)), rows...)
		}
		p.section(title, nil, rows)
	}
}

// Comparison shows what verify found.
func Comparison(c cutover.Comparison) string {
	extent := "in part"
	if c.Full {
		extent = "in full"
	}
	rows := []row{
		{"state", string(c.State)},
		{"compared", fmt.Sprintf("%s with %s, %s", c.Target, c.Source, extent)},
		{"missing", count(c.Missing)}, {"surplus", count(c.Surplus)}, {"changed", count(c.Changed)},
	}
	unless0 := func(label string, keys uint64, meaning string) {
		if keys > 0 {
			rows = append(rows, row{label, count(keys) + " " + meaning})
		}
	}
	unless0("moving", c.Moving, "written while they were compared")
	unless0("later", c.Later, "changed since the swap")
	unless0("undetermined", c.Undetermined, "differ, perhaps by a later change of which no trace is left")
	var p page
	p.table("", nil, rows)
	p.section("Keys", nil, each(c.Keys, func(d cutover.Difference) row { return row{d.Kind, d.Key} }))
	p.proofs(c.Proofs)
	return p.String()
}

// Confirmed shows the gates that were just confirmed.
func Confirmed(gates []cutover.Gate) string {
	var p page
	p.table("", nil, each(gates, func(g cutover.Gate) row { return row{"confirmed", g.Name, oneLine(g.Ask)} }))
	return p.String()
}

// Grants is an SQL script that gives or takes the sets.
func Grants(sets []grants.Set, revoke bool) string {
	return Safe(strings.Join(each(sets, func(set grants.Set) string {
		statements := set.Grants
		if revoke {
			statements = set.Revokes
		}
		return fmt.Sprintf("-- %s: %s\n%s;\n", set.Name, set.Purpose, strings.Join(statements, ";\n"))
	}), "\n"))
}

// Findings shows what schema check found.
func Findings(findings []parity.Finding) string {
	if len(findings) == 0 {
		return "The schemas differ only as the plan says.\n"
	}
	return strings.Join(each(findings, func(f parity.Finding) string { return fmt.Sprintf("%s: %s\n", f.Code, f) }), "")
}
