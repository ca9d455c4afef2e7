package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"orchestrate/pkg/sqltext"
)

// Shape describes the rows to load. A zero field takes its default, except Rows and Seed.
type Shape struct {
	// Rows is how many keys are loaded. About one in eight gets further, unmerged rows.
	Rows int `json:"rows"`
	// Tenants is how many there are. Their sizes are skewed. Default: 200.
	Tenants int `json:"tenants"`
	// Weeks is how far back the rows go. Default: 12.
	Weeks int `json:"weeks"`
	// PayloadBytes is the mean length of a row's free text. Default: 360.
	PayloadBytes int `json:"payload_bytes"`
	// FarFutureShare is the share of ids dated centuries ahead; negative means none. Default: 0.04.
	FarFutureShare float64 `json:"far_future_share"`
	// FarFutureWeeks is how many weeks those ids spread over. Default: 3.
	FarFutureWeeks int `json:"far_future_weeks"`
	// Seed decides every value but the dates, which count back from the time of the load.
	Seed uint64 `json:"seed"`
}

func (s Shape) withDefaults() (Shape, error) {
	if min(s.Rows, s.Tenants, s.Weeks, s.PayloadBytes, s.FarFutureWeeks) < 0 || s.FarFutureShare > 1 {
		return s, errors.New("rows, tenants, weeks and payload bytes cannot be negative, nor a share above 1")
	}
	s.Tenants = cmp.Or(s.Tenants, 200)
	s.Weeks = cmp.Or(s.Weeks, 12)
	s.PayloadBytes = cmp.Or(s.PayloadBytes, 360)
	s.FarFutureShare = cmp.Or(s.FarFutureShare, 0.04)
	s.FarFutureWeeks = cmp.Or(s.FarFutureWeeks, 3)
	return s, nil
}

// dice is the data of a plan's rows template. Its methods return SQL; an argument n is SQL for a row
// number. examples/traces/rows.sql states the contract.
type dice struct {
	Shape
	// Numbers is a subquery with the columns _n and _rev.
	Numbers string

	now  time.Time
	span time.Duration
}

// Pick is a UInt64 that depends on n and the salt.
func (d dice) Pick(n, salt string) string {
	return fmt.Sprintf("sipHash64(%d, %s, toUInt64(%s))", d.Seed, sqltext.String(salt), n)
}

// Vary is a UInt64 that depends on the row, its revision and the salt.
func (d dice) Vary(salt string) string { return d.Pick("_n * 16 + _rev", salt) }

// Tenant is a number below Tenants. Low numbers are far more common.
func (d dice) Tenant(n string) string {
	return fmt.Sprintf("toUInt32(%d * pow(%s %% 1000000 / 1000000, 3))", d.Tenants, d.Pick(n, "tenant"))
}

// Millis is when row n was made, in Unix milliseconds. No two rows share a second, so it can serve as
// a key. Loaded rows end a minute before the load, and the application's rows start at it.
func (d dice) Millis(n string) string {
	step := max(1000, d.span.Milliseconds()/int64(max(d.Rows, 1)))
	return fmt.Sprintf("toInt64(%d + if((%s) < %d, %d, 1000) * (toInt64(%[2]s) - %[3]d) - if((%[2]s) < %[3]d, 60000, 0))",
		d.now.UnixMilli(), n, d.Rows, step)
}

// UUID is the text of a version 7 id for row n. One in a hundred is of version 4 instead, and
// FarFutureShare of them are dated from 2201 on, past the end of both DateTime and Date.
func (d dice) UUID(n, salt string) string {
	const week = 7 * 24 * time.Hour
	farFuture := time.Date(2201, time.January, 5, 0, 0, 0, 0, time.UTC) // a Monday
	lot := d.Pick(n, salt)
	millis := fmt.Sprintf("if(%s %% 10007 < %f, %d + toInt64(%[1]s %% %[4]d), %s)", lot, d.FarFutureShare*10007,
		farFuture.UnixMilli(), int64(d.FarFutureWeeks)*week.Milliseconds(), d.Millis(n))
	return fmt.Sprintf("toString(toUUID(concat(leftPad(hex(%s), 12, '0'), if(%s %% 101 = 0, '4', '7'), "+
		"substring(hex(sipHash128(%[2]s)), 1, 3), 'a', substring(hex(sipHash128(%[2]s)), 4, 15))))", millis, lot)
}

// words average six bytes with their space. Drawn at random they compress about as well as prose.
const words = "the of and to in is that for it as with was on be by at this have from or one had not but what all " +
	"were when we there can an your which their said if do will each about how up out them then many some so these " +
	"would other into has more two like see time could make than first been who now people made over did down only " +
	"customer invoice summary question answer context document retrieve policy refund shipping account password " +
	"language translate explain example function request response weather booking contract payment schedule " +
	"product review support history message assistant following information available different important"

// Text is prose that changes with the revision. Its mean length is the given share of PayloadBytes.
func (d dice) Text(salt string, share float64) string {
	return fmt.Sprintf("arrayStringConcat(arrayMap(_h -> splitByChar(' ', '%s')[1 + _h %% length(splitByChar(' ', '%[1]s'))], "+
		"arrayMap(_i -> intHash64(%s + _i), range(1 + %[2]s %% %d))), ' ')",
		words, d.Vary(salt), max(1, int(share*float64(d.PayloadBytes)/3)))
}
