package feed

import (
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/cluster"
)

// A Shard is one rank's part of each batch. The zero value is the whole batch.
type Shard struct{ Rank, Ranks int }

// Of returns the share of a batch of total rows, and the number of its rows.
func (c Shard) Of(total int) (share input.Share, rows int) {
	if c.Ranks <= 1 {
		return input.Share{}, total
	}
	first, rows := cluster.Rows(total, c.Rank, c.Ranks)
	if rows == 0 {
		return input.Share{Total: total, StandIn: true}, 1
	}
	return input.Share{First: first, Total: total}, rows
}

// A ShardReader is a source that can leave the rows of other ranks unread.
type ShardReader interface {
	// ReadShard is Read for the rows of a shard. It sets b.Share, and counts all rows in b.Samples.
	ReadShard(b *input.Batch, c Shard) error
}

// Keep makes the passes that start from now on give only a shard of each batch.
func (f *Feed) Keep(c Shard) { f.shard = c }

// read fills b with c's part of the source's next batch.
func (c Shard) read(source input.Source, b *input.Batch) error {
	if reader, ok := source.(ShardReader); ok {
		return reader.ReadShard(b, c)
	}
	if err := source.Read(b); err != nil || c.Ranks <= 1 {
		return err
	}
	share, rows := c.Of(b.Features[0].Shape[0])
	b.Share = share
	for i := range b.Features {
		f := &b.Features[i]
		width := len(f.Data) / share.Total
		f.Data = f.Data[:copy(f.Data, f.Data[share.First*width:][:rows*width])]
		f.Shape[0] = rows
	}
	return nil
}
