package cutover

import (
	"context"
	"slices"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/state"
)

// Status is where a cutover stands.
type Status struct {
	State    state.State `json:"state"`
	Plan     string      `json:"plan"`
	Database string      `json:"database"`
	// Problem says what was seen where, in the states split and unknown.
	Problem string        `json:"problem,omitempty"`
	Nodes   []NodeStatus  `json:"nodes"`
	Stages  []StageStatus `json:"stages"`
	// Run is the run that holds the lock, or died holding it.
	Run *ledger.Holder `json:"run"`
	// Proofs has the exchange, and then the rollback.
	Proofs          []Proof  `json:"proofs"`
	ProofOwed       bool     `json:"proof_owed"`
	RepairOwed      bool     `json:"repair_owed"`
	SoakSecondsLeft float64  `json:"soak_seconds_left"`
	Next            []string `json:"next"`
}

// NodeStatus lists one node's tables.
type NodeStatus struct {
	Node   string        `json:"node"`
	Tables []TableStatus `json:"tables"`
}

// TableStatus is one table. Rows counts deleted and superseded ones too.
type TableStatus struct {
	Name  string     `json:"name"`
	Role  state.Role `json:"role"`
	Rows  uint64     `json:"rows"`
	Bytes uint64     `json:"bytes"`
}

// StageStatus is one stage of the plan.
type StageStatus struct {
	Name string `json:"name"`
	Done bool   `json:"done"`
	// Pieces counts the chunks or ranges of a stage under way, and Completed those that are done.
	Pieces    int `json:"pieces,omitempty"`
	Completed int `json:"completed,omitempty"`
}

// Status reads the tables and the ledger.
func (c *Cutover) Status(ctx context.Context) (Status, error) {
	if err := c.refresh(ctx); err != nil {
		return Status{}, err
	}
	s := Status{
		State: c.view.state, Plan: c.plan.Name, Database: c.cluster.Database, Proofs: c.proofs(),
		ProofOwed: c.proofOwed(), RepairOwed: c.repairOwed(), Next: c.next(),
	}
	if err := c.lost(); err != nil {
		s.Problem = err.Error()
	}
	if slices.Contains(s.State.Moves(), state.Finalize) {
		s.SoakSecondsLeft = c.soakLeft().Seconds()
	}
	for i, node := range c.view.nodes {
		s.Nodes = append(s.Nodes, NodeStatus{node.ID, c.tables(node, c.view.layouts[i])})
	}
	for i, stage := range c.plan.Stages {
		one := StageStatus{Name: stage.Name, Done: s.Problem == "" && c.stageDone(i)}
		for _, p := range c.progress.shards {
			if c.progress.resuming(stage.Name) {
				one.Pieces, one.Completed = one.Pieces+len(p.spans), one.Completed+len(p.completed)
				if stage.Uses == plan.Copy && p.planned != nil {
					one.Pieces += len(p.planned.Chunks)
				}
			}
		}
		s.Stages = append(s.Stages, one)
	}
	var err error
	s.Run, err = c.ledger.Holder(ctx)
	return s, err
}

func (c *Cutover) proofs() []Proof {
	proofs := []Proof{}
	for _, s := range []*swapProgress{c.progress.forward, c.progress.back} {
		if s != nil && c.swapped(direction{back: s.Back}) || s != nil && s.proven != nil {
			proofs = append(proofs, *s.proof())
		}
	}
	return proofs
}

func (c *Cutover) tables(node catalog.Node, l state.Layout) (tables []TableStatus) {
	roles := []state.Role{l.Live, l.Successor, l.Local, l.Backup, l.RollbackBackup, l.Wrapping, l.Unwrapping}
	for i, name := range append(c.names.Own(), c.names.Wrapping, c.names.Unwrapping) {
		if t := node.Tables[name]; t != nil {
			tables = append(tables, TableStatus{name, roles[i], t.Rows, t.DiskBytes})
		}
	}
	return tables
}

// next lists the commands that are legal and have something to do.
func (c *Cutover) next() []string {
	commands := []string{}
	if c.progress == nil {
		return commands
	}
	_, wraps := c.plan.Stage(plan.Wrap)
	for _, move := range c.view.state.Moves() {
		command := move.Command(c.plan.Path)
		switch {
		case move == state.SQL, move == state.Wrap && !wraps, move == state.Repair && !c.repairOwed(),
			move == state.Exchange && c.view.state != state.Original && !c.proofOwed(),
			(move == state.Finalize || move == state.Wrap) && (c.proofOwed() || c.repairOwed()):
			continue
		case move == state.Repair:
			command = c.repairCommand()
		case isRollback(move):
			command = c.rollbackMove().Command(c.plan.Path)
		}
		if !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}
