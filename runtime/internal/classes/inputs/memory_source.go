package inputs

import (
	"cmp"
	"fmt"
	"io"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/shuffle"
)

// A filler writes the inputs of a sample, and returns its label. Several threads call it at once.
type filler func(pass input.Pass, sample int, inputs []float32) (label float32)

// samples can be had by their numbers.
type samples struct {
	count       int
	fingerprint string
	fill        filler
	labels      func(sample int) []float32 // if set, replaces the one label that fill returns
	key         func(sample int) uint64    // see [input.SampleKeyer]
}

// memorySource serves samples whose order is held in memory. It batches their
// numbers, and only then decodes them, straight into the batch.
type memorySource struct {
	samples
	layout []input.Feature
	size   input.Size

	pass    input.Pass
	order   []int
	unread  []int // the rest of the pass
	batcher *batcher.Batcher[int]
	threads *batcher.Threads

	// What the threads are decoding.
	rows []int
	into *input.Batch
}

// labelledLayouts returns the one layout of a [memorySource].
func labelledLayouts(batchSize int, sample []int) [][]input.Feature {
	return [][]input.Feature{{
		{Name: input.Inputs, Shape: append([]int{batchSize}, sample...)},
		{Name: input.Labels, Shape: []int{batchSize}},
	}}
}

func newMemorySource(layout []input.Feature, all samples, flushEveryN, threads int) *memorySource {
	batchSize, count := layout[0].Shape[0], all.count
	s := &memorySource{
		samples: all,
		layout:  layout,
		size:    input.Size{Samples: count, Batches: batcher.NumBatches(count, batchSize, flushEveryN), Fingerprint: all.fingerprint},
		order:   make([]int, count),
		batcher: batcher.New[int]([]batcher.Bucket{{BatchLimit: batchSize}}, flushEveryN),
	}
	s.threads = batcher.NewThreads(threads, s.decode)
	return s
}

func spellCRC(crc uint32) string { return fmt.Sprintf("crc32:%08x", crc) }

func (s *memorySource) Size() input.Size { return s.size }

func (s *memorySource) Start(pass input.Pass) error {
	s.pass = pass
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

// Next implements [batcher.Records]. All samples fall in the one bucket.
func (s *memorySource) Next() (record, key int, err error) {
	if len(s.unread) == 0 {
		return 0, 0, io.EOF
	}
	record, s.unread = s.unread[0], s.unread[1:]
	return record, 0, nil
}

func (s *memorySource) Read(b *input.Batch) error { return s.ReadShard(b, feed.Shard{}) }

// ReadShard implements [feed.ShardReader].
func (s *memorySource) ReadShard(b *input.Batch, cut feed.Shard) error {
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

func (s *memorySource) decode(row int) {
	inputs, labels := s.into.Features[0].Data, s.into.Features[1].Data
	width := len(inputs) / len(s.rows)
	label := s.fill(s.pass, s.rows[row], inputs[row*width:][:width])
	if s.labels == nil {
		labels[row] = label
		return
	}
	own := s.labels(s.rows[row])
	copy(labels[row*len(own):], own)
}

// SampleKeys implements [input.SampleKeyer].
func (s *memorySource) SampleKeys(pass input.Pass, visit func(uint64)) error {
	for sample := range min(cmp.Or(pass.Limit, s.count), s.count) {
		visit(s.key(sample))
	}
	return nil
}

func (s *memorySource) Close() error {
	s.threads.Close()
	return nil
}
