package inputs

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/shuffle"
)

// checkPack checks the param pack against the bounds of the buckets.
func checkPack(n *registry.Node, pack bool, bounds []int) error {
	if pack && len(bounds) > 1 {
		return n.Errorf("bucket_upper_bound", "got %s, but pack fills rows of one length; give only that", list(bounds))
	}
	return nil
}

// packSuits refuses the param pack for a task that does not predict next tokens.
func packSuits(n *registry.Node, pack bool, limits input.Limits) error {
	if pack && !limits.NextTokens {
		return n.Errorf("pack", "cannot be used, since only a LanguageModel, or a task that holds one, takes several examples in a row; remove it")
	}
	return nil
}

// packed adds to the features of a text those that tell its examples apart. They come last.
func packed(layout []input.Feature) []input.Feature {
	rows, time := layout[inputsAt].Shape[0], layout[inputsAt].Shape[1]
	return append(layout,
		input.Feature{Name: input.PositionsOf(input.Inputs), Shape: []int{rows, time}},
		input.Feature{Name: input.SpansOf(input.Inputs), Shape: []int{rows, time, 2}})
}

// emptyRows gives b so many packed rows, without examples.
func emptyRows(b *input.Batch, layout []input.Feature, rows int) {
	b.Resize(layout, rows)
	for _, f := range b.Features {
		clear(f.Data)
	}
}

// addExample makes room for so many tokens at the end of a packed row, and returns where they begin.
func addExample(b *input.Batch, row, length int) (first int) {
	first = int(b.Features[lengthsAt].Data[row])
	b.Features[lengthsAt].Data[row] = float32(first + length)
	positions, spans := rowOf(&b.Features[len(b.Features)-2], row), rowOf(&b.Features[len(b.Features)-1], row)
	for i := first; i < first+length; i++ {
		positions[i], spans[2*i], spans[2*i+1] = float32(i-first), float32(first), float32(first+length)
	}
	return first
}

func (s *lineSource) readPacked(b *input.Batch) error {
	rows, skipped, err := s.packer.Next()
	if b.Skipped += skipped; err != nil {
		return err
	}
	emptyRows(b, s.layouts[0], len(rows))
	b.Samples = 0
	for row, examples := range rows {
		inputs, labels := rowOf(&b.Features[inputsAt], row), rowOf(&b.Features[labelsAt], row)
		for _, e := range examples {
			first := addExample(b, row, e.length)
			for i := range e.length {
				inputs[first+i], labels[first+i] = float32(e.ids[i]), float32(e.ids[i+1])
			}
		}
		b.Samples, s.free = b.Samples+len(examples), append(s.free, examples...)
	}
	return nil
}

func (r *Records) checkPack() error {
	switch {
	case !r.Pack:
		return nil
	case len(r.Features) > 1:
		return r.Errorf("pack", "cannot be used with other features than %q, since a row would have one of each for every example; remove either", input.Inputs)
	case len(r.texts()) == 0:
		return r.Errorf("pack", "has no effect, since no feature is text; remove it")
	case r.fixedLength() == 0:
		return r.Errorf("pack", "needs the length of a row; set the text's max_length, or one bucket_upper_bound")
	case r.texts()[0].MaskToken || r.texts()[0].TokenTypes:
		return r.Errorf("pack", "cannot be used with mask_token or token_types; remove either")
	}
	return checkPack(&r.Node, r.Pack, r.BucketUpperBound)
}

// A packedSource serves a recordSource's samples in packed rows. It packs them once, in their stored order, and
// training shuffles the rows. So every epoch has as many batches, which a schedule may need to know.
type packedSource struct {
	*recordSource
	packer  *batcher.Packer[int] // of samples, by their number
	members []int32              // the samples, row after row
	starts  []int32              // of each row among those, and then the end

	rowOrder func(i int) int // nil if the pass packs as it reads
	nextRow  int
	batch    [][]int
}

