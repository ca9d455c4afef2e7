package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/ebitengine/purego"
)

// engineVar marks a process as an engine child, and holds its engine.
const engineVar = "ORCHESTRATE_SANDBOX_ENGINE"

// engine is a way to run "clickhouse local": chDB's library, or ClickHouse's own program.
type engine struct{ kind, path string }

const (
	library = "library"
	program = "program"
)

func (e engine) env() string { return engineVar + "=" + e.kind + ":" + e.path }

// findEngine prefers what the user named, then the pinned library, whose
// behaviour is the tested one, then a program on PATH.
func findEngine(ctx context.Context, onDownload func()) (engine, error) {
	if path := os.Getenv("CHDB_LIB_PATH"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return engine{}, fmt.Errorf("CHDB_LIB_PATH must name chDB's library file: %w", err)
		}
		path, err := filepath.Abs(path)
		return engine{library, path}, err
	}
	path, err := pinned.fetch(ctx, onDownload)
	if err == nil {
		return engine{library, path}, nil
	}
	if path, lookErr := exec.LookPath("clickhouse"); lookErr == nil {
		return engine{program, path}, nil
	}
	return engine{}, fmt.Errorf("no ClickHouse engine: %w\nSet CHDB_LIB_PATH to chDB's libchdb.so, or install `clickhouse` 26.5 or later on PATH", err)
}

// Main must be the first call in main and in TestMain. In a process that Start
// made it runs the engine and never returns; in any other it does nothing.
func Main() {
	kind, path, ok := strings.Cut(os.Getenv(engineVar), ":")
	if !ok {
		return
	}
	if err := (engine{kind, path}).run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

func (e engine) run(args []string) error {
	if e.kind == program {
		return syscall.Exec(e.path, append([]string{e.path, "local"}, args...), os.Environ())
	}
	go func() {
		// The engine also ends when stdin does, but waits for running statements first.
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}()
	lib, err := purego.Dlopen(e.path, purego.RTLD_NOW)
	if err != nil {
		return err
	}
	var (
		handleSignals func(enabled int32)
		commandLine   func(argc int32, argv []*byte) uintptr
		resultError   func(result uintptr) string
	)
	purego.RegisterLibFunc(&handleSignals, lib, "chdb_set_signal_handlers_enabled")
	purego.RegisterLibFunc(&commandLine, lib, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, lib, "chdb_result_error")

	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, args...))
	if err != nil {
		return err
	}
	handleSignals(0)
	result := commandLine(int32(len(argv)-1), argv)
	runtime.KeepAlive(argv)
	return fmt.Errorf("the engine ended: %s", resultError(result))
}
