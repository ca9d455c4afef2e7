package cutover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/event"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/state"
)

// followPause is the rest between two catch-ups while a gate is waited for.
const followPause = 2 * time.Second

// Gate is a gate of one step.
type Gate struct {
	Step string `json:"step"`
	Name string `json:"name"`
	Ask  string `json:"ask"`
	// Expired is set if it was confirmed, but too long ago.
	Expired bool `json:"expired,omitempty"`
}

// owed lists a step's gates that have no confirmation in force.
func (c *Cutover) owed(s step) (gates []Gate) {
	for _, name := range s.Confirm {
		gate := c.plan.Gates[name]
		at, given := c.progress.confirmed[confirmed{s.name, name}]
		if s.resumed && at.Before(c.progress.latest().doubtedAt) {
			given = false // nobody can accept an outcome before it is listed
		}
		if expired := given && gate.Expires > 0 && c.now().Sub(at) > gate.Expires; !given || expired {
			gates = append(gates, Gate{s.name, name, gate.Ask, expired})
		}
	}
	return gates
}

func gateNames(gates []Gate) []string {
	names := make([]string, len(gates))
	for i, gate := range gates {
		names[i] = gate.Name
	}
	return names
}

// offer records --confirm, once, and only for the steps that this run is asked to reach.
func (c *Cutover) offer(ctx context.Context, steps []step) error {
	if c.run.offered {
		return nil
	}
	for _, s := range steps {
		for _, gate := range s.Confirm {
			if slices.Contains(c.opts.Confirm, gate) {
				if err := c.record(ctx, confirmed{s.name, gate}); err != nil {
					return err
				}
			}
		}
	}
	c.run.offered = true
	c.announce(steps)
	return nil
}

func (c *Cutover) announce(steps []step) {
	for _, s := range steps {
		if owed := c.owed(s); len(owed) > 0 {
			c.events.Infof("%s will need these gates confirmed: %s", s.name, strings.Join(gateNames(owed), ", "))
		}
	}
}

// pass returns once a step's gates are confirmed, or with the command that confirms them.
func (c *Cutover) pass(ctx context.Context, s step) error {
	if c.run.follow && !s.resumed {
		return c.follow(ctx, s)
	}
	if c.opts.Ask != nil && len(c.owed(s)) > 0 && s.would != "" {
		c.events.Emit(event.Note{Stage: s.name, Text: "This would " + s.would + "."})
	}
	for _, gate := range c.owed(s) {
		if s.resumed || c.opts.Ask == nil || !c.opts.Ask(ctx, s.name, gate) {
			break
		}
		if err := c.record(ctx, confirmed{s.name, gate.Name}); err != nil {
			return err
		}
	}
	owed := c.owed(s)
	if c.run.result.Owed = owed; len(owed) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.resumed {
		return c.doubts(s.move)
	}
	var text strings.Builder
	if s.would != "" {
		fmt.Fprintf(&text, "%s would %s\n", s.name, s.would)
	}
	fmt.Fprintf(&text, "%s needs %s confirmed\n", s.name, english.Plural(len(owed), "gate", ""))
	width := len(slices.MaxFunc(owed, func(a, b Gate) int { return len(a.Name) - len(b.Name) }).Name)
	for _, gate := range owed {
		if gate.Expired {
			gate.Ask += " (The last confirmation has expired.)"
		}
		fmt.Fprintf(&text, "  %-*s  %s\n", width, gate.Name, gate.Ask)
	}
	return fault.Gate.Errorf("%sIf that is so, run: %s", text.String(), c.confirming(s.move, gateNames(owed)))
}

func (c *Cutover) confirming(move state.Move, gates []string) string {
	return cmp.Or(c.opts.Invocation, move.Command(c.plan.Path)) + " --confirm " + strings.Join(gates, ",")
}

// follow keeps the successor caught up until someone confirms the gates from elsewhere.
func (c *Cutover) follow(ctx context.Context, s step) error {
	defer c.events.Emit(event.Throttled{})
	for owed := c.owed(s); len(owed) > 0; owed = c.owed(s) {
		c.mu.Lock()
		c.pulse.Stage, c.pulse.Awaiting = s.name, gateNames(owed)
		c.mu.Unlock()
		c.events.Emit(event.Throttled{Reason: fmt.Sprintf("%s waits for: orchestrate confirm %s %s", s.name, c.plan.Path, strings.Join(gateNames(owed), " "))})
		if c.view.state == state.Original && c.progress.shard(0).mark != nil && s.move != state.Copy {
			if err := c.catchUp(ctx); err != nil {
				return err
			}
		}
		if err := ch.Sleep(ctx, followPause); err != nil {
			return err
		}
		if err := c.refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Confirm confirms gates for which a run of `apply --follow` is waiting.
func (c *Cutover) Confirm(ctx context.Context) ([]Gate, error) {
	holder, err := c.ledger.Holder(ctx)
	if err != nil {
		return nil, err
	}
	if holder == nil || !holder.Alive || len(holder.Awaiting) == 0 {
		return nil, fault.Refused.Errorf("no run is waiting for a gate. Pass --confirm to the command that needs it")
	}
	var gates []Gate
	for _, name := range c.opts.Confirm {
		if !slices.Contains(holder.Awaiting, name) {
			return nil, fault.Refused.Errorf("the run of %s waits for %s, not for %s", holder.Who, strings.Join(holder.Awaiting, ", "), name)
		}
		gates = append(gates, Gate{Step: holder.Stage, Name: name, Ask: c.plan.Gates[name].Ask})
	}
	c.progress = newProgress()
	for _, gate := range gates {
		if err := c.record(ctx, confirmed{gate.Step, gate.Name}); err != nil {
			return nil, err
		}
	}
	return gates, nil
}
