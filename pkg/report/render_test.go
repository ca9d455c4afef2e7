package report_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"orchestrate/pkg/check"
	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/report"
)

// record has text in every field that a user, a key or the server can fill.
func record(text string) report.Record {
	proof := cutover.Proof{Unproven: text, Contested: []string{text, text}, Doubts: []string{text}, Accepted: []string{text}}
	return report.Record{
		Plan: text, Database: text, Next: []string{text}, Proofs: []cutover.Proof{proof}, Stages: []cutover.StageStatus{{Name: text}},
		Nodes: []cutover.NodeStatus{{Node: text, Tables: []cutover.TableStatus{{Name: text}}}},
		Run:   &ledger.Holder{Who: text, Command: text, Stage: text, Throttle: text},
		History: []cutover.Happening{
			{Who: text, Step: text, Text: text, Gate: text},
			{Step: text, Checks: check.Report{{Name: text, Outcome: check.Passed}}},
		},
	}
}

func TestHostileTextStaysText(t *testing.T) {
	// What is left of a Markdown row once its code spans are gone.
	span := regexp.MustCompile("`` .*? ``|`[^`]*`")
	for _, text := range []string{"a\x1b[2Jb", "a\nb", "a\rb", "a\tb", "\xff", "a\u202eb", "a|b", `a\|b`, "a`b", "<b>", "[a](b)", "@team", "*a*", "www.a.org", "#1", ":a:"} {
		for _, format := range []report.Format{report.Text, report.Markdown} {
			got, plain := record(text).Render(format), record("plain").Render(format)
			if strings.Count(got, "\n") != strings.Count(plain, "\n") || strings.ContainsAny(got, "\x1b\r\t\u202e") || !utf8.ValidString(got) {
				t.Errorf("%q changes the %s:\n%s", text, format, got)
			}
			if format == report.Markdown && strings.Contains(span.ReplaceAllString(got, ""), text) {
				t.Errorf("%q stands outside code:\n%s", text, got)
			}
			if cells := strings.Count(got, "|") - strings.Count(got, `\|`); format == report.Markdown && (cells != strings.Count(plain, "|") || strings.Contains(got, `\\|`)) {
				t.Errorf("%q changes the cells:\n%s", text, got)
			}
		}
	}
}

func TestContestedKeysAreListed(t *testing.T) {
	proof := cutover.Proof{Proven: true, Seconds: 0.25, Contested: []string{"(1)", "(2)"}}
	want := regexp.MustCompile(`(?s)gap +250ms\n.*contested +\(1\)\n +\(2\)\n`)
	for _, text := range []string{
		report.Result(cutover.Result{Proof: &proof}, true),
		report.Comparison(cutover.Comparison{Proofs: []cutover.Proof{proof}}),
		report.Record{Proofs: []cutover.Proof{proof}}.Render(report.Text),
	} {
		if !want.MatchString(text) {
			t.Error(text)
		}
	}
}

func TestErrorStartsWithItsKindOnce(t *testing.T) {
	for want, err := range map[string]error{
		"refused: no\n  why\n": fault.Refused.Errorf("no\n  why"),
		"refused: no\n":        fault.Refused.Errorf("refused: no"),
		"failed: \\x1B[0m\n":   errors.New("\x1b[0m"),
	} {
		if got := report.Error(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func ExampleJSON() {
	for _, result := range []any{nil, struct{}{}, cutover.Rewrite{Column: "c"}} {
		text, _ := report.JSON(result, fault.Gate.Errorf("owed"))
		fmt.Print(text)
	}
	// Output:
	// {"error":{"kind":"gate","exit":4,"message":"owed"}}
	// {"error":{"kind":"gate","exit":4,"message":"owed"}}
	// {"column":"c","before":0,"after":0,"error":{"kind":"gate","exit":4,"message":"owed"}}
}
