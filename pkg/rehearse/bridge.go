package rehearse

import (
	"context"
	"fmt"
	"slices"

	"orchestrate/pkg/sqltext"
)

// BridgeMode is how well the application announces its deletes.
type BridgeMode string

// The bridge modes.
const (
	// Faithful announces every delete before it runs.
	Faithful BridgeMode = "faithful"
	// Lossy drops half of the events, and names deletes that never run.
	Lossy BridgeMode = "lossy"
	// NoBridge announces nothing.
	NoBridge BridgeMode = "none"
)

// BridgeModes lists the modes.
var BridgeModes = []BridgeMode{Faithful, Lossy, NoBridge}

// announce writes the bridge's events for keys that are about to be deleted.
func (w worker) announce(ctx context.Context, keys []*entity) {
	bridge := w.plan.Changes.Deleted
	if bridge == nil || w.traffic.Bridge == NoBridge {
		return
	}
	if w.traffic.Bridge == Lossy {
		keys = slices.DeleteFunc(slices.Clone(keys), func(*entity) bool { return w.oneIn(2) })
		if spared := w.take(&w.idle); spared != nil {
			defer w.release([]*entity{spared})
			keys = append(keys, spared)
		}
	}
	if len(keys) == 0 {
		return
	}
	names, fixed := constants(bridge.Where)
	names, fixed = append(names, bridge.Time), append(fixed, "now64(6)")
	rows := slices.Repeat([]string{commas(fixed)}, len(keys))
	for i, c := range w.shared {
		if name, ok := bridge.Key[c.Name]; ok {
			names = append(names, name)
			for row, e := range keys {
				rows[row] += ", " + e.revisions[0].cells[i]
			}
		}
	}
	// As in a real application, the delete goes ahead whatever comes of its announcement.
	_, _ = w.retry(ctx, w.exec(fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", sqltext.Ident(bridge.Table),
		commas(each(names, sqltext.Ident)), commas(each(rows, func(row string) string { return "(" + row + ")" })))))
}

// constants finds the values that make an event pass the bridge's filter: each column that the filter
// compares with a literal, by = or IN.
func constants(where string) (names, literals []string) {
	tokens := slices.DeleteFunc(sqltext.Tokens(where), func(t sqltext.Token) bool { return t.Is("(") })
	for i := 0; i+2 < len(tokens); i++ {
		name, isName := sqltext.Name(tokens[i].Text)
		if isName && (tokens[i+1].Is("=") || tokens[i+1].Is("IN")) && tokens[i+2].Kind == sqltext.Literal && !slices.Contains(names, name) {
			names, literals = append(names, name), append(literals, tokens[i+2].Text)
		}
	}
	return names, literals
}
