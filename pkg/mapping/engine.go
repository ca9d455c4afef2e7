package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/sqltext"
)

const (
	plainEngine = "MergeTree"
	keyedEngine = "ReplacingMergeTree"
)

// Supported says why the rows of two tables cannot be compared, if they cannot.
func Supported(old, next *catalog.Table) error {
	var problems []error
	for _, t := range []*catalog.Table{old, next} {
		if family := t.Family(); family != plainEngine && family != keyedEngine {
			problems = append(problems, fmt.Errorf("%s has the engine %s, and only MergeTree and ReplacingMergeTree are supported: "+
				"where merges add up or cancel rows, a row copied twice changes the result, and no comparison can tell", t.Name, t.Engine))
		}
		if _, err := expired(t); err != nil {
			problems = append(problems, err)
		}
	}
	oldVersion, _ := old.Versioning()
	newVersion, _ := next.Versioning()
	if len(problems) == 0 && (old.Family() != next.Family() || oldVersion != newVersion) {
		return fmt.Errorf("%s is %s(%s) and %s is %s(%s), so they would keep different rows. Give the successor the same engine and version column",
			old.Name, old.Family(), oldVersion, next.Name, next.Family(), newVersion)
	}
	return errors.Join(problems...)
}

// expired lists conditions, of which any one means that the table's TTL may have deleted a row.
func expired(t *catalog.Table) ([]string, error) {
	refuse := func(what string) ([]string, error) {
		return nil, fmt.Errorf("%s has %s, which changes rows at unknown moments, so the two tables cannot be compared. "+
			"Remove it from both for the cutover", t.Name, what)
	}
	if columns := t.ExpiringColumns(); len(columns) > 0 {
		return refuse("a column TTL on " + strings.Join(columns, ", "))
	}
	if _, _, groups := sqltext.Cut(t.TTL(), "GROUP", "BY"); groups {
		return refuse("a TTL with GROUP BY")
	}
	var conditions []string
	for _, rule := range sqltext.Split(t.TTL()) {
		if slices.ContainsFunc(sqltext.Tokens(rule), func(t sqltext.Token) bool { return t.Text == "TO" || t.Text == "RECOMPRESS" }) {
			continue
		}
		if !sqltext.Repeatable(rule) {
			return refuse("a TTL that depends on more than the row")
		}
		due, where, conditional := sqltext.Cut(rule, "WHERE")
		due, _, _ = sqltext.Cut(due, "DELETE")
		// To the server a TTL of zero means never.
		condition := fmt.Sprintf("((%s) <= now() AND (%[1]s) != toDateTime(0))", due)
		if conditional {
			condition = fmt.Sprintf("(%s AND ifNull(%s, 0))", condition, where)
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}
