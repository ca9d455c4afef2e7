// Command chdb-host loads chDB's library for a static orchestrate, which cannot.
// It is embedded there, and is not for running by hand.
package main

import (
	"log"
	"os"

	"orchestrate/pkg/sandbox/chdb"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: chdb-host LIBRARY SCRATCH ARGUMENT...")
	}
	log.Fatal(chdb.Run(os.Args[1], os.Args[2], os.Args[3:]))
}
