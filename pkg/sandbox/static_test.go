package sandbox_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestStaticBuildLinksNoLoader(t *testing.T) {
	for tags, want := range map[string]bool{"": true, "static": false} {
		// -e lets the listing go on without the embedded host, which is not built here.
		list := exec.CommandContext(t.Context(), "go", "list", "-e", "-deps", "-tags", tags, "orchestrate/cmd/orchestrate")
		list.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
		packages, err := list.Output()
		must(t, err)
		if got := slices.Contains(strings.Fields(string(packages)), "github.com/ebitengine/purego"); got != want {
			t.Errorf("tags %q: purego is linked: %t, want %t", tags, got, want)
		}
	}
}
