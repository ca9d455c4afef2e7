package cutover

import (
	"os"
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

func TestTheFixtureHasEveryKindOfEntry(t *testing.T) {
	fixture, err := os.ReadFile("../../test/lifecycle/testdata/ledger-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range bodies {
		if !strings.Contains(string(fixture), `"kind":"`+string(b.kind())+`"`) {
			t.Errorf("it has no %s entry", b.kind())
		}
	}
}
