package migration

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"

	"orchestrate/pkg/fault"
)

// edits compares the directory with what a git revision holds there.
// Line ends and encoding may differ, since a checkout changes them.
func (c *changelog) edits(revision string) ([]Finding, error) {
	tree, err := c.git("rev-parse", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return nil, fault.Usage.Errorf("cannot find the revision %q from %q (a shallow clone may need a fetch): %w", revision, c.dir, err)
	}
	tree = strings.TrimSpace(tree)
	listed, err := c.git("ls-tree", "-r", "-z", "--name-only", tree)
	if err != nil {
		return nil, err
	}
	differing, err := c.git("diff-index", "-z", "--name-only", "--relative", tree, "--", ".")
	if err != nil {
		return nil, err
	}
	shipped := strings.Split(listed, "\x00")
	var findings []Finding
	for _, name := range c.history {
		// Where the baseline itself is new, so may be all that comes before it.
		if slices.Contains(shipped, c.baseline()) && !slices.Contains(shipped, name) {
			findings = append(findings, c.early(name))
		}
	}
	for name := range strings.SplitSeq(differing, "\x00") {
		if !isSQL(name) || !slices.Contains(shipped, name) {
			continue
		}
		line, how, err := c.firstEdit(tree, name)
		if err != nil {
			return nil, err
		}
		if line > 0 {
			findings = append(findings, Finding{Code: ShippedEdited, File: c.path(name), Line: line,
				Message: fmt.Sprintf("this migration was shipped in %s and has been %s, and installs that ran it will not run it again", revision, how),
				Fix:     "Restore it, and add a new migration."})
		}
	}
	return findings, nil
}

// firstEdit is the first line of a file that is not as in the tree, or 0.
func (c *changelog) firstEdit(tree, name string) (line int, how string, err error) {
	now, err := c.text(name)
	if errors.Is(err, fs.ErrNotExist) {
		return 1, "deleted or renamed", nil
	} else if err != nil {
		return 0, "", err
	}
	blob, err := c.git("cat-file", "blob", tree+":./"+name)
	if err != nil {
		return 0, "", err
	}
	was, err := decode(name, strings.NewReader(blob))
	if err != nil || was == now {
		return 0, "", err
	}
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	return 1 + strings.Count(now[:same], "\n"), "edited", nil
}

func (c *changelog) git(args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = c.dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %q", args[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}
