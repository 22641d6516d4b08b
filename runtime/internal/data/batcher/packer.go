package batcher

import (
	"errors"
	"io"
	"slices"
)

// lookahead is how many records may wait for the next batch while shorter ones fill the gaps in this one.
const lookahead = 64

// A Packer puts each record into the first row of a batch that has room for it. The key of a record is its length.
// It emits all that it holds after every flushEveryN records and at the end of the pass, as a [Batcher] does.
type Packer[T any] struct {
	bucket      Bucket // UpperBound is the length of a row, and BatchLimit counts rows
	flushEveryN int

	records    Records[T]
	waiting    []sized[T]
	rows       [][]T
	room       []int // by row
	sinceFlush int
	flushing   bool
	ended      bool
}

type sized[T any] struct {
	record T
	length int
}

// NewPacker returns a packer for batches of bucket.BatchLimit rows of bucket.UpperBound tokens.
func NewPacker[T any](bucket Bucket, flushEveryN int) *Packer[T] {
	return &Packer[T]{bucket: bucket, flushEveryN: flushEveryN}
}

// Start begins a pass over records, and forgets the one before.
func (p *Packer[T]) Start(records Records[T]) {
	p.records, p.waiting, p.sinceFlush, p.flushing, p.ended = records, p.waiting[:0], 0, false, false
}

// Next returns the records of each row of the next batch, which are valid until the next call, and how many
// it has skipped as too long. Only a flush leaves a batch with fewer rows. At the end it returns [io.EOF].
func (p *Packer[T]) Next() (rows [][]T, skipped int, err error) {
	p.rows, p.room = p.rows[:0], p.room[:0]
	p.waiting = slices.DeleteFunc(p.waiting, p.place)
	for len(p.waiting) < lookahead && !p.ended && (!p.flushing || len(p.rows) == 0) {
		record, length, err := p.records.Next()
		if p.ended = errors.Is(err, io.EOF); p.ended {
			break
		} else if err != nil {
			return nil, 0, err
		}
		p.sinceFlush++
		if p.flushing = p.sinceFlush == p.flushEveryN; p.flushing {
			p.sinceFlush = 0
		}
		if r := (sized[T]{record, length}); length > p.bucket.UpperBound {
			skipped++
		} else if !p.place(r) {
			p.waiting = append(p.waiting, r)
		}
	}
	if len(p.rows) == 0 {
		return nil, skipped, io.EOF
	}
	return p.rows, skipped, nil
}

// place reports whether it has found a row for a record.
func (p *Packer[T]) place(r sized[T]) bool {
	row := slices.IndexFunc(p.room, func(room int) bool { return room >= r.length })
	if row < 0 {
		if row = len(p.rows); row == p.bucket.BatchLimit {
			return false
		}
		p.rows, p.room = slices.Grow(p.rows, 1)[:row+1], append(p.room, p.bucket.UpperBound)
		p.rows[row] = p.rows[row][:0]
	}
	p.rows[row], p.room[row] = append(p.rows[row], r.record), p.room[row]-r.length
	return true
}
