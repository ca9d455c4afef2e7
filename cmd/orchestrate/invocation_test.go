package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestInvocationSurvivesAShell(t *testing.T) {
	args := []string{"apply", "my plan's $HOME `id`.yaml", "--until", "", "--database=a;b*", "é\n~"}
	out, err := exec.Command("sh", "-c", `orchestrate() { printf '%s\0' "$@"; }; `+invocation(args)).Output()
	must(t, err)
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, args) {
		t.Errorf("the shell read %q", got)
	}
}

func TestInvocationLeavesOutGatesAndPasswords(t *testing.T) {
	for line, want := range map[string]string{
		"apply p --confirm a,b -v --confirm=c":             "apply p -v",
		"apply p --dsn tcp://u:s3cret@h:1/d":               "apply p --dsn tcp://u@h:1/d",
		"apply p --dsn=tcp://u:s3@cret@h --dsn=tcp://h2":   "apply p --dsn=tcp://u@h --dsn=tcp://h2",
		"apply p --dsn tcp://h?secure=true&password=s3cre": "apply p --dsn 'tcp://h?secure=true'",
		"apply p --dsn tcp://u:12/s3cret@h":                "apply p --dsn DSN",
		"apply p --dsn u:s3cret@h":                         "apply p --dsn DSN",
	} {
		if got := invocation(strings.Fields(line)); got != "orchestrate "+want {
			t.Errorf("%s gives %s", line, got)
		}
	}
}

func TestOrdinaryArgumentsAreNotTakenForPasswords(t *testing.T) {
	for _, args := range [][]string{
		{"diff", "HEAD@{1}:plans/a.yaml", "origin/main:apps/@acme/plan.yaml"},
		{"diff", "HEAD:./a@2.yaml", "password-resets.yaml"},
		{"verify", "p", "--where", "url = 'https://a:b@c' AND password='x'"},
		{"schema", "change", "p", "ADD COLUMN password String", "--author", "me@example.com"},
		{"--json", "status", "--dsn", "tcp://u:p@h", "p"},
	} {
		if err := parse(args); err != nil {
			t.Errorf("%q: %v", args, err)
		}
	}
}
