package inputs

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// noted gives a source its notes.
type noted []error

// Notes implements [input.Noter].
func (n noted) Notes() []error { return n }

// tableSource serves some of the rows of a table.
type tableSource struct {
	*memorySource
	noted
	centered func(sample int) float32
}

func newTableSource(layout []input.Feature, features *table.Rows, labels []float64, mean float64, rows []int, notes noted) input.Source {
	fill := func(_ input.Pass, sample int, inputs []float32) float32 {
		features.Fill(inputs, rows[sample])
		return float32(labels[rows[sample]])
	}
	// The fingerprint covers what the model sees, so that saving a file another way changes nothing.
	crc, values := crc32.NewIEEE(), make([]float32, 1+rowSize(&layout[0]))
	for sample := range rows {
		values[0] = fill(input.Pass{}, sample, values[1:])
		_ = binary.Write(crc, binary.LittleEndian, values) // a hash never fails
	}
	centered := func(sample int) float32 { return float32(labels[rows[sample]] - mean) }
	const neverFlush, threads = 0, 1
	key := features.Keys()
	all := samples{count: len(rows), fingerprint: spellCRC(crc.Sum32()), fill: fill, key: func(sample int) uint64 { return key(rows[sample]) }}
	return tableSource{newMemorySource(layout, all, neverFlush, threads), notes, centered}
}

func (s tableSource) Read(b *input.Batch) error { return s.ReadShard(b, feed.Shard{}) }

// ReadShard implements [feed.ShardReader].
func (s tableSource) ReadShard(b *input.Batch, shard feed.Shard) error {
	err := s.memorySource.ReadShard(b, shard)
	if f := feature(b.Features, input.CenteredLabels); f != nil && err == nil {
		for row, sample := range s.rows {
			f.Data[row] = s.centered(sample)
		}
	}
	return err
}

// unlabelledTable serves the rows of a table of any size, in their order.
type unlabelledTable struct {
	noted
	layout  []input.Feature
	stream  *table.Stream
	encoder *table.Encoder

	next     func() (*table.Rows, error, bool)
	stop     func()
	features *table.Rows
	row      int
}

func (*unlabelledTable) Size() input.Size { return input.Size{} }

func (s *unlabelledTable) Start(input.Pass) error {
	s.stop()
	s.features, s.row = &table.Rows{}, 0
	s.next, s.stop = iter.Pull2(func(yield func(*table.Rows, error) bool) {
		err := s.stream.Each(s.layout[0].Shape[0], func(part *table.Table) error {
			features, err := s.encoder.Encode(part)
			if err == nil && !yield(features, nil) {
				return io.EOF
			}
			return err
		})
		if err != nil && !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	})
	return nil
}

func (s *unlabelledTable) Read(b *input.Batch) error {
	if s.row == s.features.Len() {
		features, err, more := s.next()
		if !more {
			return io.EOF
		} else if err != nil {
			return err
		}
		s.features, s.row = features, 0
	}
	b.Resize(s.layout, min(s.layout[0].Shape[0], s.features.Len()-s.row))
	for _, f := range b.Features[1:] {
		clear(f.Data)
	}
	for row := range b.Samples {
		s.features.Fill(rowOf(&b.Features[0], row), s.row+row)
	}
	s.row += b.Samples
	return nil
}

func (s *unlabelledTable) Close() error {
	s.stop()
	return nil
}
