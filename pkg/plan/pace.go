package plan

import (
	"fmt"
	"slices"
	"time"
)

// Pace bounds the load on the server.
type Pace struct {
	// Workers is how many chunks run at once on each shard. Default: 2.
	Workers int `yaml:"workers,omitempty"`
	// ChunkRows is the most rows in a chunk. Default: 20,000,000.
	ChunkRows uint64 `yaml:"chunk_rows,omitempty"`
	// ChunkBytes is the most uncompressed bytes in a chunk. Default: 8 GiB.
	ChunkBytes Size `yaml:"chunk_bytes,omitempty"`
	// BlockBytes is how much an insert gathers before it writes parts. Default: 256 MiB.
	BlockBytes Size `yaml:"block_bytes,omitempty"`
	// Memory caps each statement. Default: 4 GiB.
	Memory Size `yaml:"memory,omitempty"`
	// Pause is each worker's rest between chunks. Default: none.
	Pause time.Duration `yaml:"pause,omitempty"`
	// Parts limits the active parts in the fullest partition. Default: wait 300, abort 2000.
	Parts Limit `yaml:"parts,omitempty"`
	// Merges limits the merges running on the table being filled. Default: wait 32.
	Merges Limit `yaml:"merges,omitempty"`
	// Lag limits replication delay, in seconds. Default: wait 60, abort 1800.
	Lag Limit `yaml:"lag,omitempty"`
	// Disk limits how full the disks are, in percent. Default: wait 95, abort 98.
	Disk Limit `yaml:"disk,omitempty"`
	// Signals are the plan's own limits.
	Signals []Signal `yaml:"signals,omitempty"`
}

// Limit has two thresholds. Zero turns one off.
type Limit struct {
	// Wait pauses the work while the value is above it.
	Wait float64 `yaml:"wait,omitempty"`
	// Abort stops the run when the value is above it.
	Abort float64 `yaml:"abort,omitempty"`
}

// Signal is a query that returns one number, with its limits.
type Signal struct {
	// Name is shown as the reason for a pause.
	Name string `yaml:"name"`
	// SQL returns the number.
	SQL   Template `yaml:"sql"`
	Limit `yaml:",inline"`
}

// Bounds on pace, outside which a value is a slip, such as a size without its unit.
const (
	maxWorkers = 256
	minMemory  = 1 << 20
)

// Bounds reports each value that a flag can set too, and that is out of bounds.
func (p Pace) Bounds(slip func(key, cause, fix string)) {
	if p.Workers < 1 || p.Workers > maxWorkers {
		slip("workers", fmt.Sprintf("must be from 1 to %d", maxWorkers), "start with 2")
	}
	for key, value := range map[string]uint64{
		"chunk_rows": p.ChunkRows, "chunk_bytes": uint64(p.ChunkBytes), "block_bytes": uint64(p.BlockBytes),
	} {
		if value == 0 {
			slip(key, "must be above 0", "leave it out for the default")
		}
	}
	if p.Memory < minMemory {
		slip("memory", "must be at least "+Size(minMemory).String(), "give a unit, as in 4 GiB")
	}
	if p.Pause < 0 {
		slip("pause", "cannot be negative", "leave it out for no pause")
	}
}

func (l *loader) pace(p Pace, n node) {
	p.Bounds(func(key, cause, fix string) { l.add(n.get(key).at, fix, "%s %s", key, cause) })
	if max(p.Disk.Wait, p.Disk.Abort) > 100 {
		l.add(n.get("disk").at, "give how full a disk may be, from 0 to 100", "disk is a percentage")
	}
	for key, limit := range map[string]Limit{"parts": p.Parts, "merges": p.Merges, "lag": p.Lag, "disk": p.Disk} {
		l.limit(n.get(key).at, key, limit)
	}
	for i, signal := range p.Signals {
		at := n.get("signals").children[i].at
		l.limit(at, signal.Name, signal.Limit)
		if signal.Limit == (Limit{}) {
			l.add(at, "give wait, abort or both", "signal %q has no limit", signal.Name)
		}
		if slices.ContainsFunc(p.Signals[:i], func(s Signal) bool { return s.Name == signal.Name }) {
			l.add(at, "rename one", "two signals are named %q", signal.Name)
		}
	}
}

func (l *loader) limit(at Position, name string, limit Limit) {
	if limit.Abort != 0 && limit.Wait > limit.Abort {
		l.add(at, "set abort above wait, or to 0 for never", "%q would abort at %v before it waits at %v", name, limit.Abort, limit.Wait)
	}
}
