package feed

import (
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/cluster"
)

// A Cut is one of the parts into which several ranks cut each batch. The zero one is the whole.
type Cut struct{ Rank, Ranks int }

// Of returns the share of a batch of total rows, and the number of its rows.
func (c Cut) Of(total int) (share input.Share, rows int) {
	if c.Ranks <= 1 {
		return input.Share{}, total
	}
	first, rows := cluster.Rows(total, c.Rank, c.Ranks)
	if rows == 0 {
		return input.Share{Total: total, StandIn: true}, 1
	}
	return input.Share{First: first, Total: total}, rows
}

// A Cutter is a source that can leave the rows of other ranks unread.
type Cutter interface {
	// ReadCut is Read for the rows of a cut. It sets b.Share, and counts all rows in b.Samples.
	ReadCut(b *input.Batch, c Cut) error
}

// Keep makes the passes that start from now on give only a cut of each batch.
func (f *Feed) Keep(c Cut) { f.cut = c }

// read fills b with c's part of the source's next batch.
func (c Cut) read(source input.Source, b *input.Batch) error {
	if cutter, ok := source.(Cutter); ok {
		return cutter.ReadCut(b, c)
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
