package check

import (
	"fmt"
	"slices"
	"sync"

	"orchestrate/pkg/sqltext"
)

// verdict gathers what one check has to say. Shards may add to it side by side.
type verdict struct {
	mu      sync.Mutex
	outcome Outcome
	lines   []string
}

// fail adds a problem: what was seen, what is needed, and the fix.
func (v *verdict) fail(format string, args ...any) { v.note(Failed, format, args...) }

// note adds a line once. It never takes back a failure.
func (v *verdict) note(outcome Outcome, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.outcome != Failed {
		v.outcome = outcome
	}
	if line := sqltext.Printable(fmt.Sprintf(format, args...)); !slices.Contains(v.lines, line) {
		v.lines = append(v.lines, line)
	}
}
