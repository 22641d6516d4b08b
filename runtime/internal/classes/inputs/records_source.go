package inputs

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/data/shuffle"
)

// A sample is a row, and what its features make of it.
type sample struct {
	row rows.Row
	// data has a part for each tensor of the layout: a count, and then that many values.
	data   []byte
	length int    // the tokens of its longest text
	sides  [2]int // those of its inputs and labels, if they are texts
	key    uint64 // see [input.SampleKeyer]
	cell   uint64 // the key of the cell that is being encoded
	err    error

	truncated []truncation
}

// pixelsFlag marks the count of a part that has a byte for each value, in place of a float32.
const pixelsFlag = 1 << 31

func put[T int | int32 | float32 | float64](s *sample, values ...T) {
	s.data = binary.LittleEndian.AppendUint32(s.data, uint32(len(values)))
	for _, x := range values {
		s.data = binary.LittleEndian.AppendUint32(s.data, math.Float32bits(float32(x)))
	}
}

func putPixels(s *sample, pixels []byte) {
	s.data = append(binary.LittleEndian.AppendUint32(s.data, pixelsFlag|uint32(len(pixels))), pixels...)
}

// fill copies a sample's data to a row of b, and pads each part with zeros.
func fill(b *input.Batch, row int, data []byte) {
	for i := range b.Features {
		into, count := rowOf(&b.Features[i], row), binary.LittleEndian.Uint32(data)
		if data = data[4:]; count&pixelsFlag != 0 {
			scalePixels(into, data[:len(into)])
			data = data[len(into):]
			continue
		}
		for j := range count {
			into[j], data = math.Float32frombits(binary.LittleEndian.Uint32(data)), data[4:]
		}
		clear(into[count:])
	}
}

// An entry of the index says where a sample is stored.
type entry struct {
	offset       int64
	size, length int
	key          uint64
	sides        [2]int
}

const entrySize = 32

// recordSource serves samples from temporary files. They are decoded once, and an epoch
// then takes them in any order, with memory that does not grow with their number.
type recordSource struct {
	census
	noted
	config      *Records
	limits      input.Limits
	data, index *tempFile
	buckets     []batcher.Bucket
	batcher     *batcher.Batcher[entry]
	size        input.Size
	truncated   map[truncation]int // counts the samples
	inOrder     bool               // a batch has the next rows, whatever their lengths
	images      *augmenter

	order       func(i int) int
	next, until int
	buffer      []byte
}

// store decodes the needed features of some rows. Given bounds, it skips what is longer.
func (r *Records) store(needed []Feature, limits input.Limits, bounds []int, each func(visit func(rows.Row) error) error) (_ *recordSource, err error) {
	if !r.fitted {
		return nil, errors.New("cannot be opened before it has adopted its fitted statistics")
	}
	s := &recordSource{census: census{node: &r.Node, noun: "row", bounds: bounds, strict: limits.Translation}, config: r, limits: limits, truncated: map[truncation]int{}}
	s.images = newAugmenter(r.Pipelines(), limits, r.NumBatcherThreads)
	defer func() {
		if err != nil {
			_ = s.Close() // the other error is the cause
		}
	}()
	if s.data, err = newTempFile(); err != nil {
		return nil, err
	}
	if s.index, err = newTempFile(); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.decode(needed, each), s.data.flush(), s.index.flush()); err != nil {
		return nil, err
	}
	for _, f := range r.texts() {
		if note, err := f.noteTruncated(s.truncated, s.samples); err != nil {
			return nil, err
		} else if note != nil {
			s.noted = append(s.noted, note)
		}
	}
	if at := s.longestPlace; limits.Translation && bounds == nil && r.BatchTokens != nil && s.longest > *r.BatchTokens {
		s.noted = append(s.noted, r.Errorf("batch_tokens", "got %d, but %s, row %d, alone has %d tokens, which may take very long; cut such rows with max_length, or skip them with bucket_upper_bound",
			*r.BatchTokens, at.file, at.number, s.longest))
	}
	return s, s.plan()
}

