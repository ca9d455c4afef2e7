package report

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/check"
	"orchestrate/pkg/cutover"
)

// Preview shows a dry run.
func Preview(preview cutover.Preview) string {
	var p page
	rows := listed("state", string(preview.State))
	if len(preview.Steps) == 0 {
		rows = append(rows, row{"steps", "nothing to do"})
	}
	p.table("", nil, rows)
	for i, step := range preview.Steps {
		p.heading(fmt.Sprintf("%d. %s", i+1, step.Name))
		p.table("  ", nil, stepRows(step))
		for _, statement := range step.SQL {
			fmt.Fprintf(&p, "\n%s;\n", Safe(strings.TrimSpace(statement)))
		}
	}
	if preview.Estimate != nil {
		p.section("Estimate", nil, estimateRows(*preview.Estimate))
	}
	return p.String()
}

func estimateRows(e cutover.Estimate) (rows []row) {
	if e.Chunks > 0 {
		rows = []row{
			{"rows", fmt.Sprintf("%s (%s uncompressed)", count(e.Rows), humanize.IBytes(e.Bytes))},
			{"chunks", fmt.Sprint(e.Chunks)},
			{"partitions", fmt.Sprint(e.Partitions)},
			{"disk", humanize.IBytes(e.DiskBytes) + " more on each replica"},
			{"copy", seconds(e.CopySeconds)},
			{"pauses", seconds(e.PauseSeconds)},
		}
	}
	return append(rows, row{"verify", seconds(e.VerifySeconds) + ", and as long again for a proof"})
}

func stepRows(step cutover.PreviewStep) (rows []row) {
	if step.Would != "" {
		rows = listed("would", step.Would)
	}
	if len(step.Checks) == 0 {
		rows = append(rows, row{"checks", "none that can run now"})
	}
	rows = append(rows, checkRows(step.Checks)...)
	for _, gate := range step.Gates {
		if gate.Expired {
			gate.Name += " (expired)"
		}
		rows = append(rows, row{"gate", gate.Name + ": " + oneLine(gate.Ask)})
	}
	return append(rows, listed("note", each(step.Notes, oneLine)...)...)
}

// checkRows puts the checks that passed without a word on one row.
func checkRows(checks check.Report) (rows []row) {
	var quiet []string
	for _, c := range checks {
		if c.Outcome == check.Passed && c.Detail == "" {
			quiet = append(quiet, c.Name)
		} else {
			rows = append(rows, listed(string(c.Outcome), strings.Split(strings.TrimSuffix(c.Name+": "+c.Detail, ": "), "\n")...)...)
		}
	}
	if len(quiet) == 0 {
		return rows
	}
	return append(listed(string(check.Passed), strings.Join(quiet, ", ")), rows...)
}
