package plan

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The YAML parser's complaints.
var (
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// fromZero matches those whose lines the parser counts from 0.
	fromZero      = regexp.MustCompile(`^did not find expected (key|node content|',' or|'-'|<document)`)
	aboutTab      = regexp.MustCompile(`tab character|cannot start any token`)
	aboutEncoding = regexp.MustCompile(`UTF-8|Unicode character$|control characters`)
	aboutAnchor   = regexp.MustCompile(`^unknown anchor '([\w-]+)'`)
)

// syntaxError places the parser's complaint. The parser gives no column, for some faults
// no line, and for a tab the line where the enclosing value began.
func (l *loader) syntaxError(file, text string, err error) {
	match := yamlError.FindStringSubmatch(err.Error())
	complaint, lines := match[2], strings.Split(text, "\n")
	number, _ := strconv.Atoi(match[1])
	if fromZero.MatchString(complaint) {
		number++
	}
	number = min(max(number, 1), len(lines))
	at := Position{file, number, 1}
	// find moves at to the pattern's group, in the first of some lines that has it.
	find := func(first, last int, pattern string) bool {
		culprit := regexp.MustCompile(pattern)
		for n := max(first, 1); n <= last; n++ {
			if m := culprit.FindStringSubmatchIndex(lines[n-1]); m != nil {
				at = Position{file, n, utf8.RuneCountInString(lines[n-1][:m[2]]) + 1}
				return true
			}
		}
		return false
	}
	switch anchor := aboutAnchor.FindStringSubmatch(complaint); {
	case aboutTab.MatchString(complaint) && find(number, len(lines), `^ *(\t)`):
		l.add(at, "YAML allows only spaces there", "the line is indented with a tab")
	case aboutEncoding.MatchString(complaint) && find(1, len(lines), `([^\t\P{Cc}]|\x{FFFD})`):
		l.add(at, "remove it, or save the file as UTF-8", "this character is not printable UTF-8")
	case anchor != nil && find(1, len(lines), `(\*`+anchor[1]+`)([^\w-]|$)`):
		l.add(at, "define the anchor above it in the same file, or put the value in quotes", "this alias has no anchor")
	case find(number-1, number, `(\x{A0})`):
		l.add(at, "replace it with a plain space", "invalid YAML at a no-break space: %s", complaint)
	default:
		find(number, number, `(\S)`)
		l.add(at, "from this line on, check the indentation, and quote any value that holds `: ` or `?`, or starts with a symbol",
			"invalid YAML: %s", complaint)
	}
}
