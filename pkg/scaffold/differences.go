package scaffold

import (
	"cmp"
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
	pin := func(in, was, is, reason string) {
		entries = append(entries, plan.Difference{In: in, Old: cmp.Or(was, absent), New: cmp.Or(is, absent), Reason: reason})
	}
	lacks := func(kind string, f parity.Finding) {
		entries = append(entries, plan.Difference{In: kind + " " + f.Subject, Reason: "TODO " + f.Seen + ". Define it alike, or say why queries can take that."})
	}
	for _, f := range append(findings, parity.Storage(p, old, next)...) {
		switch f.Code {
		case parity.DedupKey:
			reason := "TODO the new key is finer, so rows that replace each other now will stand side by side. Say why that is right."
			if m.Coarser {
				reason = "TODO the new key is coarser, so of the rows that share it only the newest is kept. Say why that is right."
			}
			pin(f.Subject, old.SortingKey, next.SortingKey, reason)
		case parity.TTL:
			pin(f.Subject, old.TTL(), next.TTL(), "TODO rows will expire or move at other times. Say why that is right.")
		case parity.StoragePolicy:
			pin(f.Subject, old.StoragePolicy, next.StoragePolicy, "TODO the rows will lie on other disks. Say why that is right.")
		case parity.Expression:
			was, _ := old.Column(f.Subject)
			is, _ := next.Column(f.Subject)
			reason := "TODO the two tables compute this column differently. Say why readers can take that."
			if clock.MatchString(was.Expression) && clock.MatchString(is.Expression) {
				reason = "Both are the server's time."
			}
			pin("expression "+f.Subject, was.Expression, is.Expression, reason)
		case parity.IndexMissing, parity.IndexTuning:
			lacks("index", f)
		case parity.ProjectionMissing:
			lacks("projection", f)
		}
	}
	if m.Splits && !sqltext.Same(old.PartitionKey, next.PartitionKey) {
		pin(plan.CheckSplitVersions, old.PartitionKey, next.PartitionKey,
			"TODO versions of one row can land in different partitions, where merges never replace them. Say why they cannot, or why readers can take that.")
	}
	return entries, nil
}
