package report_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchestrate/pkg/state"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/states.md")

func TestStatesPageIsCurrent(t *testing.T) {
	const file = "../../docs/states.md"
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var moves, diagram strings.Builder
	moves.WriteString("| In state | Move | Leads to | Command |\n|---|---|---|---|\n")
	for _, m := range state.Transitions {
		fmt.Fprintf(&moves, "| `%s` | %s | `%s` | `%s` |\n", m.From, m.Move, m.To, strings.TrimPrefix(m.Move.Command("PLAN"), "orchestrate "))
		if m.From != m.To {
			fmt.Fprintf(&diagram, "    %s -->|%s| %s\n", m.From, m.Move, m.To)
		}
	}
	page := strings.ReplaceAll(string(data), "\r\n", "\n")
	want := page
	for name, text := range map[string]string{"diagram": "```mermaid\nflowchart LR\n" + diagram.String() + "```\n", "moves": moves.String()} {
		start, end := "<!-- generated: "+name+" -->\n", "<!-- end -->"
		part := regexp.MustCompile("(?s)" + start + ".*?" + end)
		if !part.MatchString(page) {
			t.Fatalf("the page has no place for the %s", name)
		}
		want = part.ReplaceAllLiteralString(want, start+"\n"+text+"\n"+end)
	}
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, page); diff != "" {
		t.Errorf("run go test ./pkg/report -run States -update:\n%s", diff)
	}
	described, _, _ := strings.Cut(page, "<!-- generated: moves")
	for _, s := range state.All {
		if !strings.Contains(described, "`"+string(s)+"`") {
			t.Errorf("the page does not describe the state %s", s)
		}
	}
}
