// Package batcher groups a stream of records into batches of similar length.
package batcher

import (
	"errors"
	"io"
	"slices"
)

// Bucket collects the records whose key is at most UpperBound, and above that
// of the bucket before it, into batches of BatchLimit.
type Bucket struct {
	UpperBound int
	BatchLimit int
}

// Records is one pass over some data.
type Records[T any] interface {
	// Next returns a record and its key, usually its length, or [io.EOF].
	Next() (record T, key int, err error)
}

// Batch is the records of one bucket, in their order of arrival.
type Batch[T any] struct {
	Bucket  int
	Records []T
	// Skipped counts the records beyond the last bucket since the batch before.
	Skipped int
}

// Batcher emits a bucket when it is full. It emits all that are part-filled, in
// order, after every flushEveryN records and at the end of the pass. Skipped
// records count towards a flush, so that it falls where the data says.
type Batcher[T any] struct {
	// TopUp has a flush begin with the last bucket, and fill each batch with the
	// records of the buckets before it. So only its final batch can be short.
	TopUp bool

	buckets     []Bucket
	flushEveryN int

	records    Records[T]
	waiting    [][]T // by bucket
	sinceFlush int
	flushing   bool
	ended      bool
}

// New returns a batcher for buckets whose bounds ascend and whose limits are
// positive. If flushEveryN is 0, only the end of a pass flushes.
func New[T any](buckets []Bucket, flushEveryN int) *Batcher[T] {
	return &Batcher[T]{buckets: buckets, flushEveryN: flushEveryN, waiting: make([][]T, len(buckets))}
}

// Start begins a pass over records, and forgets the one before.
func (b *Batcher[T]) Start(records Records[T]) {
	b.records, b.sinceFlush, b.flushing, b.ended = records, 0, false, false
	for i := range b.waiting {
		b.waiting[i] = b.waiting[i][:0]
	}
}

// Next returns the next batch, which is valid until the next call. At the end
// it returns [io.EOF], and a batch that only counts the last skipped records.
func (b *Batcher[T]) Next() (Batch[T], error) {
	skipped := 0
	for {
		if b.flushing {
			if i := b.nextToFlush(); i >= 0 {
				return b.emit(i, skipped), nil
			}
			b.flushing, b.sinceFlush = false, 0
		}
		if b.ended {
			return Batch[T]{Skipped: skipped}, io.EOF
		}
		record, key, err := b.records.Next()
		if errors.Is(err, io.EOF) {
			b.flushing, b.ended = true, true
			continue
		}
		if err != nil {
			return Batch[T]{}, err
		}
		b.sinceFlush++
		b.flushing = b.sinceFlush == b.flushEveryN

		i := slices.IndexFunc(b.buckets, func(bucket Bucket) bool { return key <= bucket.UpperBound })
		if i < 0 {
			skipped++
			continue
		}
		b.waiting[i] = append(b.waiting[i], record)
		if len(b.waiting[i]) == b.buckets[i].BatchLimit {
			return b.emit(i, skipped), nil
		}
	}
}

// nextToFlush returns a bucket that has records, or -1.
func (b *Batcher[T]) nextToFlush() int {
	if !b.TopUp {
		return slices.IndexFunc(b.waiting, func(w []T) bool { return len(w) > 0 })
	}
	last := -1
	for i, w := range slices.Backward(b.waiting) {
		if last >= 0 {
			stay := max(len(w)-(b.buckets[last].BatchLimit-len(b.waiting[last])), 0)
			b.waiting[last], b.waiting[i] = append(b.waiting[last], w[stay:]...), w[:stay]
		} else if len(w) > 0 {
			last = i
		}
	}
	return last
}

func (b *Batcher[T]) emit(bucket, skipped int) Batch[T] {
	records := b.waiting[bucket]
	b.waiting[bucket] = records[:0]
	return Batch[T]{Bucket: bucket, Records: records, Skipped: skipped}
}

// NumBatches returns how many batches come of records that all fall in one bucket.
func NumBatches(records, batchLimit, flushEveryN int) int {
	batches := func(n int) int { return n/batchLimit + min(n%batchLimit, 1) }
	if flushEveryN == 0 {
		return batches(records)
	}
	return records/flushEveryN*batches(flushEveryN) + batches(records%flushEveryN)
}
