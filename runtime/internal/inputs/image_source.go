package inputs

import (
	"fmt"
	"hash/crc32"
	"io"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/batcher"
	"github.com/lingo/lingo/runtime/internal/feed"
	"github.com/lingo/lingo/runtime/internal/idx"
	"github.com/lingo/lingo/runtime/internal/shuffle"
)

// imageSource batches the numbers of images, and only then decodes the images,
// straight into the batch.
type imageSource struct {
	images, labels *idx.Records
	layout         []input.Feature
	size           input.Size
	intensity      [256]float32 // by pixel value

	order   []int
	unread  []int // the rest of the pass
	batcher *batcher.Batcher[int]
	threads *batcher.Threads

	// What the threads are decoding.
	rows []int
	into *input.Batch
}

func newImageSource(m *IdxImages, images, labels *idx.Records) *imageSource {
	count := images.Len()
	s := &imageSource{
		images:  images,
		labels:  labels,
		layout:  m.Layouts(input.Limits{})[0],
		size:    input.Size{Samples: count, Batches: batcher.NumBatches(count, m.BatchSize, m.FlushEveryN), Fingerprint: fingerprint(images, labels)},
		order:   make([]int, count),
		batcher: batcher.New[int]([]batcher.Bucket{{BatchLimit: m.BatchSize}}, m.FlushEveryN),
	}
	for value := range s.intensity {
		s.intensity[value] = float32(value) / 255
	}
	s.threads = batcher.NewThreads(m.NumBatcherThreads, s.decode)
	return s
}

// fingerprint covers the records alone, so that compressing a file changes nothing.
func fingerprint(files ...*idx.Records) string {
	var crc uint32
	for _, records := range files {
		for i := range records.Len() {
			crc = crc32.Update(crc, crc32.IEEETable, records.At(i))
		}
	}
	return spellCRC(crc)
}

func spellCRC(crc uint32) string { return fmt.Sprintf("crc32:%08x", crc) }

func (s *imageSource) Size() input.Size { return s.size }

func (s *imageSource) Start(pass input.Pass) error {
	for i := range s.order {
		s.order[i] = i
	}
	if pass.Training {
		shuffle.Slice(s.order, pass.Seed, pass.Epoch)
	}
	s.unread = s.order
	if pass.Limit > 0 {
		s.unread = s.order[:min(pass.Limit, len(s.order))]
	}
	s.batcher.Start(s)
	return nil
}

// Next implements [batcher.Records]. All images fall in the one bucket.
func (s *imageSource) Next() (record, key int, err error) {
	if len(s.unread) == 0 {
		return 0, 0, io.EOF
	}
	record, s.unread = s.unread[0], s.unread[1:]
	return record, 0, nil
}

func (s *imageSource) Read(b *input.Batch) error { return s.ReadCut(b, feed.Cut{}) }

// ReadCut implements [feed.Cutter].
func (s *imageSource) ReadCut(b *input.Batch, cut feed.Cut) error {
	batch, err := s.batcher.Next()
	if err != nil {
		return err
	}
	share, rows := cut.Of(len(batch.Records))
	b.Resize(s.layout, rows)
	b.Share, b.Samples = share, len(batch.Records)
	s.rows, s.into = batch.Records[share.First:][:rows], b
	s.threads.Decode(len(s.rows))
	return nil
}

func (s *imageSource) decode(row int) {
	inputs, labels := s.into.Features[0].Data, s.into.Features[1].Data
	image := s.images.At(s.rows[row])
	pixels := inputs[row*len(image):][:len(image)]
	for i, value := range image {
		pixels[i] = s.intensity[value]
	}
	labels[row] = float32(s.labels.At(s.rows[row])[0])
}

func (s *imageSource) Close() error {
	s.threads.Close()
	return nil
}
