package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"orchestrate/pkg/sqltext"
)

// dataType is a type as the server spells it, without LowCardinality, which changes no value.
type dataType struct {
	// sql, name and args are those of the type inside Nullable.
	sql, name string
	args      []string
	nullable  bool
}

func parseType(sql string) dataType {
	name, inside, _ := sqltext.Call(sql)
	if name == "LowCardinality" || name == "Nullable" {
		t := parseType(inside)
		t.nullable = t.nullable || name == "Nullable"
		return t
	}
	return dataType{sql: sql, name: name, args: sqltext.Split(inside)}
}

var numeric = regexp.MustCompile(`^(UInt|Int|Float)(\d+)$`)

// number is UInt, Int or Float with its bits, or empty.
func (t dataType) number() (kind string, bits int) {
	m := numeric.FindStringSubmatch(t.name)
	if m == nil {
		return "", 0
	}
	bits, _ = strconv.Atoi(m[2])
	return m[1], bits
}

func (t dataType) time() bool { return strings.HasPrefix(t.name, "DateTime") }

// arg is a numeric argument, or 0.
func (t dataType) arg(i int) (n int) {
	if i < len(t.args) {
		n, _ = strconv.Atoi(t.args[i])
	}
	return n
}

// zone is a time's zone, if it names one.
func (t dataType) zone() string {
	if i := slices.IndexFunc(t.args, func(arg string) bool { return strings.HasPrefix(arg, "'") }); i >= 0 {
		return t.args[i]
	}
	return ""
}

// zero is the type's default value, as SQL.
func (t dataType) zero() string {
	if kind, _ := t.number(); kind != "" {
		return "0"
	}
	if t.name == "String" {
		return "''"
	}
	return "defaultValueOfTypeName(" + sqltext.String(t.sql) + ")"
}

// widens reports whether every value of one type is the same value in another. In doubt it is not.
func widens(from, to dataType) bool {
	fromKind, fromBits := from.number()
	toKind, toBits := to.number()
	switch {
	case from.nullable && !to.nullable:
		return false
	case from.sql == to.sql:
		return true
	case fromKind != "" && toKind != "":
		// A float holds the integers of half its bits, and a signed integer the unsigned ones of half its bits.
		return fromBits < toBits && (fromKind == toKind || toKind == "Float" || fromKind == "UInt")
	case from.time() && to.name == "DateTime64":
		// Nanoseconds end in 2262, before the coarser precisions do. Another zone moves what readers see.
		return from.arg(0) <= to.arg(0) && (to.arg(0) < 9 || from.name == "DateTime") && from.zone() == to.zone()
	case from.name == "Decimal" && to.name == "Decimal":
		return from.arg(1) <= to.arg(1) && from.arg(0)-from.arg(1) <= to.arg(0)-to.arg(1)
	case strings.HasPrefix(from.name, "Enum") && strings.HasPrefix(to.name, "Enum"):
		return !slices.ContainsFunc(from.args, func(member string) bool { return !slices.Contains(to.args, member) })
	case from.name == to.name && slices.Contains([]string{"Array", "Map", "Tuple"}, from.name):
		return slices.EqualFunc(from.args, to.args, func(a, b string) bool {
			aName, aType := field(a)
			bName, bType := field(b)
			return aName == bName && widens(aType, bType)
		})
	}
	return from.name == "Date" && to.name == "Date32" || from.name == "FixedString" && to.name == "String"
}

// field splits an element of a tuple into its name, if it has one, and its type.
func field(sql string) (string, dataType) {
	if tokens := sqltext.Tokens(sql); len(tokens) > 1 && tokens[1].Kind == sqltext.Word {
		return tokens[0].Value(), parseType(sql[tokens[1].Start:])
	}
	return "", parseType(sql)
}

// rounds reports whether a cast drops fractions from ordinary values. That loss is the point of such
// a change, whereas a value that is out of range should stop the run.
func rounds(from, to dataType) bool {
	fromKind, fromBits := from.number()
	toKind, toBits := to.number()
	switch {
	case from.time():
		return to.time() && to.arg(0) < from.arg(0) || to.name == "Date" || to.name == "Date32"
	case from.name == "Decimal":
		return to.name == "Decimal" && to.arg(1) < from.arg(1)
	}
	return fromKind == "Float" && toKind == "Float" && toBits < fromBits
}
