package lifecycle_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/state"
	h "orchestrate/test/harness"
)

var record = flag.Bool("record", false, "write the ledger's fixture anew; only for a format that has not been released")

const fixture = "testdata/ledger-1.jsonl"

// recordFixture runs a cutover that is put in doubt, accepted, rolled back and repaired.
func recordFixture(t *testing.T) {
	e := h.New(t, h.Shape{Database: "shop", NoMirror: true})
	e.Cut(h.Exchange, after(h.Swap.Label))
	e.Exec("ALTER TABLE items UPDATE note = '' WHERE id = 1 SETTINGS mutations_sync = 2")
	e.Stops(h.Exchange, fault.Unknown, "")
	e.Stops(h.Exchange, fault.None, "", "outcome-accepted")
	e.Must(h.Back, h.Repair)
	rows := e.Strings("SELECT formatRowNoNewline('JSONEachRow', *) FROM (SELECT * REPLACE 'operator@host' AS who FROM orchestrate_ledger ORDER BY at, sequence)")
	text := strings.ReplaceAll(strings.Join(rows, "\n"), e.String("SELECT concat(hostName(), ':', toString(tcpPort()))"), "node:9000")
	text = regexp.MustCompile(`(\\/[^ "]+)*\\/plan\.yaml`).ReplaceAllString(text, "plan.yaml")
	sandboxtest.Check(t, os.WriteFile(fixture, []byte(text+"\n"), 0o600))
}

func withLedger(t *testing.T) (*h.Estate, *cutover.Cutover) {
	t.Helper()
	e := h.New(t, h.Shape{})
	c := e.Open(cutover.Options{})
	t.Cleanup(c.Close)
	e.Exec(c.LedgerSQL())
	return e, c
}

func TestALedgerOfThisFormatIsCarriedOn(t *testing.T) {
	t.Parallel()
	if *record {
		recordFixture(t)
	}
	rows, err := os.ReadFile(fixture)
	sandboxtest.Check(t, err)
	e, c := withLedger(t)
	e.Exec("INSERT INTO orchestrate_ledger FORMAT JSONEachRow\n"+string(rows), "RENAME TABLE items_v2 TO items_post_rollback_backup")
	status, err := c.Status(t.Context())
	sandboxtest.Check(t, err)
	if status.State != state.RolledBack || status.RepairOwed || status.Run != nil || len(status.Proofs) != 2 {
		t.Fatalf("status: %+v", status)
	}
	if forward, back := status.Proofs[0], status.Proofs[1]; forward.Present != 5 || forward.Deleted != 2 || len(forward.Accepted) != 1 || !back.Proven {
		t.Errorf("proofs: %+v", status.Proofs)
	}
	history, err := c.History(t.Context())
	sandboxtest.Check(t, err)
	if !slices.ContainsFunc(history, func(one cutover.Happening) bool { return one.Gate == "outcome-accepted" && one.Who == "operator@host" }) {
		t.Errorf("the history lacks the confirmation: %+v", history)
	}
	e.Must(h.Finalize)
	e.Rests(state.Original)
}

func TestALedgerOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	e, c := withLedger(t)
	const entry = "INSERT INTO orchestrate_ledger (format, kind, body, target) VALUES (2, 'beat', '{}', "
	e.Exec(entry + "'another_table')")
	e.Is(state.Original)
	e.Exec(entry + "'items')")
	untouched(t, e, func() { e.Stops(h.Exchange, fault.Refused, "Upgrade orchestrate") })
	if _, err := c.Status(t.Context()); fault.Of(err) != fault.Refused {
		t.Errorf("status: %v", err)
	}
}
