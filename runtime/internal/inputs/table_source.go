package inputs

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/batcher"
	"github.com/lingo/lingo/runtime/internal/shuffle"
	"github.com/lingo/lingo/runtime/internal/table"
)

// tableSource batches some of the rows of a table.
type tableSource struct {
	layout   []input.Feature
	features *table.Rows
	labels   []float64
	rows     []int
	size     input.Size

	unread []int // the rest of the pass
}

func newTableSource(layout []input.Feature, features *table.Rows, labels []float64, rows []int) *tableSource {
	// The fingerprint covers what the model sees, so that saving a file another way changes nothing.
	crc, sample := crc32.NewIEEE(), make([]float32, 1+rowSize(&layout[0]))
	for _, row := range rows {
		sample[0] = float32(labels[row])
		features.Fill(sample[1:], row)
		_ = binary.Write(crc, binary.LittleEndian, sample) // a hash never fails
	}
	size := input.Size{Samples: len(rows), Batches: batcher.NumBatches(len(rows), layout[0].Shape[0], 0), Fingerprint: spellCRC(crc.Sum32())}
	return &tableSource{layout: layout, features: features, labels: labels, rows: rows, size: size}
}

func (s *tableSource) Size() input.Size { return s.size }
func (s *tableSource) Close() error     { return nil }

func (s *tableSource) Start(pass input.Pass) error {
	s.unread = append(s.unread[:0], s.rows...)
	if pass.Training {
		shuffle.Slice(s.unread, pass.Seed, pass.Epoch)
	}
	if pass.Limit > 0 {
		s.unread = s.unread[:min(pass.Limit, len(s.unread))]
	}
	return nil
}

func (s *tableSource) Read(b *input.Batch) error {
	n := min(s.layout[0].Shape[0], len(s.unread))
	if n == 0 {
		return io.EOF
	}
	b.Resize(s.layout, n)
	for i, row := range s.unread[:n] {
		s.features.Fill(rowOf(&b.Features[0], i), row)
		b.Features[1].Data[i] = float32(s.labels[row])
	}
	s.unread = s.unread[n:]
	return nil
}
