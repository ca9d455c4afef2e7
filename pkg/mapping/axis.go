package mapping

import (
	"fmt"
	"regexp"
	"strings"

	"orchestrate/pkg/sqltext"
)

// Term is one value, spelled for each table.
type Term struct{ Old, New, Type string }

func (t Term) on(s Side) string {
	if s.old {
		return t.Old
	}
	return t.New
}

var literalType = regexp.MustCompile(`^(U?Int(8|16|32|64)$|String|FixedString|UUID|Date|Enum|Bool|IPv)`)

// literal reports whether every value of the term reads back from text exactly, and compares plainly.
func (t Term) literal() bool { return literalType.MatchString(t.Type) }

// rawTime starts the only literal that is a call, and so cannot be read as data.
const rawTime = "reinterpret(toInt64("

// write is SQL that writes the value of expr as an SQL literal. Times become
// epochs, since local times repeat when clocks go back.
func (t Term) write(expr string) string {
	switch {
	case strings.HasPrefix(t.Type, "DateTime64"):
		// As text, only an epoch of ten digits reads the same under every input format. A call is slower to parse.
		return fmt.Sprintf("if(toDecimal128(%s, 9) BETWEEN 1000000000 AND 9999999999, concat('''', toDecimalString(toDecimal128(%[1]s, 9), 9), ''''), "+
			"concat('"+rawTime+"', toString(reinterpretAsInt64(%[1]s)), '), ', %s, ')'))", expr, sqltext.String(sqltext.String(t.Type)))
	case strings.HasPrefix(t.Type, "DateTime"):
		return "toString(toUInt32(" + expr + "))"
	}
	return "substring(toString(tuple(" + expr + ")), 2, -1)"
}

// Axis is a list of terms by which rows are sorted or picked.
type Axis []Term

// On spells the terms for one side.
func (a Axis) On(s Side) []string {
	exprs := make([]string, len(a))
	for i, t := range a {
		exprs[i] = t.on(s)
	}
	return exprs
}

// Point is SQL that writes the values of exprs as an array of literals.
func (a Axis) Point(exprs []string) string {
	literals := make([]string, len(a))
	for i, t := range a {
		literals[i] = t.write(exprs[i])
	}
	return "CAST([" + strings.Join(literals, ", ") + "], 'Array(String)')"
}

// Tuple is SQL that writes the values of exprs as one literal.
func (a Axis) Tuple(exprs []string) string {
	return "concat('(', arrayStringConcat(" + a.Point(exprs) + ", ', '), ')')"
}

// Range is the part of an axis from one point up to, but without, another. An empty point leaves that end open.
type Range struct {
	From []string `json:"from,omitempty"`
	To   []string `json:"to,omitempty"`
}

// Within is the condition for a range. It is spelled out term by term, since a comparison of tuples prunes nothing.
func (a Axis) Within(s Side, r Range) string {
	exprs := a.On(s)
	return "(" + beyond(exprs, r.From, ">", ">=") + " AND " + beyond(exprs, r.To, "<", "<") + ")"
}

func beyond(exprs, point []string, op, lastOp string) string {
	switch len(point) {
	case 0:
		return "1"
	case 1:
		return fmt.Sprintf("(%s) %s %s", exprs[0], lastOp, point[0])
	}
	return fmt.Sprintf("((%s) %s %s OR (%[1]s) = %[3]s AND %s)", exprs[0], op, point[0], beyond(exprs[1:], point[1:], op, lastOp))
}
