package main

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"orchestrate/pkg/sandbox/sandboxtest"
)

// onTerminal runs a shell command with a terminal, types the answers to its prompts in turn, and returns the screen.
func onTerminal(t *testing.T, env []string, command string, answers ...string) (screen string, exit int) {
	t.Helper()
	sh := exec.CommandContext(t.Context(), "sh", "-c", "exec "+command)
	sh.Dir, sh.Env = "testdata/shop", env
	terminal, err := pty.StartWithSize(sh, &pty.Winsize{Rows: 24, Cols: 100})
	must(t, err)
	defer terminal.Close()
	for out := bufio.NewReader(terminal); err == nil; {
		var text string
		text, err = out.ReadString(':')
		if screen += text; strings.HasSuffix(screen, "Type yes to confirm:") {
			if len(answers) == 0 {
				t.Fatalf("one prompt too many:\n%s", screen)
			}
			_, err = io.WriteString(terminal, answers[0])
			answers = answers[1:]
		}
	}
	if len(answers) > 0 {
		t.Errorf("too few prompts:\n%s", screen)
	}
	return screen, exitCode(sh.Wait())
}

func TestGatesArePromptedForOnlyOnATerminal(t *testing.T) {
	db := sandboxtest.Database(t)
	db.Exec(shop(t)...)
	env := append(install(t), "CLICKHOUSE_DSN="+db.DSN, "TERM=xterm")
	const colour = "\x1b[34m"
	for _, step := range []struct {
		command string
		answers []string
		exit    int
		shows   string
		hides   string
	}{
		{"orchestrate apply plan.yaml </dev/null", nil, 4, colour, "started"},
		{"orchestrate apply plan.yaml 2>/dev/null", nil, 4, "original", "gate"},
		{"env NO_COLOR=1 orchestrate apply plan.yaml", []string{"y\n"}, 4, "A backup exists.", colour},
		{"orchestrate apply plan.yaml", []string{"\x03"}, 1, "interrupted", "started"},
		{"orchestrate apply plan.yaml", []string{"yes\n", "no\n"}, 4, "verify: finished", "exchange: started"},
	} {
		screen, exit := onTerminal(t, env, step.command, step.answers...)
		if exit != step.exit || !strings.Contains(screen, step.shows) || strings.Contains(screen, step.hides) {
			t.Fatalf("%+v: exit %d:\n%s", step, exit, screen)
		}
	}
}
