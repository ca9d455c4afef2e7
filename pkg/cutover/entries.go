package cutover

import (
	"orchestrate/pkg/catalog"
	"orchestrate/pkg/changes"
	"orchestrate/pkg/check"
	"orchestrate/pkg/compare"
	"orchestrate/pkg/copier"
	"orchestrate/pkg/ledger"
	"orchestrate/pkg/reconcile"
	"orchestrate/pkg/state"
)

// The bodies of the ledger's entries. Together they are its format: a change that an
// older ledger would not open under needs a new ledger.Format and a migration.
type (
	// invoked and ended frame a run.
	invoked struct {
		Command string `json:"command"`
	}
	ended struct {
		Exit  int    `json:"exit"`
		Error string `json:"error,omitempty"`
	}
	// begun opens a cutover, and forgets any before it.
	begun struct {
		Plan string `json:"plan"`
		// Content is what the plan says about the rows' content, and Columns what the tables say.
		Content []string    `json:"content"`
		Columns []string    `json:"columns"`
		Hash    string      `json:"hash"`
		UUIDs   state.UUIDs `json:"uuids"`
		// State is where the tables stood. Anything but original was done by hand.
		State state.State `json:"state"`
	}
	checked struct {
		Step   string       `json:"step"`
		Report check.Report `json:"report"`
	}
	confirmed struct {
		Step string `json:"step"`
		Gate string `json:"gate"`
	}
	// started is the intent to make a move, and finished its outcome.
	started struct {
		Step    string      `json:"step"`
		Move    state.Move  `json:"move"`
		From    state.State `json:"from"`
		Discard bool        `json:"discard,omitempty"`
	}
	finished struct {
		Step    string  `json:"step"`
		Seconds float64 `json:"seconds"`
	}
	planned struct {
		Shard  int            `json:"shard"`
		Chunks []copier.Chunk `json:"chunks"`
		// Foreign is set if the successor already had rows.
		Foreign bool `json:"foreign,omitempty"`
	}
	// piece is a chunk, a span or a statement of the step under way.
	piece struct {
		Shard int `json:"shard"`
		Index int `json:"index"`
	}
	attempted piece
	completed struct {
		piece
		// Unexplained counts the keys that verify repaired and no recent change accounts for.
		Unexplained uint64 `json:"unexplained,omitempty"`
	}
	// marked says that all changes before the mark have been carried.
	marked struct {
		Shard int          `json:"shard"`
		Mark  changes.Mark `json:"mark"`
	}
	divided struct {
		Shard int            `json:"shard"`
		Spans []compare.Span `json:"spans"`
	}
	// held saves the table settings that a swap changes, and released says that it has left nothing behind.
	held struct {
		Old []catalog.Definition `json:"old"`
		New []catalog.Definition `json:"new"`
	}
	released struct {
		// Abandoned is set if the swap did not happen.
		Abandoned bool `json:"abandoned,omitempty"`
	}
	// swapping is the intent to send EXCHANGE.
	swapping struct {
		Back    bool        `json:"back,omitempty"`
		Discard bool        `json:"discard,omitempty"`
		Mirror  bool        `json:"mirror,omitempty"`
		Shards  []shardSwap `json:"shards"`
	}
	shardSwap struct {
		// Node holds the snapshot.
		Node string `json:"node"`
		// Snapshot marks the incoming table, and Since the outgoing one at the last catch-up.
		Snapshot changes.Mark `json:"snapshot"`
		Since    changes.Mark `json:"since"`
	}
	tallied reconcile.Tally
	swept   struct {
		Gap
		// Frozen marks the parked table on each shard.
		Frozen []changes.Mark `json:"frozen"`
	}
	// doubted lists what could not be established, and accepted says that a gate let it pass.
	doubted struct {
		Doubts []string `json:"doubts"`
		// Unprovable is set if the proof cannot be made any more.
		Unprovable bool `json:"unprovable,omitempty"`
	}
	accepted struct{}
	proven   struct {
		Gap
		Back bool `json:"back,omitempty"`
		// Unproven says why there is no proof, if there is none.
		Unproven string `json:"unproven,omitempty"`
	}
	repaired struct {
		From   string    `json:"from"`
		To     string    `json:"to"`
		Counts []Rewrite `json:"counts"`
	}
)

// Gap is how long after a swap the live table was wrong.
type Gap struct {
	// Seconds is until the last invisible row was in place. It is zero if none was invisible.
	Seconds float64 `json:"gap_seconds"`
	// StaleSeconds is until the last deleted or replaced row was gone.
	StaleSeconds float64 `json:"stale_seconds"`
}

func (invoked) kind() ledger.Kind   { return "invoked" }
func (ended) kind() ledger.Kind     { return "ended" }
func (begun) kind() ledger.Kind     { return "begun" }
func (checked) kind() ledger.Kind   { return "checked" }
func (confirmed) kind() ledger.Kind { return "confirmed" }
func (started) kind() ledger.Kind   { return "started" }
func (finished) kind() ledger.Kind  { return "finished" }
func (planned) kind() ledger.Kind   { return "planned" }
func (attempted) kind() ledger.Kind { return "attempted" }
func (completed) kind() ledger.Kind { return "completed" }
func (marked) kind() ledger.Kind    { return "marked" }
func (divided) kind() ledger.Kind   { return "divided" }
func (held) kind() ledger.Kind      { return "held" }
func (released) kind() ledger.Kind  { return "released" }
func (swapping) kind() ledger.Kind  { return "swapping" }
func (tallied) kind() ledger.Kind   { return "tallied" }
func (swept) kind() ledger.Kind     { return "swept" }
func (doubted) kind() ledger.Kind   { return "doubted" }
func (accepted) kind() ledger.Kind  { return "accepted" }
func (proven) kind() ledger.Kind    { return "proven" }
func (repaired) kind() ledger.Kind  { return "repaired" }

// body is one of the types above.
type body interface{ kind() ledger.Kind }

var bodies = []body{
	invoked{}, ended{}, begun{}, checked{}, confirmed{}, started{}, finished{}, planned{}, attempted{}, completed{}, marked{},
	divided{}, held{}, released{}, swapping{}, tallied{}, swept{}, doubted{}, accepted{}, proven{}, repaired{},
}
