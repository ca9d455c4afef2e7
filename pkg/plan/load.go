package plan

import (
	"cmp"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits on a plan. Each is far above what a person writes, and low enough
// that a file past it is refused at once.
const (
	// MaxTotalBytes bounds all the text of a plan: bases, templates and each use of an alias.
	MaxTotalBytes = 8 << 20
	// MaxValues bounds the keys and values, with aliases expanded.
	MaxValues = 20_000
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 32
	// MaxExtends bounds the chain of plans beneath the one that is loaded.
	MaxExtends = 8
)

// The defaults that depend on a stage's kind. The others are in defaults.yaml.
const (
	defaultRepairBudget = 10
	defaultDrainTimeout = time.Minute
)

//go:embed defaults.yaml
var defaults string

// Load reads the plan in a file. Any error is an *Error.
func Load(file string) (*Plan, error) { return load(openFile, file) }

// LoadTemplate reads a file of SQL as if a plan had named it.
func LoadTemplate(file string) (Template, error) {
	text, err := (&loader{open: openFile}).read(file)
	return Template{Name: file, Text: text}, err
}

func openFile(name string) (fs.File, error) { return os.Open(name) }

// LoadFS is Load for a plan whose bases and templates are all in fsys.
func LoadFS(fsys fs.FS, file string) (*Plan, error) {
	return load(func(name string) (fs.File, error) { return fsys.Open(path.Clean(name)) }, file)
}

type loader struct {
	problems
	open          func(name string) (fs.File, error)
	values, bytes int
	exhausted     bool
}

// load works in three rounds: syntax, fields, meaning. Each reports all it
// finds, and a round runs only on what the one before has passed.
func load(open func(string) (fs.File, error), file string) (*Plan, error) {
	l := &loader{open: open}
	builtIn, _ := l.parse("(defaults)", defaults)
	root := l.chain(builtIn, []string{file}, Position{File: file})
	if err := l.err(); err != nil {
		return nil, err
	}
	// Laying the defaults under the result again restores any that a null removed.
	root = overlay(builtIn, root)
	root.children = slices.DeleteFunc(root.children, func(c node) bool { return strings.HasPrefix(c.key, "x-") })

	p := &Plan{Path: file}
	l.decode(root, reflect.ValueOf(p).Elem(), "the plan")
	if err := l.err(); err != nil {
		return nil, err
	}
	p.fill(root)
	l.validate(p, root)
	if err := l.err(); err != nil {
		return nil, err
	}
	return p, nil
}

// chain reads the last of files, which was named at from, over all that it extends.
func (l *loader) chain(builtIn node, files []string, from Position) node {
	file := files[len(files)-1]
	text, err := l.read(file)
	if err != nil {
		l.add(from, "check the path and the file", "cannot read the plan %q: %v", file, err)
		return node{}
	}
	top, ok := l.parse(file, text)
	if !ok {
		return node{}
	}
	if version := top.get("version"); version.shape == scalar {
		if n, err := strconv.Atoi(version.text); err == nil && n > Version {
			l.add(version.at, "upgrade orchestrate", "the plan has format %d, and this build reads format %d", n, Version)
		}
	}
	extends := top.get("extends")
	if extends.shape != scalar {
		return l.inherit(builtIn, top)
	}
	switch base := beside(extends); {
	case slices.ContainsFunc(files, func(f string) bool { return filepath.Clean(f) == filepath.Clean(base) }):
		l.add(extends.at, "move what the plans share to a file that extends none of them",
			"extends goes in a circle: %q", append(files, base))
	case len(files) > MaxExtends:
		l.add(extends.at, "merge some of the files", "extends goes more than %d files deep", MaxExtends)
	default:
		return l.inherit(l.chain(builtIn, append(files, base), extends.at), top)
	}
	return node{}
}

// beside resolves a path against the file in which it is written.
func beside(n node) string {
	if filepath.IsAbs(n.text) {
		return n.text
	}
	return path.Join(path.Dir(filepath.ToSlash(n.at.File)), filepath.ToSlash(n.text))
}

func (l *loader) read(name string) (text string, err error) {
	file, err := l.open(name)
	if err == nil {
		defer file.Close()
		text, err = ReadText(file)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the caller names the file
	}
	return text, err
}

// spend counts one value against the limits. After the first refusal it refuses all, in silence.
func (l *loader) spend(at Position, bytes, depth int) bool {
	l.values++
	l.bytes += bytes
	switch {
	case l.exhausted:
	case depth > MaxDepth:
		l.add(at, "look for an alias inside its own anchor", "values are nested more than %d deep", MaxDepth)
	case l.values > MaxValues:
		l.add(at, "use fewer aliases, and list only the columns that differ", "the plan expands to more than %d keys and values", MaxValues)
	case l.bytes > MaxTotalBytes:
		l.add(at, "use fewer aliases and smaller templates", "the plan expands to more than %s of text", Size(MaxTotalBytes))
	default:
		return true
	}
	l.exhausted = true
	return false
}

// fill sets the defaults that depend on other fields.
func (p *Plan) fill(root node) {
	t := &p.Tables
	t.Local = cmp.Or(t.Local, t.Live+"_local")
	t.Backup = cmp.Or(t.Backup, t.Live+"_pre_cutover_backup")
	t.RollbackBackup = cmp.Or(t.RollbackBackup, t.Live+"_post_rollback_backup")
	p.Migrations.Database = cmp.Or(p.Migrations.Database, p.Database)
	for i, stage := range root.get("stages").children {
		with, given := &p.Stages[i].With, stage.get("with")
		if p.Stages[i].Uses == Verify && !given.get("repair_budget").given() {
			with.RepairBudget = defaultRepairBudget
		}
		if p.Stages[i].Uses == Exchange {
			with.Mirror = cmp.Or(with.Mirror, new(true))
		}
		if p.Stages[i].Uses == Exchange && !given.get("drain_timeout").given() {
			with.DrainTimeout = defaultDrainTimeout
		}
	}
}
