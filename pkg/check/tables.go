package check

import (
	"context"
	"slices"
	"strings"

	"orchestrate/pkg/catalog"
	"orchestrate/pkg/parity"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

func (in *inspection) engine(_ context.Context, v *verdict) error {
	_, err := in.mapping()
	if !unmappable(err) {
		return err
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		v.fail("%s", line)
	}
	return nil
}

func (in *inspection) schemaParity(ctx context.Context, v *verdict) error {
	found, err := parity.Judge(ctx, in.Cluster.First(), in.Plan, in.old, in.next)
	for _, node := range in.Nodes {
		for _, t := range []*catalog.Table{in.old, in.next} {
			for _, f := range parity.Drift(in.Cluster.First().Node, t, node.Tables[t.Name]) {
				f.Nodes = []string{node.ID}
				found = append(found, f)
			}
		}
	}
	for _, f := range found {
		// On the way back the old table loses nothing by having more than the new one.
		spare := in.back() && slices.Contains([]parity.Code{parity.IndexMissing, parity.ProjectionMissing}, f.Code)
		if !f.Harmless && !spare {
			v.fail("%s", f)
		}
	}
	return err
}

func (in *inspection) storageParity(_ context.Context, v *verdict) error {
	for _, node := range in.Nodes {
		for _, f := range parity.Storage(in.Plan, node.Tables[in.Old], node.Tables[in.New]) {
			v.fail("%s", f)
		}
	}
	return nil
}

func (in *inspection) splitVersions(_ context.Context, v *verdict) error {
	m, err := in.mapped()
	if err != nil {
		return err
	}
	// An application that lives with this partition key already loses nothing by keeping it.
	if m.Splits && !sqltext.Same(in.old.PartitionKey, in.next.PartitionKey) && !parity.Allows(in.Plan, plan.CheckSplitVersions) {
		v.fail("%s is partitioned by %s, which its sorting key does not decide, so versions of one row can lie in partitions that never merge. "+
			"Partition by what the key decides, or add `in: %s` with a reason under `differences` in %s", in.New, in.next.PartitionKey, plan.CheckSplitVersions, in.Plan.Path)
	}
	return nil
}