// decode shares out chunks of rows among threads, and stores the samples in their order.
func (s *recordSource) decode(needed []Feature, each func(visit func(rows.Row) error) error) error {
	const rowsPerThread = 32
	chunk, n := make([]sample, rowsPerThread*s.config.NumBatcherThreads), 0
	threads := batcher.NewThreads(s.config.NumBatcherThreads, func(i int) { chunk[i].err = s.encode(&chunk[i], needed) })
	defer threads.Close()
	flush := func() (err error) {
		threads.Decode(n)
		for i := 0; i < n && err == nil; i++ {
			err = s.append(&chunk[i])
		}
		n = 0
		return err
	}
	err := each(func(row rows.Row) error {
		chunk[n] = sample{row: row, data: recycled(chunk[n].data)}
		if n++; n == len(chunk) {
			return flush()
		}
		return nil
	})
	return cmp.Or(flush(), err) // the earlier row's first
}

func (s *recordSource) encode(into *sample, needed []Feature) error {
	unlabelled := len(s.config.features)
	if unlabelled > 1 && s.config.Features[input.Labels] != nil {
		unlabelled--
	}
	for _, f := range s.config.features {
		if !slices.Contains(needed, f) {
			for range f.layout(0, 0, s.limits) {
				put[int](into)
			}
		} else if err := withCell(into.row, f, func(cell rows.Value) error { return s.encodeCell(into, f, cell) }); err != nil {
			return err
		}
		switch {
		case f.base().name == input.Labels && len(s.config.features) > 1:
		case unlabelled == 1: // It has the key that a line or an image file has.
			into.key = into.cell
		default:
			into.key += seen.Cell(seen.TextKey(rows.NameKey(f.base().column())), into.cell)
		}
	}
	return nil
}

// encodeCell adds a feature's parts to a sample, and notes the key of the cell.
func (s *recordSource) encodeCell(into *sample, f Feature, cell rows.Value) error {
	start := len(into.data)
	err := f.encode(into, cell, s.limits)
	switch f := f.(type) {
	case *ImageFeature: // It has noted that of its file.
	case *ArrayFeature:
		into.cell = seen.Key(into.data[start:])
	case *TextFeature:
		contents, _ := f.contents(into.row, cell) // encode has reported a fault
		into.cell = seen.TextKey(strings.TrimSpace(strings.Join(contents, "\n")))
		if side := slices.Index(sides[:], f.base().name); side >= 0 && err == nil {
			into.sides[side] = int(binary.LittleEndian.Uint32(into.data[start:]))
		}
	default:
		into.cell = seen.Key(appendKey(nil, cell))
	}
	return err
}

func (s *recordSource) append(e *sample) error {
	if e.err != nil {
		return e.err
	}
	for _, t := range e.truncated {
		s.truncated[t]++
	}
	s.add(e.length, place{e.row.File.Name, e.row.Number})
	s.buffer = binary.LittleEndian.AppendUint64(s.buffer[:0], uint64(s.data.size))
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, uint32(len(e.data)))
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, uint32(e.length))
	s.buffer = binary.LittleEndian.AppendUint64(s.buffer, e.key)
	for _, length := range e.sides {
		s.buffer = binary.LittleEndian.AppendUint32(s.buffer, uint32(length))
	}
	return cmp.Or(s.index.append(s.buffer), s.data.append(e.data))
}

// plan chooses the buckets, and counts an epoch's batches. Text that is longer than
// any of training gets further buckets.
func (s *recordSource) plan() error {
	r := s.config
	if s.samples == 0 {
		return r.errNoRows()
	}
	bounds := s.bounds
	if bounds == nil {
		bounds = r.boundsUpTo(r.bounds(), s.longest)
	}
	for i, bound := range bounds {
		s.buckets = append(s.buckets, batcher.Bucket{UpperBound: bound, BatchLimit: r.batchLimit(i, bound)})
	}
	s.batcher = batcher.New[entry](s.buckets, r.FlushEveryN)
	s.batcher.TopUp = r.BatchTokens != nil
	s.size = input.Size{Samples: s.samples, Fingerprint: spellCRC(s.data.crc)}
	if s.fixesBatches(r.FlushEveryN, len(bounds)) {
		_ = s.Start(input.Pass{}) // it cannot fail
		for _, err := s.batcher.Next(); !errors.Is(err, io.EOF); _, err = s.batcher.Next() {
			if s.size.Batches++; err != nil {
				return err
			}
		}
	}
	return s.checkAnyFits()
}

