// Package chdb turns this process into "clickhouse local" by loading chDB's library.
// A Linux program that imports it needs glibc to start, with or without cgo.
package chdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// lifelineFD is the first of exec.Cmd.ExtraFiles: a pipe that the parent holds open.
const lifelineFD = 3

// Run returns only if the engine fails. Once the parent is gone, it deletes the
// folder scratch, if one is named, and ends the process.
//
// args end in a list of query files, to which Run adds a silent pipe. Waiting to
// read it keeps the engine up with no statement of its own in system.processes.
func Run(library, scratch string, args []string) error {
	go func() {
		// With the parent gone there is nobody to report an error to.
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		_ = os.RemoveAll(scratch)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}()
	silent, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer silent.Close()
	defer writer.Close()
	args = append(args, fmt.Sprintf("/dev/fd/%d", silent.Fd()))

	lib, err := purego.Dlopen(library, purego.RTLD_NOW)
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
