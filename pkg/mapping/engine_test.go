package mapping

import (
	"strings"
	"testing"

	"orchestrate/pkg/catalog"
)

func table(engine string) *catalog.Table {
	name := engine[:strings.IndexAny(engine, "( ")]
	return &catalog.Table{Name: "t", Engine: name, EngineFull: engine}
}

func TestSupported(t *testing.T) {
	const plain = "MergeTree ORDER BY k"
	for _, c := range []struct{ old, next, refusal string }{
		{plain, "ReplicatedMergeTree('/t', 'r') ORDER BY (k, j)", ""},
		{"ReplacingMergeTree(v) ORDER BY k", "ReplacingMergeTree(v, gone) ORDER BY k", ""},
		{plain, plain + " TTL at + toIntervalDay(1) WHERE k = 1, at TO VOLUME 'cold'", ""},
		{plain, "SummingMergeTree ORDER BY k", "SummingMergeTree"},
		{"CollapsingMergeTree(sign) ORDER BY k", plain, "CollapsingMergeTree"},
		{plain, "ReplacingMergeTree ORDER BY k", "different rows"},
		{"ReplacingMergeTree(v) ORDER BY k", "ReplacingMergeTree(w) ORDER BY k", "different rows"},
		{plain, plain + " TTL at GROUP BY k SET n = sum(n)", "GROUP BY"},
		{plain + " TTL at + dictGet('days', 'n', k)", plain, "more than the row"},
	} {
		err := Supported(table(c.old), table(c.next))
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s to %s: got %v, want %q", c.old, c.next, err, c.refusal)
		}
	}
}

func TestWithinIsSpelledTermByTerm(t *testing.T) {
	axis := Axis{{Old: "f(a)", New: "a"}, {Old: "b", New: "b"}}
	got := axis.Within(Side{old: true}, Range{From: []string{"1", "'x'"}})
	if want := "(((f(a)) > 1 OR (f(a)) = 1 AND (b) >= 'x') AND 1)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