func newPackedSource(stored *recordSource) (*packedSource, error) {
	bucket := stored.buckets[0]
	s := &packedSource{recordSource: stored, packer: batcher.NewPacker[int](bucket, stored.config.FlushEveryN), starts: []int32{0}}
	if stored.samples > math.MaxInt32 {
		return nil, s.config.Errorf("pack", "takes at most %d rows of data, but there are %d", math.MaxInt32, stored.samples)
	}
	_ = s.Start(input.Pass{}) // it cannot fail
	for {
		rows, _, err := s.packer.Next()
		if errors.Is(err, io.EOF) {
			s.size.Batches = batcher.NumBatches(len(s.starts)-1, bucket.BatchLimit, 0)
			return s, nil
		} else if err != nil {
			return nil, err
		}
		for _, row := range rows {
			for _, sample := range row {
				s.members = append(s.members, int32(sample))
			}
			s.starts = append(s.starts, int32(len(s.members)))
		}
	}
}

func (s *packedSource) Start(pass input.Pass) error {
	if s.rowOrder, s.nextRow = nil, 0; pass.Training && pass.Limit == 0 {
		s.rowOrder = shuffle.Permutation(len(s.starts)-1, pass.Seed, pass.Epoch)
	}
	s.packer.Start(sampleNumbers{s.recordSource})
	return s.recordSource.Start(pass)
}

// sampleNumbers gives the number of each sample of a pass, in the place of its entry.
type sampleNumbers struct{ *recordSource }

// Next implements [batcher.Records].
func (n sampleNumbers) Next() (sample, length int, err error) {
	if _, length, err = n.recordSource.Next(); err != nil {
		return 0, 0, err
	}
	return n.order(n.next - 1), length, nil
}

// nextRows returns the samples in each row of the next batch.
func (s *packedSource) nextRows() (rows [][]int, skipped int, err error) {
	if s.rowOrder == nil {
		return s.packer.Next()
	}
	if s.nextRow == 0 {
		skipped = s.skipped
	}
	count := min(s.buckets[0].BatchLimit, len(s.starts)-1-s.nextRow)
	if count == 0 {
		return nil, 0, io.EOF
	}
	s.batch = append(s.batch[:0], make([][]int, count)...)
	for i := range s.batch {
		row := s.rowOrder(s.nextRow + i)
		for _, sample := range s.members[s.starts[row]:s.starts[row+1]] {
			s.batch[i] = append(s.batch[i], int(sample))
		}
	}
	s.nextRow += count
	return s.batch, skipped, nil
}

func (s *packedSource) Read(b *input.Batch) error { return s.ReadShard(b, feed.Shard{}) }

// ReadShard implements [feed.ShardReader].
func (s *packedSource) ReadShard(b *input.Batch, shard feed.Shard) error {
	rows, skipped, err := s.nextRows()
	if b.Skipped += skipped; err != nil {
		return err
	}
	share, count := shard.Of(len(rows))
	emptyRows(b, s.config.Layouts(s.limits)[0], count)
	b.Share, b.Samples = share, 0
	for _, samples := range rows {
		b.Samples += len(samples)
	}
	for row, samples := range rows[share.First:][:count] {
		for _, sample := range samples {
			e, err := s.entryOf(sample)
			if err = cmp.Or(err, s.readSample(e)); err != nil {
				return err
			}
			appendExample(b, row, e.length, s.buffer)
		}
	}
	return nil
}

// appendExample copies a stored text, with its next tokens and any weights, to the end of a packed row.
func appendExample(b *input.Batch, row, length int, data []byte) {
	first := addExample(b, row, length)
	for i := 0; len(data) > 0; i++ {
		count, values := int(binary.LittleEndian.Uint32(data)), data[4:]
		if data = values[4*count:]; i == lengthsAt {
			continue
		}
		into := rowOf(&b.Features[i], row)[first:]
		for j := range count {
			into[j] = math.Float32frombits(binary.LittleEndian.Uint32(values[4*j:]))
		}
	}
}
