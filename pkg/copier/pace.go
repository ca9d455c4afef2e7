package copier

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
	"orchestrate/sqltmpl"
)

const throttlePoll = time.Second

// Pacer runs pieces of work on one shard, and backs off between them.
type Pacer struct {
	plan.Pace
	Cluster *ch.Cluster
	Conn    *ch.Conn
	// Table is the one being filled.
	Table  *catalog.Table
	Scope  sqltmpl.Scope
	Events event.Sink
}

// Unthrottled keeps the number of workers and the size of pieces, and waits for nothing.
func (p Pacer) Unthrottled() Pacer {
	p.Pace = plan.Pace{Workers: p.Workers, ChunkRows: p.ChunkRows, ChunkBytes: p.ChunkBytes}
	return p
}

// Each calls work for every piece, on at most Workers goroutines, and stops at the first error.
func (p Pacer) Each(ctx context.Context, pieces []int, work func(ctx context.Context, piece int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.Workers)
	for n, piece := range pieces {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if n >= p.Workers {
				if err := ch.Sleep(ctx, p.Pause); err != nil {
					return err
				}
			}
			if err := p.Wait(ctx); err != nil {
				return err
			}
			return work(ctx, piece)
		})
	}
	return group.Wait()
}

// Reading is one measure of the server's load.
type Reading struct {
	Name  string
	Value float64
	plan.Limit
}

// Judge gives the reason to wait, if there is one, or refuses to go on.
func Judge(readings []Reading) (reason string, err error) {
	for _, r := range readings {
		if r.Abort > 0 && r.Value > r.Abort {
			return "", fault.Refused.Errorf("stopped: %s is %.4g, above the plan's abort limit of %g. The same command resumes once it is lower", r.Name, r.Value, r.Abort)
		}
		if r.Wait > 0 && r.Value > r.Wait && reason == "" {
			reason = fmt.Sprintf("%s is %.4g, above %g", r.Name, r.Value, r.Wait)
		}
	}
	return reason, nil
}

// Wait returns once no limit asks for a pause.
func (p Pacer) Wait(ctx context.Context) error {
	for waited := false; ; waited = true {
		readings, err := p.read(ctx)
		if err != nil {
			return err
		}
		reason, err := Judge(readings)
		if waited || reason != "" {
			p.Events.Emit(event.Throttled{Reason: reason})
		}
		if reason == "" {
			return err
		}
		if err := ch.Sleep(ctx, throttlePoll); err != nil {
			return err
		}
	}
}

func (p Pacer) read(ctx context.Context) ([]Reading, error) {
	all := p.Cluster.All
	load, err := ch.One[struct{ Parts, Merges, Lag, Disk float64 }](ctx, p.Conn, sqltmpl.Render("copy.load", struct {
		Parts, Merges, Replicas, Disks, Node, Database, Table, Policy string
	}{
		all("system.parts"), all("system.merges"), all("system.replicas"), all("system.disks"),
		ch.NodeID, p.Table.Database, p.Table.Name, p.Table.StoragePolicy,
	}))
	if err != nil {
		return nil, err
	}
	readings := []Reading{
		{"parts in the fullest partition", load.Parts, p.Parts}, {"merges running", load.Merges, p.Merges},
		{"replication lag in seconds", load.Lag, p.Lag}, {"disk use in percent", load.Disk, p.Disk},
	}
	for _, signal := range p.Signals {
		query, err := p.Scope.Render(signal.SQL.Name, signal.SQL.Text)
		if err != nil {
			return nil, fault.Usage.Wrap(err)
		}
		text, err := ch.One[string](ctx, p.Conn, query)
		if err != nil {
			return nil, fmt.Errorf("signal %s: %w", signal.Name, err)
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fault.Usage.Errorf("signal %s returned %q. It must return one number", signal.Name, text)
		}
		readings = append(readings, Reading{signal.Name, value, signal.Limit})
	}
	return readings, nil
}
