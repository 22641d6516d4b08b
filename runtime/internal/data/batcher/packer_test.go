package batcher

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

// byLength gives the numbers of records that have those lengths.
type byLength struct {
	lengths []int
	next    int
}

func (r *byLength) Next() (record, length int, err error) {
	if r.next == len(r.lengths) {
		return 0, 0, io.EOF
	}
	r.next++
	return r.next - 1, r.lengths[r.next-1], nil
}

func TestAPackerGivesEachRecordOnceInFullRows(t *testing.T) {
	const rowLength, batchRows = 100, 4
	random := rand.New(rand.NewPCG(1, 1))
	for _, flushEveryN := range []int{0, 1, 333} {
		records := &byLength{}
		var want, got []int
		for i := range 2000 {
			if records.lengths = append(records.lengths, 1+random.IntN(40)+i%50/49*rowLength); records.lengths[i] <= rowLength {
				want = append(want, i)
			}
		}
		p := NewPacker[int](Bucket{rowLength, batchRows}, flushEveryN)
		p.Start(records)
		var tokens, rows, skipped int
		for err := error(nil); !errors.Is(err, io.EOF); {
			var batch [][]int
			var dropped int
			batch, dropped, err = p.Next()
			for _, row := range batch {
				length := 0
				for _, record := range row {
					length += records.lengths[record]
				}
				if length == 0 || length > rowLength || len(batch) > batchRows {
					t.Fatalf("got a row of %d tokens among %d", length, len(batch))
				}
				tokens, got = tokens+length, append(got, row...)
			}
			rows, skipped = rows+len(batch), skipped+dropped
		}
		if slices.Sort(got); !slices.Equal(got, want) || skipped != len(records.lengths)-len(want) {
			t.Errorf("flushing every %d: got %d records and %d skipped, want each of %d once", flushEveryN, len(got), skipped, len(want))
		}
		if full := float64(tokens) / float64(rows*rowLength); flushEveryN == 0 && full < 0.95 || flushEveryN == 1 && rows != len(want) {
			t.Errorf("flushing every %d: got %d rows that are %.2f full", flushEveryN, rows, full)
		}
	}
}
