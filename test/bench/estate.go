package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/sqltext"
)

// database holds one estate at a time.
const database = "bench"

// shape is a table to measure on, at the larger of its two sizes.
type shape struct {
	name, plan string
	rehearse.Shape
	// speedUp is the target for the copy against the runbook's, if the shape has one.
	speedUp float64
}

// The sizes keep a default run within half an hour on two cores.
var (
	manyTenants = shape{"many-tenants", "traces", rehearse.Shape{Rows: 300_000, Tenants: 2000, Weeks: 52, FarFutureShare: -1}, 2.5}
	shapes      = []shape{
		manyTenants,
		{"three-tenants", "traces", rehearse.Shape{Rows: 200_000, Tenants: 3, Weeks: 26, FarFutureShare: -1}, 1.7},
		{"wide-rows", "traces", rehearse.Shape{Rows: 10_000, Weeks: 26, PayloadBytes: 36_000, FarFutureShare: -1}, 0},
		{"far-future", "traces", rehearse.Shape{Rows: 40_000, Weeks: 26, FarFutureShare: 0.04, FarFutureWeeks: 1500}, 0},
		{"spans", "spans", rehearse.Shape{Rows: 150_000, Weeks: 26, FarFutureShare: -1}, 0},
		{"narrow-rows", "events", rehearse.Shape{Rows: 1_000_000, Weeks: 26}, 0},
	}
)

// sized is the shape with a share of its rows, at the run's scale.
func (l *lab) sized(s shape, share float64) shape {
	s.Rows = max(1, int(float64(s.Rows)*share*l.scale))
	return s
}

// estate is a plan whose tables are loaded.
type estate struct {
	*lab
	plan *plan.Plan
	// rows is nil for tables that the benchmark makes itself.
	rows *rehearse.Estate
}

// blank empties the database, and reads a plan for it.
func (l *lab) blank(ctx context.Context, planText string) (*estate, error) {
	path := filepath.Join(l.dir, "plan.yaml")
	if err := os.WriteFile(path, []byte("version: 1\ndatabase: "+database+"\n"+planText), 0o600); err != nil {
		return nil, err
	}
	p, err := plan.Load(path)
	if err != nil {
		return nil, err
	}
	return &estate{lab: l, plan: p}, l.exec(ctx, "DROP DATABASE IF EXISTS "+database+" SYNC", "CREATE DATABASE "+database)
}

// load runs work on a shape's tables, under its shipped plan with some lines laid over it.
func (l *lab) load(ctx context.Context, s shape, overlay string, work func(*estate) error) error {
	shipped, err := filepath.Abs("plans/" + s.plan + ".yaml")
	if err != nil {
		return err
	}
	if shipped, err = filepath.Rel(l.dir, shipped); err != nil {
		return err
	}
	e, err := l.blank(ctx, fmt.Sprintf("name: %s\nextends: %q\n%s\n", s.plan, shipped, overlay))
	if err != nil {
		return err
	}
	if e.rows, err = rehearse.Create(ctx, e.plan, []string{l.server.DSN(database)}, database, s.Shape); err != nil {
		return err
	}
	defer func() { _ = e.rows.Close() }()
	if err := l.settle(ctx); err != nil {
		return err
	}
	return work(e)
}

func (e *estate) live() string      { return sqltext.Table(database, e.plan.Tables.Live) }
func (e *estate) successor() string { return sqltext.Table(database, e.plan.Tables.Successor) }

// outcome is one run of the binary.
type outcome struct {
	seconds float64
	// rss is the process's peak resident memory, in bytes.
	rss    uint64
	stdout []byte
}

// tool runs the binary. It reads the peak memory from /proc, since the child's rusage starts at its parent's.
func (l *lab) tool(ctx context.Context, args ...string) (o outcome, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, l.binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"CLICKHOUSE_DSN=" + l.server.DSN(database)}, &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return o, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			o.rss = max(o.rss, procBytes(fmt.Sprintf("%d/status", cmd.Process.Pid), "VmHWM"))
		case err := <-done:
			o.seconds, o.stdout = time.Since(start).Seconds(), stdout.Bytes()
			if err != nil {
				err = fmt.Errorf("orchestrate %s: %w\n%.1000s%s", args[0], err, o.stdout, stderr.Bytes()[max(0, stderr.Len()-2000):])
			}
			return o, err
		}
	}
}

// confirmed is a command on the plan, with every gate confirmed.
func (e *estate) confirmed(command string, flags ...string) []string {
	return append([]string{command, e.plan.Path, "--json", "--confirm", strings.Join(slices.Sorted(maps.Keys(e.plan.Gates)), ",")}, flags...)
}

func (e *estate) apply(ctx context.Context, until plan.Kind) (outcome, error) {
	return e.tool(ctx, e.confirmed("apply", "--until", string(until))...)
}

// exchange applies the plan to its end, and fails unless the swap was proven.
func (e *estate) exchange(ctx context.Context) (outcome, cutover.Gap, error) {
	o, err := e.apply(ctx, plan.Exchange)
	if err != nil {
		return o, cutover.Gap{}, err
	}
	var result cutover.Result
	if err := json.Unmarshal(o.stdout, &result); err != nil || result.Proof == nil || !result.Proof.Proven {
		return o, cutover.Gap{}, errors.Join(err, fmt.Errorf("the exchange was not proven: %s", o.stdout))
	}
	return o, result.Proof.Gap, nil
}
