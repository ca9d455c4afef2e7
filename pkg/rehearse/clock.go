package rehearse

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"orchestrate/pkg/sqltext"
)

const (
	second = int64(time.Second / time.Microsecond)
	day    = 24 * 60 * 60 * second
)

// clock is a column whose value the application decides: the version, or a time of writing. Values
// are counted in ticks, which are microseconds for a time and the number itself otherwise.
type clock struct {
	name   string
	isTime bool
	// step is the least difference that both tables can store.
	step int64
}

func newClock(old, successor column) clock {
	return clock{name: old.Name, isTime: isTime(old.Type), step: max(resolution(old.Type), resolution(successor.Type))}
}

func resolution(t string) int64 {
	switch family, args := bareType(t); family {
	case "Date", "Date32":
		return day
	case "DateTime":
		return second
	case "DateTime64":
		digits, _ := strconv.Atoi(args[0])
		return int64(math.Pow10(max(6-digits, 0)))
	}
	return 1
}

func (c clock) round(ticks int64) int64 { return ticks / c.step * c.step }

// ticks reads the column, on either table.
func (c clock) ticks() string {
	switch {
	case c.name == "":
		return "toInt64(0)"
	case c.isTime:
		return fmt.Sprintf("toInt64(intDiv(ifNull(toUnixTimestamp64Micro(toDateTime64(%s, 6, 'UTC')), 0), %d) * %[2]d)",
			sqltext.Ident(c.name), c.step)
	}
	return "toInt64(" + sqltext.Ident(c.name) + ")"
}

// literal writes a value in a form that no time zone affects.
func (c clock) literal(ticks int64) string {
	switch {
	case !c.isTime:
		return strconv.FormatInt(ticks, 10)
	case c.step == day:
		return time.UnixMicro(ticks).UTC().Format("'2006-01-02'")
	case c.step == second:
		return fmt.Sprintf("'%d'", ticks/second)
	}
	return fmt.Sprintf("'%d.%06d'", ticks/second, ticks%second)
}
