package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachSectionReplacesOnlyItsPlaceInThePage(t *testing.T) {
	page, err := os.ReadFile("../../docs/performance.md")
	path := filepath.Join(t.TempDir(), "page.md")
	if err != nil || os.WriteFile(path, page, 0o600) != nil {
		t.Fatal("the page cannot be copied", err)
	}
	for _, text := range []string{"stale\n", "fresh\n"} {
		for _, s := range sections {
			if err := replace(path, s.name, text); err != nil {
				t.Fatal(err)
			}
		}
	}
	written, _ := os.ReadFile(path)
	got := string(written)
	if strings.Count(got, "-->\nfresh\n<!--") != len(sections) || strings.Contains(got, "stale\n") || strings.Count(got, "\n## ") != strings.Count(string(page), "\n## ") {
		t.Errorf("the page became:\n%s", got)
	}
	if replace(path, "unknown", "") == nil {
		t.Error("a section without markers was accepted")
	}
}
