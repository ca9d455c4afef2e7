package migration

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"orchestrate/pkg/plan"
)

// file is one migration in Liquibase's formatted SQL.
type file struct {
	path       string
	changesets []*changeset
	// stray is the SQL before the first changeset, which Liquibase does not run.
	stray []statement
	// formatted is unset without the header. Liquibase then reads every directive as a comment.
	formatted bool
	malformed []Finding
}

type changeset struct {
	id   string
	line int
	// attributes are those of the changeset line, and of the preconditions line at optionsLine.
	attributes  attributes
	optionsLine int
	checks      []check
	// hasRollback is also set by a rollback that is declared empty.
	hasRollback       bool
	forward, rollback []statement
}

// check is a precondition. Only one of the kind sql-check has expect and sql.
type check struct {
	line              int
	kind, expect, sql string
}

// attributes have their names in lower case.
type attributes map[string]string

func (a attributes) is(name, value string) bool { return strings.EqualFold(a[name], value) }

func (a attributes) read(text string) attributes {
	for _, m := range attribute.FindAllStringSubmatch(text, -1) {
		a[strings.ToLower(m[1])] = strings.Trim(m[2], `"`)
	}
	return a
}

// properties maps "${name}" to its value. As in Liquibase, the first definition wins and an unknown one stays as it is.
type properties map[string]string

func (p properties) define(key, value string) { p[key] = cmp.Or(p[key], value) }

var (
	property  = regexp.MustCompile(`\$\{[^${}\s]+\}`)
	attribute = regexp.MustCompile(`(\w+):\s*("[^"]*"|[^\s)]+)`)
	header    = regexp.MustCompile(`(?i)^\s*--\s*liquibase\s*formatted`)
	directive = regexp.MustCompile(`(?i)^--\s*(changeset|preconditions|precondition-[a-z-]+|rollback|property|include|includeAll|ignoreLines)\b(.*)$`)
	identity  = regexp.MustCompile(`^\s+("[^"]+"|[^:]+):\s*("[^"]+"|\S+)(.*)$`)
	sqlCheck  = regexp.MustCompile(`(?i)^\s+(?:expectedResult:\s*)?('[^']+'|"[^"]+"|\w+)\s+(.+)$`)
	// rollbackBlock opens a rollback of several lines.
	rollbackBlock = regexp.MustCompile(`(?i)^/\*\s*liquibase\s*rollback$`)
	// noRollback is how a changeset says that there is nothing to undo.
	noRollback = regexp.MustCompile(`(?i)^\s*(empty|not required)\b`)
)

// parser reads line by line, as Liquibase does: a directive counts even inside a block comment.
type parser struct {
	*file
	properties properties
	ids        map[string]bool
	current    *changeset
	// forward and rollback have an entry for each line since first, so that statements keep their line numbers.
	first             int
	forward, rollback []string
	ignoring          int // lines still to ignore; negative until ignoreLines:end
	inRollback        bool
	added             int // bytes that properties have put in
}

func parse(path, text string, defined properties) *file {
	p := parser{file: &file{path: path, formatted: header.MatchString(text)}, properties: defined, ids: map[string]bool{}, first: 1}
	if otherFormat.MatchString(filepath.Base(path)) {
		p.refuse(1, "Write it as formatted SQL.", "only SQL migrations can be checked")
		return p.file
	}
	for i, line := range strings.Split(text, "\n") {
		if line = p.expand(line); p.added > plan.MaxFileBytes {
			p.refuse(i+1, "Split the file.", "properties add more than the limit of %s to the file", plan.Size(plan.MaxFileBytes))
			break
		}
		forward, rollback := p.line(i+1, line)
		p.forward, p.rollback = append(p.forward, forward), append(p.rollback, rollback)
	}
	p.flush(0)
	return p.file
}

