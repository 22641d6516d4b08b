package feed

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/seen"
)

// hashedValues bounds what is read of a training source that has no keys of its own.
const hashedValues = 1 << 26

// ErrUnlisted means that a training source has more samples than those whose keys were given.
var ErrUnlisted = errors.New("that data is endless or large, and its source is no input.SampleKeyer")

// Keys calls [KeysOf] on the feed's source, and ends any pass that is under way.
func (f *Feed) Keys(pass input.Pass, visit func(key uint64)) error {
	f.stop()
	return KeysOf(f.source, pass, visit)
}

// KeysOf is [input.SampleKeyer.SampleKeys] for any source.
func KeysOf(source input.Source, pass input.Pass, visit func(key uint64)) error {
	if keyer, ok := source.(input.SampleKeyer); ok {
		return keyer.SampleKeys(pass, visit)
	}
	if pass.Training && source.Size().Endless {
		return ErrUnlisted
	}
	if err := source.Start(input.Pass{Limit: pass.Limit}); err != nil { // not for training, which may augment
		return err
	}
	var b input.Batch
	for values := 0; !pass.Training || values < hashedValues; {
		b = input.Batch{Features: b.Features}
		if err := source.Read(&b); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for row := range b.Samples {
			visit(rowKey(b.Features, row))
		}
		for _, f := range b.Features {
			values += len(f.Data)
		}
	}
	return ErrUnlisted
}

// rowKey hashes what a model is given of a row. Zeros add nothing, so neither does padding.
func rowKey(features []input.Feature, row int) (key uint64) {
	for _, f := range features {
		if len(features) > 1 && slices.Contains([]string{input.Labels, input.Continues}, f.Name) {
			continue
		}
		name, width := seen.TextKey(f.Name), len(f.Data)/f.Shape[0]
		for i, x := range f.Data[row*width:][:width] {
			if x != 0 {
				key += seen.Cell(name+uint64(i), uint64(math.Float32bits(x)))
			}
		}
	}
	return key
}
