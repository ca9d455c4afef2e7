package migration

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

// maxEntries bounds the files and folders under the directory.
const maxEntries = 10_000

// changelog is a directory of migrations, in the order of Liquibase's includeAll: by path.
type changelog struct {
	dir string
	// history ends with the baseline, and later holds the rest. Both have paths relative to dir.
	history, later []string
	// properties are those defined in the files read so far.
	properties properties
}

var (
	number = regexp.MustCompile(`^0*(\d+)`)
	// otherFormat matches a numbered migration that is not SQL. An unnumbered one is taken for the root changelog.
	otherFormat = regexp.MustCompile(`(?i)^\d.*\.(xml|ya?ml|json)$`)
)

func isSQL(name string) bool { return strings.EqualFold(path.Ext(name), ".sql") }

// open lists a directory. A scan that would check nothing is an error, so that a wrong path cannot pass.
func open(p *plan.Plan, dir, baseline string) (*changelog, error) {
	if baseline = cmp.Or(baseline, p.Migrations.Baseline); baseline == "" {
		return nil, fault.Usage.Errorf("%s names no baseline. Set migrations.baseline, or pass --baseline, to the last migration from before the cutover", p.Path)
	}
	var names []string
	entries := 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if entries++; entries > maxEntries {
			return fmt.Errorf("it has more than the limit of %d entries", maxEntries)
		}
		if err == nil && !entry.IsDir() && (isSQL(name) || otherFormat.MatchString(entry.Name())) {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return nil, fault.Usage.Errorf("cannot read the directory %q: %w. Name the one that holds the migrations", dir, err)
	}
	if len(names) == 0 {
		return nil, fault.Usage.Errorf("%q holds no .sql file. Name the directory that holds the migrations", dir)
	}
	slices.Sort(names)
	named := regexp.MustCompile(`(^|/)` + regexp.QuoteMeta(strings.ToValidUTF8(baseline, "?")) + `([^\pL\pN/][^/]*)?$`)
	matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !named.MatchString(name) })
	switch {
	case len(matches) == 0:
		return nil, fault.Usage.Errorf("the baseline %q is not in %q. Give a file's name, or the number that starts it", baseline, dir)
	case len(matches) > 1:
		return nil, fault.Usage.Errorf("the baseline %q fits both %q and %q. Give the whole name of one", baseline, matches[0], matches[1])
	}
	end := slices.Index(names, matches[0]) + 1
	if end == len(names) {
		return nil, fault.Usage.Errorf("nothing in %q comes after the baseline %q, so there is nothing to check. Add a migration, or name an earlier baseline", dir, matches[0])
	}
	// The database keeps its spelling, by which its tables are recognised.
	return &changelog{dir, names[:end], names[end:], properties{p.Migrations.Database: p.Migrations.Database}}, nil
}

func (c *changelog) baseline() string { return c.history[len(c.history)-1] }

func (c *changelog) path(name string) string { return filepath.Join(c.dir, name) }

func (c *changelog) text(name string) (string, error) {
	source, err := os.Open(c.path(name))
	if err != nil {
		return "", fault.Usage.Wrap(err)
	}
	defer source.Close()
	return decode(c.path(name), source)
}

// read parses files in order.
func (c *changelog) read(names []string) ([]*file, error) {
	var files []*file
	for _, name := range names {
		text, err := c.text(name)
		if err != nil {
			return nil, err
		}
		files = append(files, parse(c.path(name), text, c.properties))
	}
	return files, nil
}

// misplaced finds files that are numbered after the baseline and sort before it, as 10 does before 9.
func (c *changelog) misplaced() (findings []Finding) {
	limit := number.FindStringSubmatch(path.Base(c.baseline()))
	for _, name := range c.history {
		n := number.FindStringSubmatch(path.Base(name))
		if n != nil && limit != nil && cmp.Or(cmp.Compare(len(n[1]), len(limit[1])), cmp.Compare(n[1], limit[1])) > 0 {
			findings = append(findings, c.early(name))
		}
	}
	return findings
}

func (c *changelog) early(name string) Finding {
	return Finding{Code: OutOfOrder, File: c.path(name), Line: 1,
		Message: "this migration is newer than the baseline but sorts before it, where nothing checks it",
		Fix:     "Give it the next number, with as many digits as the others."}
}

func decode(name string, source io.Reader) (string, error) {
	text, err := plan.ReadText(source)
	if err != nil {
		return "", fault.Usage.Errorf("cannot read the migration %q: %w", name, err)
	}
	return text, nil
}
