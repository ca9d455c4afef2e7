package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"orchestrate/pkg/event"
)

// release is an npm package of chDB that holds the engine as a shared library.
type release struct {
	platform      string // GOOS/GOARCH
	name, version string
	integrity     string // of the tarball, as npm writes it
}

var pinned = release{
	platform:  "linux/amd64",
	name:      "lib-linux-x64-gnu",
	version:   "26.7.3-stable.1",
	integrity: "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
}

const libraryFile = "libchdb.so"

// cacheDir makes a folder in the user's cache.
func cacheDir(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "orchestrate", name)
	return dir, os.MkdirAll(dir, 0o700)
}

// fetch returns the library's path in the user's cache, downloading it if need
// be. The path exists only once its content is whole and checked.
func (r release) fetch(ctx context.Context, events event.Sink) (string, error) {
	if here := runtime.GOOS + "/" + runtime.GOARCH; here != r.platform {
		return "", fmt.Errorf("there is no checked download for %s", here)
	}
	dir, err := cacheDir("chdb-" + r.version)
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(dir, libraryFile)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return "", errors.New("npm, which downloads it, is not installed")
	}
	events.Infof("fetching the ClickHouse engine, once")
	return path, r.download(ctx, path)
}

func (r release) download(ctx context.Context, path string) error {
	// The name is fixed, so that what a killed download left is reused and then removed.
	work := path + ".download"
	if err := os.MkdirAll(work, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(work)

	npm := exec.CommandContext(ctx, "npm", "pack", "--ignore-scripts", "--loglevel=error", "@chdb/"+r.name+"@"+r.version)
	npm.Dir = work
	if output, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", npm, err, bytes.TrimSpace(output))
	}
	tarball, err := os.Open(filepath.Join(work, "chdb-"+r.name+"-"+r.version+".tgz"))
	if err != nil {
		return err
	}
	defer tarball.Close()

	digest := sha512.New()
	size, err := io.Copy(digest, tarball)
	if err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(digest.Sum(nil)); got != r.integrity {
		return fmt.Errorf("the download has digest %s, not the pinned %s; check npm's registry setting", got, r.integrity)
	}
	unpacked := filepath.Join(work, libraryFile)
	if err := unpack(io.NewSectionReader(tarball, 0, size), unpacked); err != nil {
		return fmt.Errorf("unpack %s: %w", libraryFile, err)
	}
	return os.Rename(unpacked, path)
}

func unpack(tarball io.Reader, path string) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for name := ""; name != "package/"+libraryFile; {
		header, err := archive.Next()
		if err != nil {
			return err
		}
		name = header.Name
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, archive); err != nil {
		return err
	}
	return file.Sync()
}
