package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/event"
)

// emptyHome leaves the test with no cached engine, and only the given scripts on PATH.
func emptyHome(t *testing.T, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, body := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "PATH"} {
		t.Setenv(name, dir)
	}
	t.Setenv("CHDB_LIB_PATH", "")
}

// smallRelease is served by a stand-in for npm.
func smallRelease(t *testing.T, content string) release {
	t.Helper()
	var tarball bytes.Buffer
	zip := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zip)
	headerErr := archive.WriteHeader(&tar.Header{Name: "package/" + libraryFile, Size: int64(len(content))})
	_, err := archive.Write([]byte(content))
	path := filepath.Join(t.TempDir(), "chdb-small-1.tgz")
	if err := errors.Join(headerErr, err, archive.Close(), zip.Close(), os.WriteFile(path, tarball.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	emptyHome(t, map[string]string{"npm": "/bin/cp '" + path + "' ."})
	digest := sha512.Sum512(tarball.Bytes())
	return release{runtime.GOOS + "/" + runtime.GOARCH, "small", "1", "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
}

func TestSimultaneousStartsDownloadOnce(t *testing.T) {
	r := smallRelease(t, "engine")
	var downloads atomic.Int32
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			path, err := r.fetch(t.Context(), func(event.Event) { downloads.Add(1) })
			if content, _ := os.ReadFile(path); string(content) != "engine" {
				t.Errorf("the library holds %q", content)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || downloads.Load() != 1 {
		t.Errorf("%d downloads, error %v", downloads.Load(), err)
	}
}

func TestAlteredDownloadIsNeverCached(t *testing.T) {
	genuine := smallRelease(t, "engine")
	smallRelease(t, "something else")
	for range 2 {
		if _, err := genuine.fetch(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "not the pinned") {
			t.Errorf("got %v, want a refused digest", err)
		}
	}
}

func TestMissingEngineSaysWhatToInstall(t *testing.T) {
	emptyHome(t, nil)
	_, err := Start(t.Context(), Options{})
	if err == nil || !strings.Contains(err.Error(), "Set CHDB_LIB_PATH") || !strings.Contains(err.Error(), "`clickhouse` 26.5") {
		t.Errorf("got %v", err)
	}
}

func TestProgramOnPathIsRunWithoutNpm(t *testing.T) {
	emptyHome(t, map[string]string{"clickhouse": `echo "too old for $1 $2"; exit 1`})
	_, err := Start(t.Context(), Options{})
	if err == nil || !strings.Contains(err.Error(), "26.5 or later) stopped while starting: too old for local --interactive") {
		t.Errorf("got %v", err)
	}
}

func TestInterruptedStartIsNoMissingEngine(t *testing.T) {
	emptyHome(t, nil)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	_, err := Start(ctx, Options{})
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "CHDB_LIB_PATH") {
		t.Errorf("got %v", err)
	}
}