func (p *parser) expand(line string) string {
	return property.ReplaceAllStringFunc(line, func(name string) string {
		if p.added += len(p.properties[name]); p.added > plan.MaxFileBytes {
			return name
		}
		return cmp.Or(p.properties[name], name)
	})
}

func (p *parser) refuse(line int, fix, format string, args ...any) {
	p.malformed = append(p.malformed, Finding{Code: Malformed, File: p.path, Line: line, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// line returns the SQL that a line adds to the changeset, and to its rollback.
func (p *parser) line(n int, line string) (forward, rollback string) {
	trimmed := strings.TrimSpace(line)
	var name, rest string
	if m := directive.FindStringSubmatch(trimmed); m != nil {
		name, rest = strings.ToLower(m[1]), m[2]
	}
	switch {
	case p.ignoring > 0:
		p.ignoring--
	case name == "ignorelines" && strings.HasPrefix(rest, ":"):
		if p.ignoring, _ = strconv.Atoi(rest[1:]); rest == ":start" {
			p.ignoring = -1
		}
	case p.ignoring < 0:
	case p.inRollback:
		rollback, closed := strings.CutSuffix(trimmed, "*/")
		p.inRollback = !closed
		return "", rollback
	case rollbackBlock.MatchString(trimmed):
		p.inRollback = true
	case name == "rollback" && strings.TrimLeft(rest, " \t") != rest:
		return "", rest
	case name != "":
		p.directive(n, name, rest)
	case p.current != nil && p.current.attributes["enddelimiter"] != "":
		if sql, ends := strings.CutSuffix(trimmed, p.current.attributes["enddelimiter"]); ends {
			return sql + ";", ""
		}
		return line, ""
	case strings.EqualFold(trimmed, "GO"):
		return ";", ""
	default:
		return line, ""
	}
	return "", ""
}

func (p *parser) directive(n int, name, rest string) {
	kind, isCheck := strings.CutPrefix(name, "precondition-")
	switch given := (attributes{}).read(rest); {
	case name == "changeset":
		p.begin(n, rest)
	case name == "property" && given["name"] != "":
		p.properties.define("${"+given["name"]+"}", given["value"])
	case strings.HasPrefix(name, "include") && given["file"]+given["path"] != "":
		p.refuse(n, "Move those migrations into this directory.", "included files are not followed")
	case p.current == nil:
	case name == "preconditions":
		p.current.optionsLine = n
		p.current.attributes.read(rest)
	case isCheck:
		c := check{line: n, kind: kind}
		if m := sqlCheck.FindStringSubmatch(rest); m != nil && kind == "sql-check" {
			c.expect, c.sql = strings.Trim(m[1], `'"`), strings.TrimSuffix(m[2], ";")
		}
		p.current.checks = append(p.current.checks, c)
	}
}

func (p *parser) begin(n int, rest string) {
	m := identity.FindStringSubmatch(rest)
	if m == nil {
		p.refuse(n, "Write `--changeset AUTHOR:ID`, with plain spaces.", "the changeset has no author and id")
		m = []string{"", "", "", ""}
	} else if p.ids[m[1]+":"+m[2]] {
		p.refuse(n, "Give each changeset an id of its own.", "the id %.80q is used twice", m[2])
	}
	p.ids[m[1]+":"+m[2]] = true
	p.flush(n)
	p.current = &changeset{id: strings.Trim(m[2], `"`), line: n, attributes: attributes{}.read(m[3])}
	p.changesets = append(p.changesets, p.current)
}

// flush ends the current changeset. The next starts at line next.
func (p *parser) flush(next int) {
	forward, rollback := statements(strings.Join(p.forward, "\n"), p.first), strings.Join(p.rollback, "\n")
	if c := p.current; c == nil {
		p.stray = forward
	} else {
		c.forward, c.rollback = forward, statements(rollback, p.first)
		c.hasRollback = len(c.rollback) > 0
	}
	p.first, p.forward, p.rollback = next, nil, nil
}
