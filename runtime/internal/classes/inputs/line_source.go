package inputs

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/data/shuffle"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// chunkLines is how many lines the threads share out at a time.
const chunkLines = 512

// lineSource streams lines through these stages:
//
//	files → shuffle buffer, in training → chunk → threads, which parse → batcher
//
// A line has its place in the chunk before any thread sees it, so timing cannot
// change the order.
type lineSource struct {
	census
	config  *TextLines
	names   []string
	layouts [][]input.Feature
	size    input.Size
	order   labelOrder

	reader  lineReader
	buffer  shuffleBuffer
	parser  *lineParser
	threads *batcher.Threads
	batcher *batcher.Batcher[*example]
	packer  *batcher.Packer[*example] // which takes its place if lines are packed

	training bool
	wanted   int // how many more lines the pass may take
	chunk    []*example
	given    int        // how many of chunk the batcher has had
	free     []*example // for reuse
}

func newLineSource(t *TextLines, limits input.Limits, names []string, encoder *text.Vocabulary) *lineSource {
	buckets := make([]batcher.Bucket, len(t.BucketUpperBound))
	for i, bound := range t.BucketUpperBound {
		buckets[i] = batcher.Bucket{UpperBound: bound, BatchLimit: t.BucketBatchLimit[i]}
	}
	s := &lineSource{
		census:  census{node: &t.Node, noun: "line", bounds: t.BucketUpperBound},
		config:  t,
		names:   names,
		order:   labelOrder{window: t.FileBufferSize},
		reader:  lineReader{encoding: t.Encoding, wanted: func(line []byte) bool { return t.holds(line, limits) }},
		layouts: t.Layouts(limits),
		parser:  newLineParser(encoder, limits.NumClasses, t.Classes),
		batcher: batcher.New[*example](buckets, t.FlushEveryN),
		packer:  batcher.NewPacker[*example](buckets[0], t.FlushEveryN),
	}
	s.buffer = shuffleBuffer{size: t.FileBufferSize, read: s.reader.read}
	s.threads = batcher.NewThreads(t.NumBatcherThreads, func(i int) { s.chunk[i].err = s.parser.parse(s.chunk[i]) })
	return s
}

func (s *lineSource) Size() input.Size { return s.size }

func (s *lineSource) Start(pass input.Pass) error {
	names := s.names
	if pass.Training {
		names = slices.Clone(names)
		shuffle.Slice(names, pass.Seed, pass.Epoch)
		s.buffer.start(pass)
	}
	s.reader.start(names)
	s.training, s.wanted = pass.Training, math.MaxInt
	if pass.Limit > 0 {
		s.wanted = pass.Limit
	}
	s.chunk, s.given = s.chunk[:0], 0
	s.batcher.Start(s)
	s.packer.Start(s)
	return nil
}

// Next implements [batcher.Records].
func (s *lineSource) Next() (e *example, length int, err error) {
	if s.given == len(s.chunk) {
		if err := s.nextChunk(); err != nil {
			return nil, 0, err
		}
	}
	e = s.chunk[s.given]
	s.given++
	if e.err != nil {
		return nil, 0, s.config.Errorf("file_pattern", "%v", e.wrap(e.err))
	}
	if e.length > s.config.lastBound() {
		s.free = append(s.free, e) // the batcher will drop it
	}
	return e, e.length, nil
}

func (s *lineSource) nextChunk() error {
	s.chunk, s.given = s.chunk[:0], 0
	for ; len(s.chunk) < chunkLines && s.wanted > 0; s.wanted-- {
		if len(s.free) == 0 {
			s.free = append(s.free, new(example))
		}
		e := s.free[len(s.free)-1]
		err := s.nextLine(&e.line)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return s.config.Errorf("file_pattern", "%v", err)
		}
		s.chunk, s.free = append(s.chunk, e), s.free[:len(s.free)-1]
	}
	if len(s.chunk) == 0 {
		return io.EOF
	}
	s.threads.Decode(len(s.chunk))
	return nil
}

func (s *lineSource) nextLine(l *line) error {
	if s.training {
		return s.buffer.next(l)
	}
	return s.reader.read(l)
}

func (s *lineSource) Read(b *input.Batch) error {
	if s.config.Pack {
		return s.readPacked(b)
	}
	batch, err := s.batcher.Next()
	b.Skipped += batch.Skipped
	if err != nil {
		return err
	}
	b.Resize(s.layouts[batch.Bucket], len(batch.Records))
	for row, e := range batch.Records {
		if s.parser.numClasses > 0 {
			setClass(b, row, e.ids, e.class)
		} else {
			setNextTokens(b, row, e.ids)
		}
	}
	s.free = append(s.free, batch.Records...)
	return nil
}

// SampleKeys implements [input.SampleKeyer].
func (s *lineSource) SampleKeys(pass input.Pass, visit func(uint64)) error {
	err := s.Start(input.Pass{Limit: pass.Limit})
	for err == nil {
		var e *example
		if e, _, err = s.Next(); err != nil || e.length > s.config.lastBound() {
			continue
		}
		content := e.text
		if s.parser.numClasses > 0 {
			_, content, _ = bytes.Cut(content, []byte{'\t'})
		}
		visit(seen.Key(bytes.TrimSpace(content)))
		s.free = append(s.free, e)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *lineSource) Close() error {
	s.threads.Close()
	s.reader.close()
	return nil
}

// Skips implements [feed.Skipper]. It also tells of an order that the buffer cannot undo.
func (s *lineSource) Skips() error {
	if !s.order.isSorted() {
		return s.census.Skips()
	}
	return errors.Join(s.census.Skips(), s.config.Errorf("file_buffer_size",
		"got %d, too few to shuffle lines that are grouped by label, so training would see one class after another; set it to %d, shuffle the file, or read it with Records",
		s.config.FileBufferSize, s.samples))
}

// takeCensus reads a pass in the stored order, and returns the number of its batches.
func (s *lineSource) takeCensus() (batches int, err error) {
	if err := s.Start(input.Pass{}); err != nil {
		return 0, err
	}
	for s.batcher.Start(counted{s}); ; batches++ {
		batch, err := s.batcher.Next()
		if errors.Is(err, io.EOF) {
			return batches, nil
		}
		if err != nil {
			return 0, err
		}
		s.free = append(s.free, batch.Records...)
	}
}

// counted notes each line of a source on its way to the batcher.
type counted struct{ *lineSource }

// Next implements [batcher.Records].
func (c counted) Next() (*example, int, error) {
	e, length, err := c.lineSource.Next()
	if err == nil {
		c.add(length, e.place)
		c.order.add(e.class)
	}
	return e, length, err
}
