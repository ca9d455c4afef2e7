package report

import (
	"strings"

	"orchestrate/pkg/state"
)

// Moves lists the legal moves of each state, for help.
func Moves() string {
	var p page
	p.table("  ", nil, each(state.All, func(s state.State) row {
		moves := each(s.Moves(), func(m state.Move) string { return string(m) })
		if len(moves) == 0 {
			return row{string(s), "none"}
		}
		return row{string(s), strings.Join(moves, ", ")}
	}))
	return p.String()
}
