//go:build static && linux

package sandbox

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// host is cmd/chdb-host, which "task build" compiles first. A static program has
// no loader for the library, so it becomes this one, which does.
//
//go:embed chdb-host
var host []byte

func runLibrary(path, scratch string, args []string) error {
	program, err := installHost()
	if err != nil {
		return fmt.Errorf("install the library's host: %w", err)
	}
	err = syscall.Exec(program, append([]string{program, path, scratch}, args...), os.Environ())
	if errors.Is(err, os.ErrNotExist) { // The program is there, so its loader is not.
		return errors.New("chDB's library needs glibc, which this system lacks")
	}
	return fmt.Errorf("run %s: %w", program, err)
}

// installHost writes to the cache, where code may run, as it often may not in /tmp.
// The folder is named by content, so that two releases do not share one.
func installHost() (string, error) {
	dir, err := cacheDir(fmt.Sprintf("host-%.8x", sha256.Sum256(host)))
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, "chdb-host")
	if found, _ := os.ReadFile(path); bytes.Equal(found, host) {
		return path, nil
	}
	return path, os.WriteFile(path, host, 0o700)
}
