package mapping

import (
	"fmt"
	"strconv"
	"strings"

	"orchestrate/pkg/sqltext"
)

// Key names the rows of one identity. The server writes Literal, and it goes back unchanged.
type Key struct {
	Literal string
	ID      uint64
}

func (k Key) String() string {
	if k.ID == 0 {
		return k.Literal
	}
	return fmt.Sprintf("%s #%016x", k.Literal, k.ID)
}

// Among is the condition for a list of keys, which must not be empty. The keys travel as
// the text of one array, which the server reads many times as fast as it analyses literals.
func (s Side) Among(keys []Key) string {
	return s.among(keys, func(types []string, rows string) string {
		if strings.Contains(rows, rawTime) {
			return rows
		}
		array := "Array(Tuple(" + strings.Join(types, ", ") + "))"
		return fmt.Sprintf("SELECT untuple(arrayJoin(CAST(materialize(%s), %s)))", sqltext.String("["+rows+"]"), sqltext.String(array))
	})
}

// Listed is Among for a mutation, which must have no subquery.
func (s Side) Listed(keys []Key) string {
	return s.among(keys, func(_ []string, rows string) string { return rows })
}

func (s Side) among(keys []Key, set func(types []string, rows string) string) string {
	literals, ids := make([]string, len(keys)), make([]string, len(keys))
	for i, k := range keys {
		literals[i], ids[i] = k.Literal, "("+strconv.FormatUint(k.ID, 10)+")"
	}
	condition := "1"
	if len(s.Key) > 0 {
		condition = "(" + strings.Join(s.Key, ", ") + ") IN (" + set(s.keyTypes, strings.Join(literals, ", ")) + ")"
	}
	if s.ID != zero {
		condition += " AND " + s.ID + " IN (" + set([]string{"UInt64"}, strings.Join(ids, ", ")) + ")"
	}
	return "(" + condition + ")"
}
