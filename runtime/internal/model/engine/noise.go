package engine

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// Outside training, a sample's noise must not depend on the batch that it is in, nor on
// its place in the pass, which buckets change. So it is keyed by the sample's values,
// and by how many equal samples came before it.

// The features that have each row's key, in two parts that float32 holds.
const (
	keyLow  = "noise key/low"
	keyHigh = "noise key/high"
)

func isNoiseKey(op ir.Op) bool {
	in, ok := op.(ir.Input)
	return ok && (in.Feature == keyLow || in.Feature == keyHigh)
}

func drawsNoise(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Feeds, func(f plan.Feed) bool { return isNoiseKey(f.Op) })
}

// noiseKeyInputs returns what [graph.Batch.NoiseKeys] takes.
func (s *step) noiseKeyInputs() [2]graph.Tensor {
	return [2]graph.Tensor{s.input(keyLow, []int{s.rows()}), s.input(keyHigh, []int{s.rows()})}
}

// hashRows returns a hash of each row of a batch. It passes over zeros, and so over padding.
func hashRows(features []input.Feature) []uint64 {
	hashes := make([]uint64, features[0].Shape[0])
	for which, f := range features {
		width := len(f.Data) / len(hashes)
		for row := range hashes {
			hash := ir.MixKey(hashes[row], uint64(which))
			for i, x := range f.Data[row*width:][:width] {
				if x != 0 {
					hash = ir.MixKey(hash, uint64(i)<<32|uint64(math.Float32bits(x)))
				}
			}
			hashes[row] = hash
		}
	}
	return hashes
}

// noiseKeys counts the rows of a pass that have each hash.
type noiseKeys struct{ seen map[uint64]uint64 }

// next returns the keys of the rows that have these hashes.
func (k *noiseKeys) next(hashes []uint64) (keys []uint64) {
	if k.seen == nil {
		k.seen = map[uint64]uint64{}
	}
	for _, hash := range hashes {
		keys = append(keys, ir.MixKey(hash, k.seen[hash]))
		k.seen[hash]++
	}
	return keys
}

func keyFeatures(keys []uint64) []input.Feature {
	low, high := input.Feature{Name: keyLow}, input.Feature{Name: keyHigh}
	for _, key := range keys {
		low.Data, high.Data = append(low.Data, float32(key%ir.MaxID)), append(high.Data, float32(key/ir.MaxID%ir.MaxID))
	}
	return []input.Feature{low, high}
}
