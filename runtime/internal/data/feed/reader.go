package feed

import (
	"errors"
	"io"

	"github.com/lingo/lingo/runtime/input"
)

var errStopped = errors.New("the feed was stopped")

// reader is the prefetching goroutine's side of a feed. Both of its channels
// have room for every batch, so sending never blocks.
type reader struct {
	base   *input.Base
	source input.Source
	shard  Shard

	free    chan *input.Batch
	ready   chan *input.Batch // closed when the goroutine ends
	stopped chan struct{}
	err     error // why it ended
}

// read delivers the batches of a pass, but for the first skip of them. Those
// are read and dropped, which resumes any source exactly without its help.
func (r *reader) read(pass input.Pass, skip int) error {
	if err := r.source.Start(pass); err != nil {
		return err
	}
	var (
		held *input.Batch // waits to learn whether it is the last
		seen tally
	)
	if seeker, ok := r.source.(input.Seeker); ok && skip > 0 {
		if err := seeker.Seek(skip); err != nil {
			return err
		}
		seen.batches = skip
	}
	for {
		b, err := r.take()
		if err != nil {
			return err
		}
		err = r.shard.read(r.source, b)
		seen.skipped += b.Skipped
		if errors.Is(err, io.EOF) {
			if err := r.check(pass, seen, skip); err != nil {
				return err
			}
			held.Skipped += b.Skipped
			held.EndsEpoch = true
			r.ready <- held
			r.free <- b
			return nil
		}
		if err != nil {
			return err
		}
		b.Position = input.Position{Epoch: pass.Epoch, Batch: seen.batches}
		seen.batches++
		seen.samples += b.Samples
		if pass.Limit > 0 && seen.samples+seen.skipped > pass.Limit {
			return r.base.Errorf("", "the input gave more than the %d samples that it was asked for", pass.Limit)
		}
		if seen.batches <= skip {
			r.free <- b
			continue
		}
		if held != nil {
			r.ready <- held
		}
		held = b
	}
}

// take waits for a batch to fill, and blanks all of it but its memory.
func (r *reader) take() (*input.Batch, error) {
	select {
	case b := <-r.free:
		*b = input.Batch{Features: b.Features}
		return b, nil
	case <-r.stopped:
		return nil, errStopped
	}
}

// tally is what a pass has given so far.
type tally struct{ batches, samples, skipped int }

// check compares a finished pass with what the config and the checkpoint say.
func (r *reader) check(pass input.Pass, seen tally, skip int) error {
	total, declared := seen.samples+seen.skipped, r.base.NumSamples
	reachedLimit := total == pass.Limit
	// Training may draw its samples at random, and so more than the data has.
	drew := pass.Training && declared == r.source.Size().Samples
	switch {
	case total == 0:
		return r.base.Errorf("", "the data has no samples")
	case seen.samples == 0:
		return r.base.Errorf("", "all %d samples were skipped", total)
	case declared > 0 && total != declared && !reachedLimit && !drew:
		return r.base.Errorf("num_samples", "got %d, but the data has %d samples; write that, or 0 to have them counted", declared, total)
	case seen.batches <= skip:
		return r.base.Errorf("", "cannot resume after batch %d of an epoch that has %d; restore the data that the run began with, or start again with --fresh", skip, seen.batches)
	}
	return nil
}
