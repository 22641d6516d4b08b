package batcher

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// keyed yields the indices of its keys as records.
type keyed struct {
	keys []int
	read int
	err  error // in place of io.EOF
}

func (k *keyed) Next() (record, key int, err error) {
	if k.read == len(k.keys) {
		if k.err != nil {
			return 0, 0, k.err
		}
		return 0, 0, io.EOF
	}
	k.read++
	return k.read - 1, k.keys[k.read-1], nil
}

// emitted is a batch, and how many records had been read when it came.
type emitted struct {
	Batch[int]
	After int
}

func drain(t *testing.T, b *Batcher[int], keys []int) (batches []emitted, skipped int) {
	t.Helper()
	records := &keyed{keys: keys}
	b.Start(records)
	for {
		batch, err := b.Next()
		skipped += batch.Skipped
		if errors.Is(err, io.EOF) {
			return batches, skipped
		}
		if err != nil {
			t.Fatal(err)
		}
		batch.Records = slices.Clone(batch.Records)
		batches = append(batches, emitted{batch, records.read})
	}
}

func TestFlushCountsSkippedRecords(t *testing.T) {
	b := New[int]([]Bucket{{5, 3}, {10, 2}}, 5)
	got, _ := drain(t, b, []int{1, 7, 11, 5, 10, 6, 2})
	want := []emitted{
		{Batch[int]{Bucket: 1, Records: []int{1, 4}, Skipped: 1}, 5}, // keys 7, 10: full
		{Batch[int]{Bucket: 0, Records: []int{0, 3}}, 5},             // keys 1, 5: flushed, as key 11 counted
		{Batch[int]{Bucket: 0, Records: []int{6}}, 7},                // the end of the pass
		{Batch[int]{Bucket: 1, Records: []int{5}}, 7},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("batches (-want +got):\n%s", diff)
	}
}

func TestBoundsAreInclusiveAndLongRecordsAreSkipped(t *testing.T) {
	keys := make([]int, 1000)
	for i := range keys {
		keys[i] = 1 + i%100
	}
	batches, skipped := drain(t, New[int]([]Bucket{{20, 8}, {50, 4}, {90, 2}, {95, 1}}, 0), keys)
	var perBucket [4]int
	for _, batch := range batches {
		perBucket[batch.Bucket]++
		above, upTo := []int{0, 20, 50, 90}[batch.Bucket], []int{20, 50, 90, 95}[batch.Bucket]
		for _, record := range batch.Records {
			if key := keys[record]; key <= above || key > upTo {
				t.Errorf("key %d is in bucket %d", key, batch.Bucket)
			}
		}
	}
	if want := [4]int{200 / 8, 300 / 4, 400 / 2, 50}; perBucket != want || skipped != 50 {
		t.Errorf("got %v batches and %d skipped, want %v and 50", perBucket, skipped, want)
	}
}

func TestFlushGivesAWholeEpochBeforeTheNextIsRead(t *testing.T) {
	for _, n := range []int{1000, 1003} {
		twoEpochs := slices.Repeat([]int{10}, 2*n)
		batches, _ := drain(t, New[int]([]Bucket{{20, 8}, {50, 4}, {90, 2}, {120, 1}}, n), twoEpochs)
		var got []int
		for _, batch := range batches {
			if batch.After <= n {
				got = append(got, batch.Records...)
			}
		}
		if len(got) != n || !slices.IsSorted(got) || got[n-1] != n-1 {
			t.Errorf("the first %d records gave %v", n, got)
		}
	}
}

func TestEmptyPassEndsAtOnce(t *testing.T) {
	if batches, skipped := drain(t, New[int]([]Bucket{{1, 1}}, 3), nil); len(batches) > 0 || skipped > 0 {
		t.Errorf("got %v and %d skipped, want nothing", batches, skipped)
	}
}

func TestStartForgetsAFailedPass(t *testing.T) {
	b := New[int]([]Bucket{{1, 4}}, 3)
	b.Start(&keyed{keys: []int{1, 1}, err: io.ErrClosedPipe})
	if _, err := b.Next(); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("got %v, want the reader's error", err)
	}
	got, _ := drain(t, b, []int{1, 1, 1})
	if diff := cmp.Diff([]emitted{{Batch[int]{Records: []int{0, 1, 2}}, 3}}, got); diff != "" {
		t.Errorf("batches (-want +got):\n%s", diff)
	}
}

func TestRandomLayouts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var buckets []Bucket
		bound := 0
		for range 1 + rng.IntN(4) {
			bound += 1 + rng.IntN(5)
			buckets = append(buckets, Bucket{bound, 1 + rng.IntN(6)})
		}
		keys := make([]int, rng.IntN(80))
		var kept []int
		for i := range keys {
			if keys[i] = rng.IntN(bound + 3); keys[i] <= bound {
				kept = append(kept, i)
			}
		}
		flush := rng.IntN(20)
		batches, skipped := drain(t, New[int](buckets, flush), keys)

		var got []int
		for _, b := range batches {
			got = append(got, b.Records...)
			atFlush := b.After == len(keys) || flush > 0 && b.After%flush == 0
			if limit := buckets[b.Bucket].BatchLimit; len(b.Records) > limit || len(b.Records) < limit && !atFlush {
				t.Fatalf("buckets %v, flush %d: batch %v has the wrong size", buckets, flush, b)
			}
			if flush > 0 && b.Records[0]/flush != (b.After-1)/flush {
				t.Fatalf("buckets %v, flush %d: batch %v outlived a flush", buckets, flush, b)
			}
		}
		if slices.Sort(got); !slices.Equal(got, kept) || skipped != len(keys)-len(kept) {
			t.Fatalf("buckets %v, flush %d, keys %v: got %v and %d skipped", buckets, flush, keys, got, skipped)
		}

		single, _ := drain(t, New[int](buckets[:1], flush), make([]int, len(keys)))
		if n := NumBatches(len(keys), buckets[0].BatchLimit, flush); n != len(single) {
			t.Fatalf("NumBatches(%d, %d, %d) = %d, want %d", len(keys), buckets[0].BatchLimit, flush, n, len(single))
		}
	}
}

func TestThreadsDecodeEachRowOnce(t *testing.T) {
	for _, count := range []int{1, 2, 7} {
		var calls [21]atomic.Int32
		threads := NewThreads(count, func(row int) { calls[row].Add(1) })
		for rows := range calls {
			threads.Decode(rows)
			for row := range calls {
				if got := calls[row].Swap(0); got > 1 || (got == 1) != (row < rows) {
					t.Errorf("%d threads, %d rows: row %d was decoded %d times", count, rows, row, got)
				}
			}
		}
		threads.Close()
	}
}
