package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"orchestrate"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/sandbox/sandboxtest"
)

const (
	repository = "../.."
	goRun      = "go run ./cmd/orchestrate"
	// exampleRows is enough to fill several partitions.
	exampleRows = 2000
)

// shellBlock matches a ```sh block, and the <!-- run --> or <!-- run: exit N --> that may stand before it.
var shellBlock = regexp.MustCompile("(?ms)(<!-- run(?:: exit (\\d))? -->\\s*?)?^ *```sh\n(.*?)^ *```")

type block struct {
	script string
	run    bool
	exit   int
}

func blocks(t *testing.T, page string) (found []block) {
	text, marked := read(t, page), 0
	for _, match := range shellBlock.FindAllStringSubmatch(text, -1) {
		exit, _ := strconv.Atoi(match[2]) // none is 0
		found = append(found, block{strings.ReplaceAll(match[3], goRun, "orchestrate"), match[1] != "", exit})
		if match[1] != "" {
			marked++
		}
	}
	if marks := len(regexp.MustCompile(`(?m)^ *<!-- *run`).FindAllString(text, -1)); marks != marked {
		t.Errorf("%s has %d run comments, of which %d are well formed and stand before an sh block", page, marks, marked)
	}
	return found
}

func pages(t *testing.T) []string {
	docs, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	must(t, err)
	return append(docs, filepath.Join(repository, "README.md"))
}

// commandLines lists the arguments of each call of the program in a script. Whatever the shell would substitute is "1".
func commandLines(t *testing.T, script string) (lines [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Errorf("%v in:\n%s", err, script)
		return nil
	}
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return "1"
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, "1"); return err },
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && path.Base(call.Args[0].Lit()) == "orchestrate" {
			words, err := expand.Fields(config, call.Args[1:]...)
			must(t, err)
			lines = append(lines, words)
		}
		return true
	})
	return lines
}

// parse takes a command line through all that comes before a command's body.
func parse(args []string) error {
	root := new(app).root(io.Discard)
	eachCommand(root, func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() || slices.Contains(args, "--version") {
			cmd.RunE = func(*cobra.Command, []string) error { return nil }
		}
	})
	root.SetArgs(append([]string{}, args...))
	cmd, _, _ := root.Find(args)
	return errors.Join(strayPassword(cmd, args), root.Execute())
}

func eachCommand(cmd *cobra.Command, f func(*cobra.Command)) {
	f(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, f)
	}
}

func TestShownCommandsParse(t *testing.T) {
	if lines := commandLines(t, "x=$(orchestrate status \"$plan\" --no-such-flag | jq .)"); len(lines) != 1 || parse(lines[0]) == nil {
		t.Fatalf("the control passes: %q", lines)
	}
	check := func(where, script string) {
		for _, args := range commandLines(t, script) {
			if err := parse(args); err != nil {
				t.Errorf("%s: %s: %v", where, invocation(args), err)
			}
		}
	}
	for _, page := range pages(t) {
		for _, b := range blocks(t, page) {
			check(page, b.script)
		}
	}
	eachCommand(new(app).root(io.Discard), func(cmd *cobra.Command) { check(cmd.CommandPath()+" --help", cmd.Example) })
}

// session carries the exported variables and the directory of one block over to the next.
const session = `. "$STATE"; trap '{ export -p; echo "cd \"$PWD\""; } > "$STATE"' EXIT; set -e` + "\n"

// TestWalkthroughs runs the marked blocks of each page in order, in a folder that holds plans/ and examples/.
// The sandbox has the example tables of each shipped plan that those blocks name.
func TestWalkthroughs(t *testing.T) {
	for _, page := range pages(t) {
		steps := slices.DeleteFunc(blocks(t, page), func(b block) bool { return !b.run })
		if len(steps) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			env := install(t)
			dir, state := t.TempDir(), filepath.Join(t.TempDir(), "state")
			must(t, errors.Join(os.CopyFS(dir, orchestrate.Files), os.WriteFile(state, nil, 0o600)))
			env = append(env, "STATE="+state, "CLICKHOUSE_DSN="+examplesFor(t, steps))
			for _, step := range steps {
				sh := exec.CommandContext(t.Context(), "sh", "-c", session+step.script)
				sh.Dir, sh.Env = dir, env
				out, err := sh.CombinedOutput()
				if t.Logf("%s%s", step.script, out); exitCode(err) != step.exit {
					t.Fatalf("exit %d, want %d", exitCode(err), step.exit)
				}
			}
		})
	}
}

// examplesFor loads the tables, and returns a DSN for the first one's database.
func examplesFor(t *testing.T, steps []block) (dsn string) {
	server := sandboxtest.Server(t)
	created := map[string]bool{}
	for _, name := range shippedPlans() {
		named := regexp.MustCompile(`\b` + name + `\b`)
		if !slices.ContainsFunc(steps, func(b block) bool { return named.MatchString(b.script) }) {
			continue
		}
		p, err := loadPlan(name)
		must(t, err)
		if !created[p.Database] {
			created[p.Database] = true
			dsn = cmp.Or(dsn, sandboxtest.Named(t, server.Node, p.Database).DSN)
		}
		must(t, loadExample(t.Context(), server.Node, p, p.Database, rehearse.Shape{Rows: exampleRows, Seed: 1}))
	}
	return dsn
}

func TestReferenceIsComplete(t *testing.T) {
	reference := read(t, filepath.Join(repository, "docs", "commands.md"))
	expect := func(text string) {
		if !regexp.MustCompile(regexp.QuoteMeta(text) + `[^\w-]`).MatchString(reference) {
			t.Errorf("docs/commands.md lacks %s", text)
		}
	}
	eachCommand(new(app).root(io.Discard), func(cmd *cobra.Command) {
		if strings.HasPrefix(cmd.CommandPath(), "orchestrate completion ") {
			return
		}
		expect(strings.TrimPrefix(cmd.CommandPath(), "orchestrate "))
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { expect("--" + flag.Name) })
	})
	for kind := fault.Failed; kind <= fault.Unknown; kind++ {
		expect("| " + strconv.Itoa(int(kind)) + " | `" + kind.String() + "`")
	}
}
