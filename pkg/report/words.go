package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/event"
	"orchestrate/pkg/sqltext"
)

// Safe escapes all that a terminal would act on, except line ends and tabs.
func Safe(text string) string {
	var out strings.Builder
	for {
		i := strings.IndexAny(text, "\n\t")
		if i < 0 {
			return out.String() + sqltext.Printable(text)
		}
		out.WriteString(sqltext.Printable(text[:i]) + text[i:i+1])
		text = text[i+1:]
	}
}

func count(n uint64) string { return humanize.Comma(int64(n)) }

// seconds rounds a duration to what a person cares about at its size.
func seconds(s float64) string {
	d := time.Duration(s * float64(time.Second))
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func moment(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// progress is the one status line, in the log, beside the bar and in `status`.
func progress(p event.Progress) string {
	text := fmt.Sprintf("%d%% of %s rows", 100*p.Done/max(p.Total, 1), count(p.Total))
	if p.Rate > 0 {
		text += fmt.Sprintf(", %s/s, %s left", count(uint64(p.Rate)), seconds(math.Ceil(p.SecondsLeft)))
	}
	return text
}

func waiting(reason string) string { return "waiting: " + strings.TrimPrefix(reason, "waiting ") }

// oneLine undoes the wrapping of prose in a plan.
func oneLine(prose string) string { return strings.Join(strings.Fields(prose), " ") }
