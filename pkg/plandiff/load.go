package plandiff

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"

	"orchestrate/pkg/plan"
)

// Load reads a plan from a file or, if there is no such file, from REV:path in
// the git repository of the working directory. As in git, that path starts at
// the top of the repository unless it begins with ./ or ../. The plan's bases
// and templates come from the same revision.
func Load(arg string) (*plan.Plan, error) {
	rev, file, ok := strings.Cut(arg, ":")
	if _, err := os.Stat(arg); err == nil || !ok || rev == "" {
		return plan.Load(arg)
	}
	tree, err := revParse("--verify", "--end-of-options", rev+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("%q is neither a file nor REV:path with a revision that git knows (a shallow clone may need a fetch): %w", arg, err)
	}
	if strings.HasPrefix(file, "./") || strings.HasPrefix(file, "../") {
		prefix, err := revParse("--show-prefix")
		if err != nil {
			return nil, err
		}
		file = path.Join(prefix, file)
	}
	p, err := plan.LoadFS(revision(tree), file)
	if err != nil {
		return nil, fmt.Errorf("in revision %q:\n%w", rev, err)
	}
	return p, nil
}

func revParse(args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"rev-parse"}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git says %q", strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// revision is the files of one git tree, named by its hash.
type revision string

// Open streams a file, so that the loader's size limit holds here too.
func (r revision) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) || strings.Contains(name, "\n") {
		return nil, errors.New("the path leads outside the repository")
	}
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "git", "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	cmd.Stdin = strings.NewReader(string(r) + ":" + name + "\n")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	b, out := blob{stop: func() { cancel(); _ = cmd.Wait() }}, bufio.NewReader(stdout)
	header, err := out.ReadString('\n')
	var size int64
	if _, notBlob := fmt.Sscanf(header, "blob %d", &size); notBlob != nil {
		b.stop()
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	b.Reader = io.LimitReader(out, size)
	return b, nil
}

type blob struct {
	io.Reader
	stop func()
}

func (blob) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (b blob) Close() error {
	b.stop()
	return nil
}
