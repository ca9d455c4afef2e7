package check

import (
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/fault"
)

// Outcome is how a check ended.
type Outcome string

// The outcomes. Only Failed stops a move.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Audit   Outcome = "audit"
	Skipped Outcome = "skipped"
)

// Result is one check's outcome. Detail has a line for each problem, and is safe to print on a terminal.
type Result struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
}

// Report holds the built-in checks in a fixed order, and then the plan's own.
type Report []Result

// Err is a refusal that lists every failed check, or nil.
func (r Report) Err(stage string) error {
	failed := slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Outcome != Failed })
	if len(failed) == 0 {
		return nil
	}
	width, noun := 0, "checks"
	for _, result := range failed {
		width = max(width, len(result.Name))
	}
	if len(failed) == 1 {
		noun = "check"
	}
	var lines strings.Builder
	for _, result := range failed {
		name := result.Name
		for line := range strings.SplitSeq(result.Detail, "\n") {
			fmt.Fprintf(&lines, "\n  %-*s  %s", width, name, line)
			name = ""
		}
	}
	return fault.Refused.Errorf("%d %s failed for stage %q; nothing was changed%s", len(failed), noun, stage, lines.String())
}
