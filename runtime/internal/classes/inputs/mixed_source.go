package inputs

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

// mixedSource copies rows from its sources. An endless pass draws the sources at
// random. A pass with a limit takes each one's share in turn, so that the size of
// a batch has no say in which samples are evaluated.
type mixedSource struct {
	withinBatch bool
	layouts     [][]input.Feature
	cursors     []*cursor
	bounds      []float64 // the running sum of the weights, which ends at 1

	limited bool
	dice    dice
}

// mixingDraws is in the place of a batch's number, to keep the choice of source
// apart from the sources' own draws.
const mixingDraws = -1

func (s *mixedSource) Size() input.Size {
	var crc uint32
	for _, c := range s.cursors {
		crc = crc32.Update(crc, crc32.IEEETable, []byte(c.source.Size().Fingerprint+"\n"))
	}
	return input.Size{Endless: true, Fingerprint: spellCRC(crc)}
}

func (s *mixedSource) Start(pass input.Pass) error {
	s.limited = pass.Limit > 0
	s.dice.seed(pass, mixingDraws)
	shared := 0
	for i, c := range s.cursors {
		own := input.Pass{Training: pass.Training, Seed: pass.Seed, Epoch: pass.Epoch}
		if seed := c.base.RandomSeed; seed != nil && pass.Training {
			own.Seed = uint64(*seed)
		}
		own.Seed += uint64(i)
		share := unlimited
		if s.limited {
			share = int(math.Round(s.bounds[i]*float64(pass.Limit))) - shared
			shared += share
		}
		c.reset(own, share)
	}
	return nil
}

// draw returns the number of a source, by the weights.
func (s *mixedSource) draw() int {
	u := s.dice.uniform()
	return slices.IndexFunc(s.bounds, func(bound float64) bool { return u < bound })
}

// next returns the number of the source to read, whose cursor is at a sample.
func (s *mixedSource) next(skipped *int) (int, error) {
	if !s.limited {
		i := s.draw()
		return i, s.cursors[i].fill(skipped)
	}
	for i, c := range s.cursors {
		if err := c.fill(skipped); !errors.Is(err, io.EOF) {
			return i, err
		}
	}
	return 0, io.EOF
}

func (s *mixedSource) Read(b *input.Batch) error {
	if s.withinBatch {
		return s.readSamples(b)
	}
	return s.readBatch(b)
}

func (s *mixedSource) readSamples(b *input.Batch) error {
	layout := s.layouts[0]
	b.Resize(layout, layout[0].Shape[0])
	for row := range b.Samples {
		i, err := s.next(&b.Skipped)
		if errors.Is(err, io.EOF) && row > 0 {
			b.Resize(layout, row)
			break
		}
		if err != nil {
			return err
		}
		s.cursors[i].copyTo(b, row)
	}
	return nil
}

func (s *mixedSource) readBatch(b *input.Batch) error {
	i, err := s.next(&b.Skipped)
	if err != nil {
		return err
	}
	c := s.cursors[i]
	bucket := slices.IndexFunc(s.layouts, c.fits)
	if bucket < 0 {
		return c.base.Errorf("", "the input gave a batch that fits none of its layouts")
	}
	b.Resize(s.layouts[bucket], c.unread)
	for row := range b.Samples {
		c.copyTo(b, row)
	}
	if selected := feature(b.Features, input.SourceSelected); selected != nil {
		clear(selected.Data)
		for row := range b.Samples {
			selected.Data[row*len(s.cursors)+i] = 1
		}
	}
	return nil
}

// Seek implements [input.Seeker]. It repeats the draws, but not the reading.
func (s *mixedSource) Seek(batches int) error {
	draws := batches
	if s.withinBatch {
		draws *= s.layouts[0][0].Shape[0]
	}
	counts := make([]int, len(s.cursors))
	for range draws {
		counts[s.draw()]++
	}
	for i, c := range s.cursors {
		if err := c.seek(counts[i], s.withinBatch); err != nil {
			return err
		}
	}
	return nil
}

// Skips implements [feed.Skipper], for the first source that skips any samples.
func (s *mixedSource) Skips() error {
	for _, c := range s.cursors {
		if skipper, ok := c.source.(feed.Skipper); ok && skipper.Skips() != nil {
			return skipper.Skips()
		}
	}
	return nil
}

// EvalSkips implements [feed.Skipper], for the first source that skips many samples.
func (s *mixedSource) EvalSkips() (first error) {
	for _, c := range s.cursors {
		if skipper, ok := c.source.(feed.Skipper); ok {
			first = cmp.Or(first, skipper.EvalSkips())
		}
	}
	return first
}

// SampleKeys implements [input.SampleKeyer]. A source that is smaller than its share is read again.
func (s *mixedSource) SampleKeys(pass input.Pass, visit func(uint64)) (first error) {
	before, shared := 0.0, 0
	for i, c := range s.cursors {
		if pass.Training && s.bounds[i] > before {
			first = cmp.Or(first, feed.KeysOf(c.source, pass, visit))
		}
		share := int(math.Round(s.bounds[i]*float64(pass.Limit))) - shared
		before, shared = s.bounds[i], shared+share
		for size := cmp.Or(c.source.Size().Samples, share); share > 0; share -= size {
			first = cmp.Or(first, feed.KeysOf(c.source, input.Pass{Limit: min(share, size)}, visit))
		}
	}
	return first
}

// Notes implements [input.Noter].
func (s *mixedSource) Notes() (all []error) {
	for _, c := range s.cursors {
		if noter, ok := c.source.(input.Noter); ok {
			all = append(all, noter.Notes()...)
		}
	}
	return all
}

// CheckEval implements [feed.Skipper]. Only the pass can tell, and it does.
func (*mixedSource) CheckEval(int) error { return nil }

func (s *mixedSource) Close() (err error) {
	for _, c := range s.cursors {
		err = errors.Join(err, c.source.Close())
	}
	return err
}
