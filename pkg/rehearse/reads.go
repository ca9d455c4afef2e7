package rehearse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// read fetches the version and stamp of the keys' rows, which is enough to tell one write from another.
func (a *App) read(ctx context.Context, keys []*entity, final string) (found map[string][]image, err error) {
	query := fmt.Sprintf("SELECT %s, %s, %s FROM %s%s WHERE %s", a.key(), a.version.ticks(), a.stamp(), a.live(), final, a.match(keysOf(keys)...))
	_, err = a.retry(ctx, func(ctx context.Context) error {
		found = map[string][]image{}
		return scan(ctx, a.conn, query, func(result driver.Rows) error {
			var key string
			var row image
			err := result.Scan(&key, &row.version, &row.stamp)
			found[key] = append(found[key], row)
			return err
		})
	})
	return found, err
}

// readBack counts the keys that do not show what was just acknowledged.
func (a *App) readBack(ctx context.Context, keys []*entity) {
	found, err := a.read(ctx, keys, a.final())
	if err != nil {
		return
	}
	for _, e := range keys {
		want, got := a.visible(e.believed), a.visible(found[e.key])
		if a.plain {
			want = want[len(want)-1:]
		}
		shown := len(want)+len(got) == 0 || slices.ContainsFunc(got, func(g image) bool {
			return slices.ContainsFunc(want, func(w image) bool { return w.version == g.version && w.stamp == g.stamp })
		})
		if !shown {
			a.locked(func() {
				a.activity.MissedReads.add(e.key, fmt.Sprintf("read %d rows; history: [%s]", len(got), e.story()))
			})
		}
	}
}

// watch polls the keys deleted last, and any that came back, to see for how long they do.
func (a *App) watch(ctx context.Context) {
	const recent = 32
	since := map[string]time.Time{}
	var back []*entity
	for pause := time.Duration(0); sleep(ctx, min(max(pause, 50*time.Millisecond), 250*time.Millisecond)); {
		var keys []*entity
		a.locked(func() {
			a.watched = a.watched[max(0, len(a.watched)-recent):]
			keys = slices.Clone(a.watched)
		})
		for _, e := range back {
			if !slices.Contains(keys, e) {
				keys = append(keys, e)
			}
		}
		if len(keys) == 0 {
			continue
		}
		began := time.Now()
		found, err := a.read(ctx, keys, "")
		if err != nil {
			return
		}
		pause = 4 * time.Since(began) // a fifth of a core at most
		a.locked(func() {
			for key := range found {
				if since[key].IsZero() {
					since[key] = began
				}
				a.activity.ReappearedFor = max(a.activity.ReappearedFor, time.Since(since[key]))
			}
			a.activity.Reappeared = len(since)
		})
		back = slices.DeleteFunc(keys, func(e *entity) bool { return found[e.key] == nil })
	}
}
