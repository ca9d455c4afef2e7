// Package grants lists the least privileges that each move needs.
package grants

import (
	"slices"
	"strings"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
	"orchestrate/pkg/state"
)

// Options describe the account and the cluster.
type Options struct {
	User    string
	Routing ch.Routing
	// Replicated is set for replicated tables.
	Replicated bool
}

// Need is some privileges on one object, both as GRANT spells them.
type Need struct {
	Privileges []string
	On         string
	// Optional marks what a run may do without, so that no check insists on it.
	Optional bool
}

func (n Need) String() string { return strings.Join(n.Privileges, ", ") + " ON " + n.On }

// Set is what one kind of work needs. Each is complete together with the read set.
type Set struct {
	Name    string   `json:"name"`
	Purpose string   `json:"purpose"`
	Grants  []string `json:"grants"`
	Revokes []string `json:"revokes"`
	Needs   []Need   `json:"-"`
}

// copying are the moves that change no name, and whose only DDL is the ledger's.
var copying = []state.Move{state.Copy, state.CatchUp, state.Verify, state.SQL}

// sets are in the order in which a cutover comes to need them.
var sets = []struct {
	name, purpose string
	moves         []state.Move
}{
	{"copy", "backfill, catch-up and verify; cannot change live rows", copying},
	{"exchange", "the swap, its sweep and its proof", []state.Move{state.Exchange}},
	{"wrap", "wrap and unwrap", []state.Move{state.Wrap, state.Unwrap}},
	{"rollback", "rollback A, B and C", []state.Move{state.RollbackA, state.RollbackB, state.RollbackC}},
	{"repair", "rollback --repair", []state.Move{state.Repair}},
	{"finalize", "finalize, which destroys the parked table", []state.Move{state.Finalize}},
}

// For gives the read set, and then a set for each kind of work among moves, with only what those moves need.
func For(p *plan.Plan, database string, moves []state.Move, opts Options) []Set {
	start := func() *needs {
		return &needs{plan: p, database: database, Names: state.NamesOf(p.Tables), Options: opts}
	}
	read := start()
	read.read()
	all := []Set{read.set("read", "plan, status, verify and schema check; every other set needs it too")}
	for _, s := range sets {
		n := start()
		for _, move := range s.moves {
			if slices.Contains(moves, move) {
				n.move(move)
			}
		}
		if len(n.list) > 0 {
			all = append(all, n.set(s.name, s.purpose))
		}
	}
	return all
}

// needs gathers the privileges of one set.
type needs struct {
	state.Names
	Options
	plan     *plan.Plan
	database string
	list     []Need
}

func (n *needs) set(name, purpose string) Set {
	s := Set{Name: name, Purpose: purpose, Needs: n.list}
	user := sqltext.Ident(n.User)
	for _, need := range n.list {
		s.Grants = append(s.Grants, "GRANT "+need.String()+" TO "+user)
		s.Revokes = append(s.Revokes, "REVOKE "+need.String()+" FROM "+user)
	}
	return s
}

// add merges privileges into the object's one statement.
func (n *needs) add(need Need) {
	i := slices.IndexFunc(n.list, func(have Need) bool { return have.On == need.On && have.Optional == need.Optional })
	if i < 0 {
		i, n.list = len(n.list), append(n.list, Need{On: need.On, Optional: need.Optional})
	}
	for _, privilege := range need.Privileges {
		if !slices.Contains(n.list[i].Privileges, privilege) {
			n.list[i].Privileges = append(n.list[i].Privileges, privilege)
		}
	}
}

func (n *needs) on(table string, privileges ...string) {
	n.add(Need{Privileges: privileges, On: sqltext.Table(n.database, table)})
}

func (n *needs) global(privileges ...string) { n.add(Need{Privileges: privileges, On: "*.*"}) }
