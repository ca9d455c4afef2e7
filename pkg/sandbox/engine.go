package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/ebitengine/purego"
)

const (
	// engineVar marks a process as an engine child, and holds its engine.
	engineVar = "ORCHESTRATE_SANDBOX_ENGINE"
	// scratchVar names the folder that the child deletes if its parent dies first.
	scratchVar = "ORCHESTRATE_SANDBOX_SCRATCH"
	// lifelineFD is the first of exec.Cmd.ExtraFiles.
	lifelineFD = 3
)

// engine is a way to run "clickhouse local": chDB's library, or ClickHouse's own program.
type engine struct{ kind, path string }

const (
	library = "library"
	program = "program"
)

func (e engine) env() string { return engineVar + "=" + e.kind + ":" + e.path }

func (e engine) String() string {
	if e.kind == program {
		return e.path + " (which must be 26.5 or later)"
	}
	return "ClickHouse"
}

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

func descriptorPath(fd uintptr) string { return fmt.Sprintf("/dev/fd/%d", fd) }

// run appends a pipe to args, which end in a list of query files. Waiting to read
// it keeps the engine up with no statement of its own in system.processes.
func (e engine) run(args []string) error {
	if e.kind == program {
		return syscall.Exec(e.path, slices.Concat([]string{e.path, "local"}, args, []string{descriptorPath(lifelineFD)}), os.Environ())
	}
	go func() {
		// With the parent gone there is nobody to report an error to.
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		_ = os.RemoveAll(os.Getenv(scratchVar))
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}()
	silent, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer silent.Close()
	defer writer.Close()
	args = append(args, descriptorPath(silent.Fd()))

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
	// As in a server, a client that hangs up is an error on one socket and no more.
	signal.Ignore(syscall.SIGPIPE)
	handleSignals(0)
	result := commandLine(int32(len(argv)-1), argv)
	runtime.KeepAlive(argv)
	return errors.New(resultError(result))
}
