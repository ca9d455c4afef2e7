package compare

import (
	"bufio"
	"context"
	"encoding/gob"
	"io"
	"os"

	"orchestrate/pkg/ch"
)

const (
	// A batch is carried by one statement that sorts its rows in memory.
	batchBytes             = 256 << 20
	batchFloor, batchLimit = 100, 10_000
)

// RowBytes is the mean uncompressed size of a row of From.
func (p Pair) RowBytes() uint64 { return max(1, p.From.Table.RawBytes/max(1, p.From.Table.Rows)) }

// Batches runs the queries to their end, and then hands over their rows a batch
// at a time. All but the last batch wait in a temporary file, so that neither the
// tool's memory nor the life of a query grows with the work that follows.
func Batches[T any](ctx context.Context, p Pair, queries []string, each func([]T) error) error {
	size := int(min(max(batchBytes/p.RowBytes(), batchFloor), batchLimit))
	var (
		batch []T
		full  spool[[]T]
	)
	defer full.close()
	for _, query := range queries {
		err := ch.Each(ctx, p.Conn, query, func(row T) (err error) {
			if batch = append(batch, row); len(batch) == size {
				batch, err = batch[:0], full.write(batch)
			}
			return err
		}, ch.Set("max_block_size", batchLimit)) // the driver holds several blocks at once
		if err != nil {
			return err
		}
	}
	if err := full.read(each); err != nil || len(batch) == 0 {
		return err
	}
	return each(batch)
}

// spool is a queue in a file that has no name, and so cannot be left behind.
type spool[T any] struct {
	file    *os.File
	encoder *gob.Encoder
	count   int
}

func (s *spool[T]) write(item T) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "orchestrate-keys-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
		s.encoder = gob.NewEncoder(s.file)
	}
	s.count++
	return s.encoder.Encode(item)
}

func (s *spool[T]) read(each func(T) error) error {
	if s.file == nil {
		return nil
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := gob.NewDecoder(bufio.NewReader(s.file))
	for range s.count {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := each(item); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool[T]) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
