package cutover

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"orchestrate/pkg/ledger"
	"orchestrate/pkg/state"
)

func folded(entries ...body) *progress {
	p := newProgress()
	for i, entry := range entries {
		p.fold(entry, time.Unix(int64(i), 0))
	}
	return p
}

func TestOnlyTheStepUnderWayKeepsItsPieces(t *testing.T) {
	verify, rollback := started{Step: "verify", Move: state.Verify}, started{Step: "back", Move: state.RollbackB}
	for name, tc := range map[string]struct {
		first started
		then  []body
		kept  bool
	}{
		"resumed":                   {verify, []body{verify}, true},
		"finished":                  {verify, []body{finished{Step: "verify"}, verify}, false},
		"another step":              {verify, []body{started{Step: "other", Move: state.SQL}}, false},
		"the proof is a new scan":   {rollback, []body{swapping{Back: true}}, false},
		"now discarding its writes": {rollback, []body{started{Step: "back", Move: state.RollbackB, Discard: true}}, false},
	} {
		p := folded(append([]body{begun{}, tc.first, completed{}}, tc.then...)...)
		if p.shard(0).completed[0] != tc.kept {
			t.Errorf("%s: want kept to be %t", name, tc.kept)
		}
	}
}

func TestAnAbandonedRollbackLeavesTheCutoversProof(t *testing.T) {
	p := folded(begun{}, started{Move: state.Exchange}, held{}, swapping{}, proven{}, released{}, finished{},
		started{Move: state.RollbackB}, held{}, swapping{Back: true}, released{Abandoned: true})
	if p.back != nil || p.held != nil || p.forward == nil || p.forward.proven == nil || p.pending().Unswept {
		t.Errorf("got %+v", p)
	}
}

func TestAnEntryThatCannotBeReadIsAnError(t *testing.T) {
	for _, entry := range []ledger.Entry{{Kind: "novel", Body: []byte("{}")}, {Kind: "swapping", Body: []byte(`{"shards": 1}`)}} {
		if _, err := decode(entry); err == nil || !strings.Contains(err.Error(), string(entry.Kind)) {
			t.Errorf("%s: got %v", entry.Kind, err)
		}
	}
}

// A field or kind that is renamed would make the ledger of a cutover in progress read differently.
func TestALedgerOfThisFormatOpensWhole(t *testing.T) {
	fixture, err := os.ReadFile("../../test/lifecycle/testdata/ledger-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range bodies {
		found := false
		for line := range bytes.Lines(fixture) {
			var row struct{ Kind, Body string }
			if err := json.Unmarshal(line, &row); err != nil {
				t.Fatal(err)
			}
			if row.Kind != string(b.kind()) {
				continue
			}
			found = true
			strict := json.NewDecoder(strings.NewReader(row.Body))
			strict.DisallowUnknownFields()
			if err := strict.Decode(reflect.New(reflect.TypeOf(b)).Interface()); err != nil {
				t.Errorf("%s: %v", row.Kind, err)
			}
		}
		if !found {
			t.Errorf("the fixture has no %s entry", b.kind())
		}
	}
}
