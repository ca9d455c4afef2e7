package scaffold

import (
	"context"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/mapping"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// differences has an entry for whatever the checks would object to in p, which explains only the columns.
func differences(ctx context.Context, conn *ch.Conn, p *plan.Plan, m *mapping.Mapping) ([]plan.Difference, error) {
	old, next := m.Old.Table, m.New.Table
	findings, err := parity.Judge(ctx, conn, p, old, next)
	if err != nil {
		return nil, err
	}
	var entries []plan.Difference
	pin := func(in, reason string) { entries = append(entries, parity.Pin(old, next, in, reason)) }
	const lacks = ". Define it alike, or say why queries can take that."
	for _, f := range append(findings, parity.Storage(p, old, next)...) {
		switch f.Code {
		case parity.DedupKey:
			reason := "TODO the new key is finer, so rows that replace each other now will stand side by side. Say why that is right."
			if m.Coarser {
				reason = "TODO the new key is coarser, so of the rows that share it only the newest is kept. Say why that is right."
			}
			pin(f.Subject, reason)
		case parity.TTL:
			pin(f.Subject, "TODO rows will expire or move at other times. Say why that is right.")
		case parity.StoragePolicy:
			pin(f.Subject, "TODO the rows will lie on other disks. Say why that is right.")
		case parity.Expression:
			was, _ := old.Column(f.Subject)
			is, _ := next.Column(f.Subject)
			reason := "TODO the two tables compute this column differently. Say why readers can take that."
			if clock.MatchString(was.Expression) && clock.MatchString(is.Expression) {
				reason = "Both are the server's time."
			}
			pin("expression "+f.Subject, reason)
		case parity.IndexMissing, parity.IndexTuning:
			pin("index "+f.Subject, "TODO "+f.Seen+lacks)
		case parity.ProjectionMissing:
			pin("projection "+f.Subject, "TODO "+f.Seen+lacks)
		}
	}
	if m.Splits && !sqltext.Same(old.PartitionKey, next.PartitionKey) {
		pin(plan.CheckSplitVersions,
			"TODO versions of one row can land in different partitions, where merges never replace them. Say why they cannot, or why readers can take that.")
	}
	return entries, nil
}
