package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/sqltext"
)

// Side is one table, with the SQL that reads its rows in the new table's terms.
type Side struct {
	// Name is the quoted table to read, which may be a snapshot of Table.
	Name  string
	Table *catalog.Table
	// Columns are those that a copy into this table writes.
	Columns []Column

	// Key lists the parts of Identity.Key, and Literal writes them as one SQL tuple.
	Key     []string
	Literal string
	// ID hashes the whole identity. It is zero where Key is all of it.
	ID string
	// Hash covers the row's content, and is never zero.
	Hash string
	// Version is the row's version as an Int256.
	Version string
	// Rank is an Int256 that is highest for the row that FINAL would keep.
	Rank string
	// Gone holds for a row that counts as absent: an expired one, or a tombstone that the other table cannot hold.
	Gone string
	// Slot is equal for two rows of one key that the new table's merges can replace with each other.
	Slot string

	keyTypes  []string
	old       bool
	tombstone string
	lastWins  bool
}

const zero = "toUInt64(0)"

// Named reads another table of the same structure.
func (s Side) Named(name string) Side {
	s.Name = name
	return s
}

// Column finds one of Columns.
func (s Side) Column(name string) (Column, bool) {
	if i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return s.Columns[i], true
	}
	return Column{}, false
}

// spell fills in both sides. ties is what tells apart the old rows that are one key.
func (m *Mapping) spell(key []Term, ties []string) {
	forward := m.Forward()
	content := make([]Term, len(m.New.Columns))
	for i, c := range m.New.Columns {
		content[i] = Term{Old: c.Value, New: sqltext.Ident(c.Name), Type: c.Type}
	}
	name, _ := m.New.Table.Versioning()
	column, _ := m.New.Table.Column(name)
	version := Term{Old: forward.Express(sqltext.Ident(name)), New: sqltext.Ident(name)}
	slot := "cityHash64(toString(tuple(" + strings.Join(slices.Concat(
		sqltext.Elements(m.New.Table.SortingKey), sqltext.Elements(m.New.Table.PartitionKey)), ", ") + ")))"

	for _, route := range []Route{forward, m.Back()} {
		s := &m.New
		if route.From.old {
			s = &m.Old
		}
		s.Key, s.Literal = m.Key.On(*s), m.Key.Tuple(m.Key.On(*s))
		for _, t := range m.Key {
			s.keyTypes = append(s.keyTypes, t.Type)
		}
		s.Hash = "bitOr(" + hash(*s, content) + ", 1)"
		s.ID, s.Slot, s.Version = zero, zero, "toInt256(0)"
		if !m.Keyed {
			s.ID = s.Hash
		} else if len(key) != len(m.Key) {
			s.ID = hash(*s, key)
		}
		if forward.Exclusive {
			s.Slot = Term{Old: forward.Express(slot), New: slot}.on(*s)
		}
		if strings.HasPrefix(column.Type, "DateTime64") {
			s.Version = "toInt256(reinterpretAsInt64(" + version.on(*s) + "))"
		} else if m.Versioned {
			s.Version = "toInt256(" + version.on(*s) + ")"
		}
		if s.old {
			s.rank(ties)
			s.lastWins = s.lastWins && version.Old == version.New
		} else {
			s.rank(nil)
		}
		s.gone(route)
	}
}

// rank orders as FINAL does: by version, then partition, then arrival. Old rows
// that only the new key unites are ordered by a hash, which is arbitrary but always the same.
func (s *Side) rank(ties []string) {
	high := zero
	splits := !determines(s.Table, sqltext.Elements(s.Table.SortingKey), sqltext.Elements(s.Table.PartitionKey))
	if splits {
		high = "toUInt64(toUInt32OrZero(_partition_id))"
	}
	if len(ties) > 0 {
		high = fmt.Sprintf("bitShiftLeft(toUInt64(cityHash64(toString(tuple(%s))) %% 16777216), 32) + %s", strings.Join(ties, ", "), high)
	}
	s.Rank = fmt.Sprintf("bitShiftLeft(%s, 128) + toInt256(bitShiftLeft(toUInt128(%s), 72) + bitShiftLeft(toUInt128(_block_number), 32) + _part_offset)", s.Version, high)
	s.lastWins = len(ties) == 0 && (!splits || !s.old)
}

// gone takes the route that starts at this side.
func (s *Side) gone(route Route) {
	conditions, _ := expired(s.Table) // Supported has refused what cannot be read
	if s.Table.TTL() != route.To.Table.TTL() {
		others, _ := expired(route.To.Table)
		for _, condition := range others {
			conditions = append(conditions, route.Express(condition))
		}
	}
	if _, tombstone := s.Table.Versioning(); tombstone != "" {
		if _, carried := route.To.Column(tombstone); !carried {
			s.tombstone = tombstone
			conditions = append(conditions, sqltext.Ident(tombstone)+" != 0")
		}
	}
	s.Gone = "(" + strings.Join(append(conditions, "0"), " OR ") + ")"
}

var (
	nullableScalar = regexp.MustCompile(`^(LowCardinality\()?Nullable\((U?Int|Float|Date|Decimal|String|FixedString|UUID|Enum|Bool|IPv)`)
	// These make cityHash64 return NULL or refuse, or hash differently as parts are merged.
	hashedAsText = regexp.MustCompile(`\b(Nullable|JSON|Dynamic|Variant|Object|AggregateFunction|Nothing)\b`)
)

func hash(s Side, terms []Term) string {
	args := make([]string, len(terms))
	for i, t := range terms {
		args[i] = Hashable(t.on(s), t.Type)
	}
	return "cityHash64(" + strings.Join(args, ", ") + ")"
}

// Hashable makes a value of any type fit for cityHash64, with NULL as a value like any other.
func Hashable(expr, typ string) string {
	switch {
	case nullableScalar.MatchString(typ):
		return fmt.Sprintf("tuple(isNull(%s), ifNull(cityHash64(%s), 0))", expr, Hashable(expr, nullableScalar.FindStringSubmatch(typ)[2]))
	case strings.HasPrefix(typ, "Float"): // NaN has many bit patterns, and a conversion need not keep them
		return fmt.Sprintf("if(isNaN(%s), nan, %[1]s)", expr)
	case hashedAsText.MatchString(typ):
		return "toString(tuple(" + expr + "))"
	}
	return expr
}