// keepOrder makes all rows share one bucket.
func (s *recordSource) keepOrder() {
	smallest := slices.MinFunc(s.buckets, func(a, b batcher.Bucket) int { return cmp.Compare(a.BatchLimit, b.BatchLimit) })
	s.batcher = batcher.New[entry]([]batcher.Bucket{{UpperBound: math.MaxInt, BatchLimit: smallest.BatchLimit}}, 0)
	s.size.Batches, s.inOrder = 0, true
}

func (s *recordSource) Size() input.Size { return s.size }

func (s *recordSource) Start(pass input.Pass) error {
	s.next, s.until, s.order = 0, min(cmp.Or(pass.Limit, s.samples), s.samples), func(i int) int { return i }
	if pass.Training {
		s.order = shuffle.Permutation(s.samples, pass.Seed, pass.Epoch)
	}
	s.images.start(pass)
	s.batcher.Start(s)
	return nil
}

// Next implements [batcher.Records].
func (s *recordSource) Next() (e entry, length int, err error) {
	if s.next == s.until {
		return e, 0, io.EOF
	}
	e, err = s.entryOf(s.order(s.next))
	s.next++
	return e, e.length, err
}

// entryOf reads the entry of a sample, by its number in the stored order.
func (s *recordSource) entryOf(sample int) (entry, error) {
	s.buffer = slices.Grow(s.buffer[:0], entrySize)[:entrySize]
	err := s.index.read(s.buffer, int64(sample)*entrySize)
	word := func(at int) int { return int(binary.LittleEndian.Uint32(s.buffer[at:])) }
	return entry{int64(binary.LittleEndian.Uint64(s.buffer)), word(8), word(12), binary.LittleEndian.Uint64(s.buffer[16:]), [2]int{word(24), word(28)}}, err
}

// readSample leaves the data of a sample in s.buffer.
func (s *recordSource) readSample(e entry) error {
	s.buffer = slices.Grow(s.buffer[:0], e.size)[:e.size]
	return s.data.read(s.buffer, e.offset)
}

func (s *recordSource) Read(b *input.Batch) error { return s.ReadShard(b, feed.Shard{}) }

// ReadShard implements [feed.ShardReader].
func (s *recordSource) ReadShard(b *input.Batch, shard feed.Shard) error {
	return s.images.read(b, shard, s.readStored)
}

func (s *recordSource) readStored(b *input.Batch, shard feed.Shard) error {
	batch, err := s.batcher.Next()
	if b.Skipped += batch.Skipped; err != nil {
		return err
	}
	var longest [2]int
	for _, e := range batch.Records {
		longest = [2]int{max(longest[0], e.sides[0]), max(longest[1], e.sides[1])}
		for s.inOrder && s.buckets[batch.Bucket].UpperBound < e.length {
			batch.Bucket++
		}
	}
	share, count := shard.Of(len(batch.Records))
	b.Resize(s.config.layout(count, s.buckets[batch.Bucket].UpperBound, longest, s.limits), count)
	b.Share, b.Samples = share, len(batch.Records)
	for row, e := range batch.Records[share.First:][:count] {
		if err := s.readSample(e); err != nil {
			return err
		}
		fill(b, row, s.buffer)
	}
	return nil
}

// SampleKeys implements [input.SampleKeyer].
func (s *recordSource) SampleKeys(pass input.Pass, visit func(uint64)) error {
	_ = s.Start(input.Pass{Limit: pass.Limit}) // it cannot fail
	for s.next < s.until {
		e, length, err := s.Next()
		if err != nil {
			return err
		}
		if length <= s.buckets[len(s.buckets)-1].UpperBound {
			visit(e.key)
		}
	}
	return nil
}

func (s *recordSource) Close() (err error) {
	s.images.close()
	for _, f := range []*tempFile{s.data, s.index} {
		if f != nil {
			err = errors.Join(err, f.close())
		}
	}
	return err
}
