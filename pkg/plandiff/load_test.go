package plandiff_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/plandiff"
)

func TestARevisionBringsItsOwnBasesAndTemplates(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	write := func(name, text string) error { return os.WriteFile(name, []byte(text), 0o600) }
	git := func(args ...string) error { return exec.Command("git", args...).Run() }
	if err := errors.Join(
		os.Mkdir("plans", 0o700),
		write("base.yaml", strings.NewReplacer("SELECT 2", "q.sql", "uses: copy", "uses: copy, sql: copy.sql.tmpl").Replace(base)),
		write("q.sql", "SELECT 'committed'"), write("plans/my plan.yaml", "extends: ../base.yaml"),
		write("large.yaml", strings.Repeat("#", 2*plan.MaxFileBytes)), write("out.yaml", "extends: ../base.yaml"),
		git("init"), git("add", "."), git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add a plan"),
		write("q.sql", "SELECT 'edited'"), write("plans/a:b.yaml", "extends: ../base.yaml"),
	); err != nil {
		t.Fatal(err)
	}
	t.Chdir("plans")
	for arg, want := range map[string]string{
		"my plan.yaml":            "edited",
		"a:b.yaml":                "edited",
		"HEAD:plans/my plan.yaml": "committed",
		"HEAD:./my plan.yaml":     "committed",
		"HEAD:../base.yaml":       "committed",
		"HEAD:gone.yaml":          "in revision \"HEAD\":\ngone.yaml: cannot read the plan",
		"HEAD:plans":              "cannot read the plan",
		"HEAD:large.yaml":         "larger than the limit",
		"HEAD:out.yaml":           "outside the repository",
		"nowhere:base.yaml":       "neither a file nor",
		"--all:base.yaml":         "neither a file nor",
	} {
		var got string
		if p, err := plandiff.Load(arg); err != nil {
			got = err.Error()
		} else {
			got = p.Stages[0].Requires[0].SQL.Text
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %q, got %q", arg, want, got)
		}
	}
}
