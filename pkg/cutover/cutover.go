// Package cutover runs a plan against a server: it observes the state, runs checks,
// asks for gates, makes the moves and is the only writer of the ledger.
package cutover

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"os/user"
	"slices"
	"strings"
	"sync"
	"time"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
	"orchestrate/pkg/swap"
)

// Options are what all commands share.
type Options struct {
	// DSNs has one address for each shard.
	DSNs []string
	// Database overrides the plan's.
	Database string
	Events   event.Sink
	// Confirm names the gates that the operator confirms.
	Confirm []string
	// Ask, if set, puts an owed gate to the operator.
	Ask func(ctx context.Context, step string, gate Gate) bool
	// Invocation is the command line without its --confirm, for messages that give the command to run.
	Invocation string
	// Reconnect is how long to wait for a server that was lost. Zero gives up at once.
	Reconnect time.Duration
	// Lease is how long the lock outlives this process. Zero means ledger.DefaultLease.
	Lease time.Duration
}

// Cutover is a plan and its server. Its commands run one at a time.
type Cutover struct {
	plan    *plan.Plan
	opts    Options
	cluster *ch.Cluster
	names   state.Names
	estate  swap.Estate
	ledger  *ledger.Ledger
	events  event.Sink
	// skew is the server's clock less ours.
	skew time.Duration

	view view
	run  run

	mu       sync.Mutex // guards the two below, which workers and the heartbeat share
	progress *progress
	pulse    ledger.Pulse
}

// Open connects to the server. It changes nothing.
func Open(ctx context.Context, p *plan.Plan, opts Options) (*Cutover, error) {
	for _, gate := range opts.Confirm {
		if _, declared := p.Gates[gate]; !declared {
			return nil, fault.Usage.Errorf("%s has no gate %q. Its gates are: %s", p.Path, gate, strings.Join(slices.Sorted(maps.Keys(p.Gates)), ", "))
		}
	}
	c := &Cutover{plan: p, opts: opts, names: state.NamesOf(p.Tables)}
	c.events = c.observe
	database := cmp.Or(opts.Database, p.Database)
	if database == "" && len(opts.DSNs) > 0 {
		database = ch.DatabaseOf(opts.DSNs[0])
	}
	table := fnv.New64a()
	_, _ = fmt.Fprintf(table, "%q.%q", database, p.Tables.Live)
	tag := fmt.Sprintf("orchestrate:%016x:", table.Sum64())
	var err error
	c.cluster, err = ch.Connect(ctx, opts.DSNs, database, p.Cluster, ch.Options{Tag: tag + newID(), Memory: uint64(p.Pace.Memory), Events: opts.Events})
	if err != nil {
		return nil, err
	}
	now, err := ch.One[int64](ctx, c.cluster.First(), "SELECT toUnixTimestamp64Micro(now64(6))")
	if err != nil {
		c.Close()
		return nil, err
	}
	c.skew = time.Until(time.UnixMicro(now))
	c.estate = swap.Estate{Cluster: c.cluster, Names: c.names, Look: c.layouts, Tag: tag, Events: c.events}
	c.ledger = &ledger.Ledger{
		Cluster: c.cluster, Name: p.Ledger.Table, KeeperPath: c.keeperPath(p.Ledger.Table), Target: p.Tables.Live, Run: newID(), Who: who(),
	}
	return c, nil
}

// Close ends the connections.
func (c *Cutover) Close() { c.cluster.Close() }

// Cluster is the server, for those who only read it.
func (c *Cutover) Cluster() *ch.Cluster { return c.cluster }

// LedgerSQL creates the ledger, for a DBA who does so beforehand.
func (c *Cutover) LedgerSQL() string { return c.ledger.CreateSQL() }

func (c *Cutover) now() time.Time { return time.Now().Add(c.skew) }

func (c *Cutover) keeperPath(name string) string {
	return fmt.Sprintf("%s/%x/%x", strings.TrimRight(c.plan.Ledger.KeeperPath, "/"), c.cluster.Database, name)
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func who() string {
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (pid %d)", name, host, os.Getpid())
}

// observe passes an event on, and keeps what the next heartbeat should say.
func (c *Cutover) observe(e event.Event) {
	c.mu.Lock()
	switch e := e.(type) {
	case event.Started:
		c.pulse = ledger.Pulse{Command: c.pulse.Command, Stage: e.Stage}
	case event.Progress:
		c.pulse.Progress = &e
	case event.Throttled:
		c.pulse.Throttle = e.Reason
	}
	c.mu.Unlock()
	c.opts.Events.Emit(e)
}

func (c *Cutover) heartbeat() ledger.Pulse {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pulse
}
