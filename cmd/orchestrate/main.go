// Command orchestrate rebuilds a live ClickHouse table from a reviewed plan.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"orchestrate/pkg/sandbox"
)

// version is set by the linker in a release.
var version string

func main() {
	sandbox.Main()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal kills at once
	os.Exit(int(execute(ctx, os.Args[1:])))
}
