package batcher

import "sync"

// Threads decodes the rows of a batch in parallel. A row's place is fixed
// before the work starts, so neither their number nor their timing shows.
type Threads struct {
	count  int
	decode func(row int)
	spans  chan span
	done   sync.WaitGroup
}

type span struct{ from, to int }

// NewThreads starts count-1 goroutines; the caller of Decode is the last thread.
func NewThreads(count int, decode func(row int)) *Threads {
	t := &Threads{count: count, decode: decode, spans: make(chan span, count)}
	for range count - 1 {
		go func() {
			for s := range t.spans {
				t.run(s)
				t.done.Done()
			}
		}()
	}
	return t
}

// Decode calls the decode function once for each row, and waits for them all.
func (t *Threads) Decode(rows int) {
	t.done.Add(t.count - 1)
	for i := 1; i < t.count; i++ {
		t.spans <- span{rows * i / t.count, rows * (i + 1) / t.count}
	}
	t.run(span{0, rows / t.count})
	t.done.Wait()
}

// Close ends the goroutines.
func (t *Threads) Close() { close(t.spans) }

func (t *Threads) run(s span) {
	for row := s.from; row < s.to; row++ {
		t.decode(row)
	}
}
