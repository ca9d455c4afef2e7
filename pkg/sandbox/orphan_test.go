package sandbox_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"

	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestNothingOutlivesAKilledParent(t *testing.T) {
	const parentVar = "SANDBOX_TEST_PARENT"
	if scratch := os.Getenv(parentVar); scratch != "" {
		t.Setenv("TMPDIR", scratch)
		fmt.Println(sandboxtest.Start(t, sandbox.Options{}).Addr())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	scratch := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVar+"="+scratch)
	_, err := parent.StdinPipe()
	must(t, err)
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	var addr string
	_, err = fmt.Fscanln(stdout, &addr)
	must(t, err)
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer conn.Close()
	folders := func() int {
		entries, err := os.ReadDir(scratch)
		must(t, err)
		return len(entries)
	}
	if folders() != 1 {
		t.Fatal("the running sandbox has no folder")
	}

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	_, _ = io.Copy(io.Discard, conn) // The engine's death ends the connection.
	if folders() != 0 {
		t.Error("the sandbox's folder was left behind")
	}
}
