// Package orchestrate holds the files that ship inside the binary.
package orchestrate

import "embed"

// Files holds plans/ and examples/, laid out as in the repository, so that
// plan.LoadFS finds all that a shipped plan names.
//
//go:embed plans examples
var Files embed.FS
