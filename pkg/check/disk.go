package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// disk is a row of system.disks that can take new parts.
type disk struct {
	Node, Name string
	Free       uint64
}

// volume is the first of a storage policy. New parts land there, whatever moves them on later.
type volume struct {
	Node, Name string
	Disks      []string
}

func (in *inspection) freeDisk(ctx context.Context, v *verdict) error {
	c := in.Cluster
	volumes, err := ch.Gather[volume](ctx, c, fmt.Sprintf("SELECT %s AS node, argMin(volume_name, volume_priority), argMin(disks, volume_priority) FROM %s WHERE policy_name = %s GROUP BY node",
		ch.NodeID, c.All("system.storage_policies"), sqltext.String(in.next.StoragePolicy)))
	if err != nil {
		return err
	}
	disks, err := ch.Gather[disk](ctx, c, "SELECT "+ch.NodeID+", name, if(is_broken OR is_read_only, 0, unreserved_space) FROM "+c.All("system.disks"))
	in.judgeDisks(v, volumes, disks)
	return err
}

// judgeDisks asks each disk of the hot volume for an equal share, since parts go to them in turn.
func (in *inspection) judgeDisks(v *verdict, volumes []volume, disks []disk) {
	factor, fix := in.step.FreeDisk(), "set `free-disk: FACTOR` under the stage's `requires` in "+in.Plan.Path
	for _, c := range in.step.Requires {
		if c.Name == plan.CheckFreeDisk {
			fix = "lower the factor at " + c.At.String()
		}
	}
	for _, node := range in.Nodes {
		source := node.Tables[in.Old].DiskBytes
		remaining := source - min(source, node.Tables[in.New].DiskBytes)
		for _, hot := range volumes {
			for _, d := range disks {
				if hot.Node != node.ID || d.Node != node.ID || !slices.Contains(hot.Disks, d.Name) {
					continue
				}
				if share := remaining / uint64(len(hot.Disks)); float64(d.Free) < factor*float64(share) {
					v.fail("disk %q of volume %q%s has %s free and needs %g x %s. Free space, or %s",
						d.Name, hot.Name, in.on(node.ID), humanize.IBytes(d.Free), factor, humanize.IBytes(share), fix)
				}
			}
		}
	}
}
