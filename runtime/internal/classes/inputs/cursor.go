package inputs

import (
	"errors"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/input"
)

// unlimited is the share of a cursor that never ends.
const unlimited = -1

// A cursor reads a source one sample at a time, and one epoch after another.
type cursor struct {
	base   *input.Base
	source input.Source

	pass    input.Pass
	share   int  // the samples yet to be read from the source, skipped ones included
	started bool // whether pass is under way
	gave    bool // whether it has made any progress

	batch  input.Batch
	row    int // where the next sample of batch is, or empty rows before it
	unread int // samples of batch
}

func (c *cursor) reset(pass input.Pass, share int) {
	c.pass, c.share, c.started, c.unread = pass, share, false, 0
}

// fill makes sure of an unread sample, and counts those that the source drops
// meanwhile. It returns [io.EOF] once the cursor's share is used up.
func (c *cursor) fill(skipped *int) error {
	for c.unread == 0 {
		if c.share == 0 {
			return io.EOF
		}
		if err := c.read(skipped); err != nil {
			return err
		}
	}
	return nil
}

// read takes the source's next batch, or else moves on to the next epoch.
func (c *cursor) read(skipped *int) error {
	if !c.started {
		c.pass.Limit, c.started, c.gave = max(c.share, 0), true, false
		if err := c.source.Start(c.pass); err != nil {
			return err
		}
	}
	c.batch = input.Batch{Features: c.batch.Features}
	err := c.source.Read(&c.batch)
	ended := errors.Is(err, io.EOF)
	if err != nil && !ended {
		return err
	}
	c.row, c.unread = 0, c.batch.Samples
	if ended {
		c.pass.Epoch++
		c.started, c.unread = false, 0
	}
	*skipped += c.batch.Skipped
	progress := c.unread
	if c.share != unlimited {
		progress += c.batch.Skipped
		c.share = max(c.share-progress, 0)
	}
	if c.gave = c.gave || progress > 0; ended && !c.gave {
		return c.base.Errorf("", "the data has no samples")
	}
	return nil
}

// seek passes over the first n batches, or samples. Where all epochs are of one
// length, it reads only the first and the last of them.
func (c *cursor) seek(n int, samples bool) error {
	skipped, regular := 0, c.source.Size().Batches > 0
	for left := n; left > 0; {
		if err := c.read(&skipped); err != nil {
			return err
		}
		switch {
		case !c.started && regular:
			perEpoch := n - left
			c.pass.Epoch += left / perEpoch
			left, regular = left%perEpoch, false
		case samples:
			for ; c.unread > 0 && left > 0; left-- {
				c.take()
			}
		case c.unread > 0:
			c.unread = 0
			left--
		}
	}
	return nil
}

// take returns the row of the next sample.
func (c *cursor) take() int {
	if lengths := feature(c.batch.Features, input.Lengths); lengths != nil && c.batch.Samples < len(lengths.Data) {
		for lengths.Data[c.row] == 0 {
			c.row++
		}
	}
	c.row++
	c.unread--
	return c.row - 1
}

// copyTo moves the next sample to a row of b, which pads it if it is longer.
func (c *cursor) copyTo(b *input.Batch, row int) {
	from := c.take()
	for i := range b.Features {
		to := &b.Features[i]
		if f := feature(c.batch.Features, to.Name); f != nil {
			data := rowOf(to, row)
			clear(data[copy(data, rowOf(f, from)):])
		}
	}
}

// fits reports whether the rows of the cursor's batch have the shapes of layout's.
func (c *cursor) fits(layout []input.Feature) bool {
	return !slices.ContainsFunc(c.batch.Features, func(f input.Feature) bool {
		want := feature(layout, f.Name)
		return want != nil && !slices.Equal(f.Shape[1:], want.Shape[1:])
	})
}

// feature returns the one of that name, or nil.
func feature(features []input.Feature, name string) *input.Feature {
	if i := slices.IndexFunc(features, func(f input.Feature) bool { return f.Name == name }); i >= 0 {
		return &features[i]
	}
	return nil
}

func rowOf(f *input.Feature, row int) []float32 {
	size := rowSize(f)
	return f.Data[row*size:][:size]
}

func rowSize(f *input.Feature) int {
	size := 1
	for _, dim := range f.Shape[1:] {
		size *= dim
	}
	return size
}
