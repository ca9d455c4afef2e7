//go:build !(static && linux)

package sandbox

import "orchestrate/pkg/sandbox/chdb"

func runLibrary(path, scratch string, args []string) error { return chdb.Run(path, scratch, args) }
