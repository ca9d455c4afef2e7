// Package scaffold writes the first plan for two existing tables. It decides what the tables
// decide, and marks the rest TODO, which the plan's loader refuses.
package scaffold

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

//go:embed plan.yaml.tmpl
var source string

var layout = template.Must(template.New("plan").Funcs(template.FuncMap{"yaml": scalar, "printable": sqltext.Printable}).Parse(source))

// draft is what the template shows.
type draft struct {
	Version           int
	Database, Cluster string
	// Candidates describes the choice where replicated tables leave the cluster in doubt.
	Candidates       string
	Tables           plan.Tables
	Signature        *plan.Signature
	Columns          []column
	Differences      []plan.Difference
	Written          []string
	Cut, ShardingKey string
}

// Open reports whether a person has something to decide.
func (d draft) Open() bool {
	return slices.ContainsFunc(d.Columns, func(c column) bool { return strings.HasPrefix(c.Reason, plan.Undecided) }) ||
		slices.ContainsFunc(d.Differences, func(d plan.Difference) bool { return strings.HasPrefix(d.Reason, plan.Undecided) })
}

// names are what the plan spells outside SQL.
func (d draft) names() []string {
	names := append([]string{d.Database, d.Tables.Live, d.Tables.Successor}, d.Written...)
	for _, c := range d.Columns {
		names = append(names, c.Name)
	}
	for _, difference := range d.Differences {
		names = append(names, difference.In)
	}
	return names
}

// Plan returns a commented plan, in YAML, for moving the rows of source to successor. It only reads.
// Tables whose rows cannot be compared are a fault.Refused.
func Plan(ctx context.Context, c *ch.Cluster, source, successor string) (string, error) {
	if source == successor {
		return "", fault.Usage.Errorf("the source and the successor are both %q. Create an empty table with the new layout, and name that as the successor", source)
	}
	nodes, err := catalog.Read(ctx, c, source, successor)
	if err != nil {
		return "", err
	}
	tables := nodes.Of(c.First()).Tables
	for _, name := range []string{source, successor} {
		if tables[name] == nil {
			return "", fault.Refused.Errorf("%s does not exist, or this user may not see it. Both tables must exist in one database; check --database", c.Table(name))
		}
	}
	old, next := tables[source], tables[successor]
	d := draft{Version: plan.Version, Database: c.Database, Tables: plan.Tables{Live: source, Successor: successor},
		Signature: signature(old, next), Columns: columns(old, next), Written: written(old, next)}
	converted := &plan.Plan{Columns: map[string]plan.Column{}}
	for _, entry := range d.Columns {
		converted.Columns[entry.Name] = entry.Column
	}
	m, err := mapping.Read(ctx, c.First(), converted, old, next)
	if err != nil {
		return "", err
	}
	d.Cut, d.ShardingKey = cut(m), shardingKey(m)
	if d.Differences, err = differences(ctx, c.First(), converted, m); err != nil {
		return "", err
	}
	if d.Cluster, d.Candidates, err = cluster(ctx, c, old); err != nil {
		return "", err
	}
	for _, name := range d.names() {
		if !utf8.ValidString(name) {
			return "", fault.Refused.Errorf("%q is not UTF-8, so a plan cannot name it. Rename it first", name)
		}
	}
	var out strings.Builder
	err = layout.Execute(&out, d)
	return out.String(), err
}

// scalar writes text as one line of YAML. Bytes that are not UTF-8 take SQL's escapes, since YAML has none.
func scalar(text string) (string, error) {
	if !utf8.ValidString(text) {
		text = sqltext.Printable(text)
	}
	var node yaml.Node
	if err := node.Encode(text); err != nil {
		return "", err
	}
	if node.Style != 0 || node.Tag != "!!str" || text != sqltext.Printable(text) {
		node.Style, node.Tag = yaml.DoubleQuotedStyle, "!!str"
	}
	out, err := yaml.Marshal(&node)
	return strings.TrimSuffix(string(out), "\n"), err
}

// signature is the first thing in which the tables differ, if any.
func signature(old, next *catalog.Table) *plan.Signature {
	for _, was := range old.Columns {
		if is, kept := next.Column(was.Name); kept && is.Type != was.Type {
			return &plan.Signature{Column: was.Name, Old: was.Type, New: is.Type}
		}
	}
	for _, s := range []plan.Signature{
		{Key: "sorting", Old: old.SortingKey, New: next.SortingKey},
		{Key: "partition", Old: old.PartitionKey, New: next.PartitionKey},
	} {
		if !sqltext.SameKey(s.Old, s.New) {
			return &s
		}
	}
	return nil
}

// clock matches a default that is the server's time and nothing more.
var clock = regexp.MustCompile(`(?i)^(now|now64|current_timestamp)(\([^()]*\))?$`)

// written picks the time columns that default to the server's clock, or else the version if it is a time.
func written(old, next *catalog.Table) []string {
	version, _ := old.Versioning()
	var stamps, versions []string
	for _, was := range old.Columns {
		is, _ := next.Column(was.Name)
		switch {
		case !was.Stored() || !is.Stored() || !parseType(was.Type).time() || !parseType(is.Type).time():
		case clock.MatchString(was.Expression):
			stamps = append(stamps, was.Name)
		case was.Name == version:
			versions = []string{version}
		}
	}
	if len(stamps) == 0 {
		return versions
	}
	return stamps
}

// cut says how the copy will be cut into chunks, which no option decides.
func cut(m *mapping.Mapping) string {
	var by []string
	if len(m.Partitions) > 0 {
		by = append(by, "the successor's partitions ("+m.New.Table.PartitionKey+")")
	}
	if len(m.Order) > 0 {
		by = append(by, "ranges of the source's key ("+m.Old.Table.PrimaryKey+")")
	}
	if len(by) == 0 {
		return "Neither the successor's partitions nor the source's key can cut the copy, so it is one chunk."
	}
	return fmt.Sprintf("A large copy is cut into chunks by %s.", strings.Join(by, ", then by "))
}

// shardingKey keeps all versions of a row on one shard, where they can replace each other.
func shardingKey(m *mapping.Mapping) string {
	var parts []string
	for _, term := range m.Key {
		parts = append(parts, term.New)
	}
	switch {
	case len(parts) > 0:
		return "sipHash64(" + strings.Join(parts, ", ") + ")"
	case m.Keyed:
		coarser := m.New.Table
		if m.Finer {
			coarser = m.Old.Table
		}
		// As text, since the hash of a NULL is NULL.
		return "sipHash64(toString(tuple(" + coarser.SortingKey + ")))"
	}
	return "rand()"
}
