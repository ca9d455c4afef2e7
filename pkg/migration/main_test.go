package migration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	examples  = "../../examples/migrations"
	formatted = "--liquibase formatted sql\n"
	db        = "${ANALYTICS_DB_DATABASE_NAME}"
	onCluster = " ON CLUSTER '{cluster}' "
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func shipped(t testing.TB, name string) *plan.Plan {
	return must(plan.Load("../../plans/" + name + ".yaml"))(t)
}

func example(t testing.TB, name string) string {
	return string(must(os.ReadFile(filepath.Join(examples, name)))(t))
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// after makes a changelog with one migration after an empty baseline.
func after(t testing.TB, migration string) string {
	dir := t.TempDir()
	write(t, dir, "000114_baseline.sql", formatted)
	write(t, dir, "000115_change.sql", migration)
	return dir
}

// edit replaces text on one line, counted from 1.
func edit(t testing.TB, text string, line int, from, to string) string {
	t.Helper()
	lines := strings.Split(text, "\n")
	if !strings.Contains(lines[line-1], from) {
		t.Fatalf("line %d has no %q: %s", line, from, lines[line-1])
	}
	lines[line-1] = strings.Replace(lines[line-1], from, to, 1)
	return strings.Join(lines, "\n")
}

// without turns lines into comments, so that the others keep their numbers.
func without(text string, numbers ...int) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		if slices.Contains(numbers, i+1) {
			lines[i] = "-- was: " + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}

// twoBranches is guarded only on whether the local table exists, and so overlooks the exchanged layout.
const twoBranches = formatted + `--changeset a:before
--preconditions onFail:MARK_RAN onError:HALT
--precondition-sql-check expectedResult:0 SELECT count() FROM system.tables WHERE database = '` + db + `' AND name = 'traces_local'
ALTER TABLE ` + db + `.traces` + onCluster + `ADD COLUMN IF NOT EXISTS c String;
ALTER TABLE ` + db + `.traces_local_v2` + onCluster + `ADD COLUMN IF NOT EXISTS c String;
--rollback empty
--changeset a:after
--preconditions onFail:MARK_RAN onError:HALT
--precondition-sql-check expectedResult:1 SELECT count() FROM system.tables WHERE database = '` + db + `' AND name = 'traces_local'
ALTER TABLE ` + db + `.traces_local` + onCluster + `ADD COLUMN IF NOT EXISTS c String;
ALTER TABLE ` + db + `.traces` + onCluster + `ADD COLUMN IF NOT EXISTS c String;
--rollback empty
`
