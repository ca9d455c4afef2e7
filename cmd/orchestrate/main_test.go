package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "orchestrate" {
		main()
	}
	sandboxtest.Main(m)
}

// install makes the test binary the program, and returns an environment that finds it and names no server.
func install(t *testing.T) (env []string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	program := filepath.Join(t.TempDir(), "orchestrate")
	must(t, os.Symlink(self, program))
	env = []string{"PATH=" + filepath.Dir(program) + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "CHDB_LIB_PATH"} { // where the engine is
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}

// shell runs a command line, and returns all that it prints.
func shell(t *testing.T, env []string, command string) (output string, exit int) {
	sh := exec.CommandContext(t.Context(), "sh", "-c", "exec "+command)
	sh.Env = env
	out, err := sh.CombinedOutput()
	return string(out), exitCode(err)
}

func succeeds(t *testing.T, env []string, command string) string {
	t.Helper()
	out, exit := shell(t, env, command)
	if exit != 0 {
		t.Fatalf("%s: exit %d:\n%s", command, exit, out)
	}
	return out
}

// exitCode is -1 for a program that did not run, or was killed.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
