package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"orchestrate/pkg/sqltext"
)

// Position is a place in a plan file.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String is file:line:column, or the file alone when the whole of it is meant.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Problem is one fault in a plan.
type Problem struct {
	At    Position `json:"at"`
	Cause string   `json:"cause"`
	Fix   string   `json:"fix"`
}

// String is one line that is safe to print on a terminal.
func (p Problem) String() string {
	return sqltext.Printable(fmt.Sprintf("%s: %s; %s", p.At, p.Cause, p.Fix))
}

// Error is every error of Load and LoadFS. It holds at least one problem, in file order.
type Error struct {
	Problems []Problem `json:"problems"`
}

// Error gives a line per problem.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// maxProblems keeps the answer to a file that is no plan at all on one screen or two.
const maxProblems = 50

// problems gathers faults, so that one run reports them all.
type problems []Problem

// add records a fault once, however many aliases lead to it. The cause is a format.
func (ps *problems) add(at Position, fix, cause string, args ...any) {
	if len(*ps) == maxProblems {
		return
	}
	if p := (Problem{at, fmt.Sprintf(cause, args...), fix}); !slices.Contains(*ps, p) {
		*ps = append(*ps, p)
	}
}

func (ps *problems) err() error {
	if len(*ps) == 0 {
		return nil
	}
	slices.SortStableFunc(*ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line, a.At.Column-b.At.Column)
	})
	return &Error{Problems: *ps}
}

// suggest is the fix for a word that is not among the known ones: the likely typo, or else all of them.
func suggest[S ~string](word S, known []S) string {
	// These bound the work, and the length of the message.
	const longestTypo, mostKnown = 64, 50
	if len(known) > mostKnown {
		return "check its spelling"
	}
	var best S
	limit := len(word)/4 + 2
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
		if len(word) > longestTypo || len(name) > longestTypo {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(string(word)), strings.ToLower(names[i])); d < limit {
			best, limit = name, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(names, ", ")
}
