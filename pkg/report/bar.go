package report

import (
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"orchestrate/pkg/event"
	"orchestrate/pkg/sqltext"
)

// barWidth leaves room for the figures on a terminal of 80 columns.
const barWidth = 20

// bar draws one task. It leaves nothing on the screen: the log has the outcome.
type bar struct {
	container *mpb.Progress
	bar       *mpb.Bar
	// The container reads these two from its own goroutine.
	latest  atomic.Pointer[event.Progress]
	waiting atomic.Pointer[string]
}

func newBar(out io.Writer, first event.Progress) *bar {
	b := &bar{container: mpb.New(mpb.WithOutput(out))}
	b.latest.Store(&first)
	b.wait("")
	b.bar = b.container.AddBar(int64(first.Total), mpb.BarWidth(barWidth), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(sqltext.Printable(first.Task))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
			p := *b.latest.Load()
			if reason := *b.waiting.Load(); reason != "" {
				p.Rate = 0 // the reason takes the place of figures that no longer hold
				return progress(p) + ", " + sqltext.Printable(waiting(reason))
			}
			return progress(p)
		})))
	return b
}

func (b *bar) show(p event.Progress) {
	b.latest.Store(&p)
	b.bar.SetCurrent(int64(p.Done))
}

func (b *bar) wait(reason string) { b.waiting.Store(&reason) }

func (b *bar) close() {
	b.bar.Abort(true)
	b.container.Wait()
}
