package report

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/sqltext"
)

// Asker puts gates to the operator. It is nil unless both in and the log are terminals,
// so that a script never hangs on a question that nobody sees.
func (l *Log) Asker(in *os.File) func(ctx context.Context, step string, gate cutover.Gate) bool {
	if !l.terminal || l.json || !isTerminal(in) {
		return nil
	}
	lines := bufio.NewReader(in)
	return func(ctx context.Context, step string, gate cutover.Gate) bool {
		l.Close()
		fmt.Fprintf(l.out, "\n%s needs the gate %s:\n  %s\nType yes to confirm: ", sqltext.Printable(step), sqltext.Printable(gate.Name), Safe(strings.TrimSpace(gate.Ask)))
		answer := make(chan string, 1)
		go func() {
			line, _ := lines.ReadString('\n') // the end of input is no yes
			answer <- line
		}()
		select {
		case <-ctx.Done():
			return false
		case line := <-answer:
			return strings.EqualFold(strings.TrimSpace(line), "yes")
		}
	}
}
