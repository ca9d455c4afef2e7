package cutover

import (
	"context"
	"slices"
	"sync"

	"orchestrate/pkg/changes"
	"orchestrate/pkg/copier"
	"orchestrate/pkg/state"
)

// Estimate is the size and the duration of what is left to do.
type Estimate struct {
	Chunks int    `json:"chunks"`
	Rows   uint64 `json:"rows"`
	// Bytes is uncompressed, and DiskBytes what the copy adds on each replica.
	Bytes      uint64 `json:"bytes"`
	DiskBytes  uint64 `json:"disk_bytes"`
	Partitions int    `json:"partitions"`
	// The times are those of the slowest shard. VerifySeconds is one full comparison; the proof is another.
	CopySeconds   float64 `json:"copy_seconds"`
	PauseSeconds  float64 `json:"pause_seconds"`
	VerifySeconds float64 `json:"verify_seconds"`
}

func (c *Cutover) markOrBeginning() changes.Mark {
	if mark := c.shardProgress(0).mark; mark != nil {
		return *mark
	}
	return changes.Beginning
}

// chunksLeft are the ledger's, or else those that a run would plan now.
func (c *Cutover) chunksLeft(ctx context.Context, s shard) (chunks []copier.Chunk, err error) {
	p := c.shardProgress(s.n)
	if p.planned == nil {
		return copier.Plan(ctx, s.Pair, c.plan.Pace)
	}
	for _, i := range p.left(len(p.planned.Chunks)) {
		chunks = append(chunks, p.planned.Chunks[i])
	}
	return chunks, nil
}

func (c *Cutover) estimate(ctx context.Context, steps []step, rate float64) (*Estimate, error) {
	has := func(moves ...state.Move) bool {
		return slices.ContainsFunc(steps, func(s step) bool { return slices.Contains(moves, s.move) })
	}
	if !has(state.Copy, state.Verify, state.Exchange, state.RollbackB, state.RollbackC) {
		return nil, nil
	}
	var (
		mu sync.Mutex
		e  Estimate
	)
	err := c.eachShard(ctx, direction{}, func(ctx context.Context, s shard) (err error) {
		var chunks []copier.Chunk
		if has(state.Copy) {
			if chunks, err = c.chunksLeft(ctx, s); err != nil {
				return err
			}
		}
		one, err := copier.Forecast(ctx, s.Pair, c.plan.Pace, chunks, rate)
		mu.Lock()
		defer mu.Unlock()
		e = Estimate{
			e.Chunks + len(chunks), e.Rows + one.Rows, e.Bytes + one.Rows*s.RowBytes(), e.DiskBytes + one.DiskBytes, max(e.Partitions, one.Partitions),
			max(e.CopySeconds, one.Copy.Seconds()), max(e.PauseSeconds, one.Pause.Seconds()), max(e.VerifySeconds, one.Verify.Seconds()),
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &e, nil
}
