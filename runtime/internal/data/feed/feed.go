// Package feed turns an input into the batches that training and evaluation
// consume. Batches are read ahead on a goroutine and recycled.
package feed

import (
	"errors"
	"io"

	"github.com/lingo/lingo/runtime/input"
)

// buffers is how many batches a feed owns: the consumer's, one ready for it,
// and two for the reader, which cannot tell that a batch ends an epoch before
// it has tried to read the next.
const buffers = 4

// Feed is an opened input. Call [Feed.Train] or [Feed.Eval], as often as
// needed, and then [Feed.Next] for each batch. It is for one goroutine.
type Feed struct {
	base    *input.Base
	source  input.Source
	size    input.Size
	shard   Shard
	batches [buffers]input.Batch

	reader *reader
	lent   *input.Batch // what Next returned last
	ahead  *input.Batch // what it will return next, after Wait
}

// Open opens and checks the data of in. Its random_seed seeds the training order.
func Open(in input.Input, limits input.Limits) (*Feed, error) {
	if err := in.Suits(limits); err != nil {
		return nil, err
	}
	source, err := in.Open(limits)
	if err != nil {
		return nil, err
	}
	return &Feed{base: in.InputBase(), source: source, size: source.Size()}, nil
}

// Count returns the number of samples in the data of in, skipped ones included,
// or 0 if the data is endless. It reads them all if it must.
func Count(in input.Input, limits input.Limits) (n int, err error) {
	f, err := Open(in, limits)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if f.size.Endless || f.size.Samples > 0 {
		return f.size.Samples, nil
	}
	for f.Eval(0); ; {
		b, err := f.Next()
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		if err != nil {
			return 0, err
		}
		n += b.Samples + b.Skipped
	}
}

// Size reports what is known of an epoch without reading one.
func (f *Feed) Size() input.Size { return f.size }

// Train starts reading shuffled epochs, without end, from the given position.
func (f *Feed) Train(from input.Position) {
	pass := input.Pass{Training: true, Epoch: from.Epoch}
	if seed := f.base.RandomSeed; seed != nil {
		pass.Seed = uint64(*seed)
	}
	f.start(func(r *reader) error {
		for skip := from.Batch; ; skip = 0 {
			if err := r.read(pass, skip); err != nil {
				return err
			}
			pass.Epoch++
		}
	})
}

// Eval starts one pass, in the stored order, over the first so many samples
// (skipped ones included), or over all of them if samples is 0.
func (f *Feed) Eval(samples int) {
	f.start(func(r *reader) error {
		if err := r.read(input.Pass{Limit: samples}, 0); err != nil {
			return err
		}
		return io.EOF
	})
}

// Next returns the next batch, which is valid until the next call of any
// method. At the end of an evaluation it returns [io.EOF].
func (f *Feed) Next() (*input.Batch, error) {
	if f.lent != nil {
		f.reader.free <- f.lent
	}
	err := f.Wait()
	f.lent, f.ahead = f.ahead, nil
	return f.lent, err
}

// Wait blocks until [Feed.Next] would not, and returns the error that it would.
func (f *Feed) Wait() error {
	if f.ahead == nil {
		if f.ahead = <-f.reader.ready; f.ahead == nil {
			return f.reader.err
		}
	}
	return nil
}

// Close stops reading and releases the data.
func (f *Feed) Close() error {
	f.stop()
	return f.source.Close()
}

func (f *Feed) start(run func(*reader) error) {
	f.stop()
	r := &reader{
		base:    f.base,
		source:  f.source,
		shard:   f.shard,
		free:    make(chan *input.Batch, buffers),
		ready:   make(chan *input.Batch, buffers),
		stopped: make(chan struct{}),
	}
	for i := range f.batches {
		r.free <- &f.batches[i]
	}
	f.reader = r
	go func() {
		defer close(r.ready)
		r.err = run(r)
	}()
}

func (f *Feed) stop() {
	if f.reader == nil {
		return
	}
	close(f.reader.stopped)
	for f.lent = <-f.reader.ready; f.lent != nil; {
		f.lent = <-f.reader.ready
	}
	f.reader, f.ahead = nil, nil
}

// A Skipper is a source that knows, once it is open, which samples it drops.
type Skipper interface {
	// Skips describes what training drops, at the param that causes it, or is nil.
	Skips() error
	// EvalSkips is Skips for evaluation, and is nil unless more than 1% is dropped.
	EvalSkips() error
	// CheckEval refuses a number of samples for [Feed.Eval] that would all be dropped.
	CheckEval(samples int) error
}

// Skips calls the source's Skips, if the source is a [Skipper].
func (f *Feed) Skips() error {
	if s, ok := f.source.(Skipper); ok {
		return s.Skips()
	}
	return nil
}

// EvalSkips calls the source's EvalSkips, if the source is a [Skipper].
func (f *Feed) EvalSkips() error {
	if s, ok := f.source.(Skipper); ok {
		return s.EvalSkips()
	}
	return nil
}

// CheckEval calls the source's CheckEval, if the source is a [Skipper].
func (f *Feed) CheckEval(samples int) error {
	if s, ok := f.source.(Skipper); ok {
		return s.CheckEval(samples)
	}
	return nil
}

// Notes calls the source's Notes, if the source is an [input.Noter].
func (f *Feed) Notes() []error {
	if n, ok := f.source.(input.Noter); ok {
		return n.Notes()
	}
	return nil
}
