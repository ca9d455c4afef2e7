package rehearse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"orchestrate/pkg/sqltext"
)

// parseType splits a type into its family and arguments: Map(String, UInt8) is Map, [String UInt8].
func parseType(t string) (family string, args []string) {
	family, inside, _ := sqltext.Call(t)
	return strings.TrimSpace(family), sqltext.Split(inside)
}

// bareType is a type without Nullable and LowCardinality.
func bareType(t string) (family string, args []string) {
	family, args = parseType(t)
	if family == "Nullable" || family == "LowCardinality" {
		return bareType(args[0])
	}
	return family, args
}

func isTime(t string) bool {
	family, _ := bareType(t)
	return strings.HasPrefix(family, "Date")
}

func isInteger(family string) bool { return strings.HasPrefix(strings.TrimPrefix(family, "U"), "Int") }

// isWide reports whether a type has room for a different value in every row.
func isWide(t string) bool {
	family, args := bareType(t)
	switch {
	case family == "FixedString":
		size, _ := strconv.Atoi(args[0])
		return size >= 8
	case isInteger(family):
		return !strings.HasSuffix(family, "Int8") && !strings.HasSuffix(family, "Int16")
	}
	return slices.Contains([]string{"String", "UUID", "IPv4", "IPv6", "DateTime", "DateTime64"}, family)
}

func cast(expr, t string) string { return "CAST(" + expr + ", " + sqltext.String(t) + ")" }

// value makes a value of any type from the UInt64 expression h. Numbers stay small, so that a plan
// may narrow their type.
func (d dice) value(t, h string) string {
	family, args := parseType(t)
	part := func(i int) string { return fmt.Sprintf("cityHash64(%s, %d)", h, i) }
	var v string
	switch family {
	case "LowCardinality":
		v = d.value(args[0], "("+h+" % 23)")
	case "SimpleAggregateFunction":
		v = d.value(args[1], h)
	case "Nullable":
		v = fmt.Sprintf("if(%s %% 5 = 0, NULL, %s)", h, d.value(args[0], part(0)))
	case "Array":
		// The length depends on h alone, which keeps the arrays of a Nested column level.
		v = fmt.Sprintf("arraySlice([%s, %s], 1, %s %% 3)", d.value(args[0], part(0)), d.value(args[0], part(1)), h)
	case "Nested":
		v = d.value("Array(Tuple("+strings.Join(args, ", ")+"))", h)
	case "Map":
		v = fmt.Sprintf("map(%s, %s, %s, %s)", d.value(args[0], "("+h+" % 7 + 1)"), d.value(args[1], part(0)),
			d.value(args[0], "toUInt64(0)"), d.value(args[1], part(1)))
	case "Tuple":
		for i, element := range args {
			if tokens := sqltext.Tokens(element); len(tokens) > 1 && !tokens[1].Is("(") {
				element = element[tokens[1].Start:]
			}
			args[i] = d.value(element, part(i))
		}
		v = "tuple(" + strings.Join(args, ", ") + ")"
	case "Enum8", "Enum16":
		for i, member := range args {
			args[i] = sqltext.Tokens(member)[0].Text
		}
		v = fmt.Sprintf("[%s][1 + %s %% %d]", strings.Join(args, ", "), h, len(args))
	case "String":
		v = fmt.Sprintf(`concat(['', 'it\'s ', 'naïve 日本 ', 'a\tb\\', '{x:y}? '][1 + %s %% 5], hex(%[1]s))`, h)
	case "Float32", "Float64":
		v = fmt.Sprintf("if(%s %% 17 = 0, nan, %[1]s %% 100000 / 8)", h)
	case "Decimal":
		v = fmt.Sprintf("concat('0.', toString(%s))", h)
	case "Bool":
		v = h + " % 2"
	case "JSON":
		v = fmt.Sprintf(`concat('{"k', toString(%s %% 3), '":"v', hex(%[1]s), '","in":{"n":', toString(%[1]s %% 100), '}}')`, h)
	case "DateTime64":
		v = fmt.Sprintf("fromUnixTimestamp64Nano(%s * 1000000 + toInt64(%s %% 1000000), 'UTC')", d.Millis("_n"), h)
	case "Date", "Date32", "DateTime":
		return d.keyValue(t, "_n")
	case "UUID", "IPv4", "IPv6", "FixedString":
		return d.keyValue(t, h)
	default:
		v = "defaultValueOfTypeName(" + sqltext.String(t) + ")"
		if isInteger(family) {
			v = h + " % 120"
		}
	}
	return cast(v, t)
}

// keyValue makes a value that is never NULL or NaN. In a wide type, different n give different values.
func (d dice) keyValue(t, n string) string {
	family, args := bareType(t)
	switch {
	case isTime(t):
		return cast("toDateTime(intDiv("+d.Millis(n)+", 1000), 'UTC')", t)
	case family == "String":
		return cast(`concat('k\'', toString(`+n+"))", t)
	case family == "FixedString":
		return cast(fmt.Sprintf("leftPad(right(hex(%s), %s), %[2]s, '0')", n, args[0]), t)
	case family == "UUID":
		return cast("reinterpretAsUUID(sipHash128("+n+"))", t)
	case family == "IPv4":
		return cast("toIPv4(toUInt32("+n+"))", t)
	case family == "IPv6":
		return cast("sipHash128("+n+")", t)
	case isWide(t) || strings.HasPrefix(family, "Float"):
		return cast(n, t)
	}
	if args != nil {
		family += "(" + strings.Join(args, ", ") + ")"
	}
	return cast(d.value(family, n), t)
}

// invent makes a value for a column that the plan's rows leave out.
func (l *layout) invent(d dice, c column) string {
	t := c.Type
	if next, ok := l.successor.column(c.Name); ok {
		// Text that the plan parses into a narrower type has to be a value of that type.
		from, _ := bareType(t)
		if to, _ := bareType(next.Type); from == "String" && to != from {
			return cast("toString("+l.invent(d, next)+")", t)
		}
	}
	nest, _, _ := strings.Cut(c.Name, ".")
	switch {
	case c.Name == l.tombstone:
		return cast("_rev = 2", t)
	case c.Name == l.version.name && isTime(t):
		return cast(fmt.Sprintf("fromUnixTimestamp64Milli(%s + toInt64(_rev) * 1000, 'UTC')", d.Millis("_n")), t)
	case c.Name == l.version.name:
		return cast("10 + _rev", t)
	case c.Name == l.unique || l.stable[c.Name] && isTime(t):
		return d.keyValue(t, "_n")
	case l.stable[c.Name]:
		// Few values, since the column may be a partition key.
		return d.keyValue(t, "("+d.Tenant("_n")+" % 12)")
	}
	return d.value(t, d.Vary(nest))
}
