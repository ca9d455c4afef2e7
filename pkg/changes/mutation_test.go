package changes

import (
	"testing"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/sqltext"
)

var table = &catalog.Table{Database: "db", Name: "t", PartitionKey: "(a, b % 2)"}

var commands = []struct {
	command   string
	effect    Effect
	condition string
}{
	{"(DELETE WHERE k = 7)", Delete, "(k = 7)"},
	{"DELETE WHERE (k = 7) OR (k = 8)", Delete, "((k = 7) OR (k = 8))"},
	{"(UPDATE _row_exists = 0 WHERE k IN (1, 2))", Delete, "(k IN (1, 2))"},
	{"(UPDATE _row_exists = 0 IN PARTITION ID '3' WHERE k = 3)", Delete, "(k = 3) AND partitionId(a, b % 2) = '3'"},
	{"(DELETE IN PARTITION ('x', 1) WHERE 1)", Delete, "(1) AND tuple(a, b % 2) = tuple('x', 1)"},
	{"(DELETE WHERE db.t.k = 1 AND `t`.j = 't.j')", Delete, "(k = 1 AND j = 't.j')"},
	{"(DELETE WHERE s = 'now() WHERE (SELECT')", Delete, "(s = 'now() WHERE (SELECT')"},
	{"(DELETE WHERE file_name = 'x' AND now = 1)", Delete, "(file_name = 'x' AND now = 1)"},
	{"(DELETE WHERE at < now())", BlindDelete, ""},
	{"(DELETE WHERE k IN (SELECT k FROM db.other))", BlindDelete, ""},
	{"(DELETE WHERE k IN (db.other))", BlindDelete, ""},
	{"(DELETE WHERE dictHas('d', k))", BlindDelete, ""},
	{"(DELETE WHERE _part = 'all_1_1_0')", BlindDelete, ""},
	{"(UPDATE v = 1 WHERE k = 1)", Update, ""},
	{"(UPDATE _row_exists = 0, v = 1 WHERE k = 1)", Update, ""},
	{"(CLEAR COLUMN v IN PARTITION 1)", Update, ""},
	{"(MATERIALIZE INDEX i)", Harmless, ""},
	{"(APPLY DELETED MASK)", Harmless, ""},
	{"(UPDATE _row_exists = 0 IN PARTITION ID '1' WHERE (k IN (1)) AND notEmpty(" + compare.OwnMark + "))", Harmless, ""},
	{"(DELETE WHERE s = " + compare.OwnMark + ")", Delete, "(s = " + compare.OwnMark + ")"},
}

func TestRead(t *testing.T) {
	for _, c := range commands {
		if effect, condition := Read(c.command, table, []string{"t"}); effect != c.effect || condition != c.condition {
			t.Errorf("%s reads as %d %q, want %d %q", c.command, effect, condition, c.effect, c.condition)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range commands {
		f.Add(c.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		effect, condition := Read(command, table, []string{"t"})
		if (effect == Delete) != (condition != "") || !sqltext.Repeatable(condition) {
			t.Errorf("%q reads as %d %q", command, effect, condition)
		}
	})
}

func TestPrecedes(t *testing.T) {
	plain := Mutation{Partitions: []string{""}, Blocks: []int64{5}}
	replicated := Mutation{Partitions: []string{"a"}, Blocks: []int64{5}}
	if plain.Precedes("a", 4) || !plain.Precedes("a", 6) || replicated.Precedes("a", 4) || !replicated.Precedes("new", 0) {
		t.Error("a mutation covers the lower blocks of the partitions that it knew, and no others")
	}
}
