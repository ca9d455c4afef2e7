package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"orchestrate/pkg/event"
)

const (
	// engineVar marks a process as an engine child, and holds its engine.
	engineVar = "ORCHESTRATE_SANDBOX_ENGINE"
	// scratchVar names the folder that the child deletes if its parent dies first.
	scratchVar = "ORCHESTRATE_SANDBOX_SCRATCH"
	// lifelinePath is the first of exec.Cmd.ExtraFiles.
	lifelinePath = "/dev/fd/3"
)

// engine is a way to run "clickhouse local": chDB's library, or ClickHouse's own program.
type engine struct {
	kind engineKind
	path string
}

type engineKind string

const (
	library engineKind = "library"
	program engineKind = "program"
)

func (e engine) env() string { return engineVar + "=" + string(e.kind) + ":" + e.path }

func (e engine) String() string {
	if e.kind == program {
		return e.path + " (which must be 26.5 or later)"
	}
	return "ClickHouse"
}

// findEngine prefers what the user named, then the pinned library, whose
// behaviour is the tested one, then a program on PATH.
func findEngine(ctx context.Context, events event.Sink) (engine, error) {
	if path := os.Getenv("CHDB_LIB_PATH"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return engine{}, fmt.Errorf("CHDB_LIB_PATH must name chDB's library file: %w", err)
		}
		path, err := filepath.Abs(path)
		return engine{library, path}, err
	}
	path, err := pinned.fetch(ctx, events)
	if err == nil {
		return engine{library, path}, nil
	}
	if ctx.Err() != nil {
		return engine{}, context.Cause(ctx)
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
	if err := (engine{engineKind(kind), path}).run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

// run returns only if the engine fails. args end in a list of query files, and the
// engine stays up while it waits to read the last.
func (e engine) run(args []string) error {
	if e.kind == program {
		return syscall.Exec(e.path, slices.Concat([]string{e.path, "local"}, args, []string{lifelinePath}), os.Environ())
	}
	return runLibrary(e.path, os.Getenv(scratchVar), args)
}
