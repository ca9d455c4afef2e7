package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/ledger"
)

// Record is where a cutover stands and, if History is set, how it got there: the go/no-go record.
type Record struct {
	cutover.Status
	History []cutover.Happening `json:"history,omitzero"`
}

// Render shows the record.
func (r Record) Render(format Format) string {
	p := page{format: format}
	if format == Markdown {
		p.WriteString("# Cutover record\n\n")
	}
	p.table("", nil, r.summary())
	p.section("Stages", nil, each(r.Stages, stageRow))
	var tables []row
	for _, node := range r.Nodes {
		for _, t := range node.Tables {
			tables = append(tables, row{node.Node, t.Name, string(t.Role), count(t.Rows), humanize.IBytes(t.Bytes)})
		}
	}
	p.section("Tables", row{"node", "table", "holds", "rows", "on disk"}, tables)
	p.proofs(r.Proofs)
	p.history(r.History)
	p.section("Next", nil, each(r.Next, func(command string) row { return row{command} }))
	return p.String()
}

func (r Record) summary() []row {
	rows := []row{{"state", string(r.State)}, {"plan", r.Plan}, {"database", r.Database}}
	if r.Problem != "" {
		rows = append(rows, listed("problem", strings.Split(r.Problem, "\n")...)...)
	}
	if r.Run != nil {
		rows = append(rows, runRows(*r.Run)...)
	}
	if r.ProofOwed {
		rows = append(rows, row{"owed", "the proof of the exchange"})
	}
	if r.RepairOwed {
		rows = append(rows, row{"owed", "the repair after the rollback"})
	}
	if r.SoakSecondsLeft > 0 {
		rows = append(rows, row{"soak", seconds(r.SoakSecondsLeft) + " left"})
	}
	return rows
}

func runRows(run ledger.Holder) []row {
	label := "running"
	if !run.Alive {
		label = "died"
	}
	rows := []row{{label, run.Command + " by " + run.Who}, {"heartbeat", seconds(run.AgeSeconds) + " ago"}}
	if run.Stage != "" {
		rows = append(rows, row{"stage", run.Stage})
	}
	if run.Progress != nil {
		rows = append(rows, row{"progress", progress(*run.Progress)})
	}
	if run.Throttle != "" {
		rows = append(rows, row{"waiting", run.Throttle})
	}
	return rows
}

func stageRow(s cutover.StageStatus) row {
	switch {
	case s.Done:
		return row{s.Name, "done"}
	case s.Pieces > 0:
		return row{s.Name, fmt.Sprintf("%d of %d pieces", s.Completed, s.Pieces)}
	}
	return row{s.Name, "to do"}
}

// history shows each step's latest checks. The log below them tells of the earlier ones.
func (p *page) history(history []cutover.Happening) {
	var checks, confirmations, timings, log []row
	for _, h := range history {
		switch {
		case len(h.Checks) > 0:
			checks = slices.DeleteFunc(checks, func(r row) bool { return r[0] == h.Step })
			checks = append(checks, each(checkRows(h.Checks), func(r row) row { return append(row{h.Step}, r...) })...)
		case h.Gate != "":
			confirmations = append(confirmations, row{h.Step, h.Gate, h.Who, moment(h.At)})
		case h.Seconds > 0:
			timings = append(timings, row{h.Step, seconds(h.Seconds), moment(h.At)})
		}
		log = append(log, row{moment(h.At), h.Who, h.Step, h.Text})
	}
	p.section("Checks", row{"step", "outcome", "check"}, checks)
	p.section("Confirmations", row{"step", "gate", "by", "at"}, confirmations)
	p.section("Timings", row{"step", "took", "ended"}, timings)
	p.section("History", row{"at", "who", "step", "what"}, log)
}
