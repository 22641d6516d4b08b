package graph

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Attention is the options of scaled dot-product attention.
type Attention struct {
	// Heads counts those of the queries. Keys and values that are narrower have fewer
	// heads of the same width, each of which serves a run of these.
	Heads int
	// Causal lets query i see the keys up to i.
	Causal bool
	// Window, unless it is 0, lets query i see only the keys that are less than this far from i.
	Window int
	// Scale multiplies the scores. 0 means one over the square root of a head's width.
	Scale float64
	// Bias, if set, is added to the scaled scores [B Heads Tq Tk], with which it broadcasts.
	Bias Tensor
	// Offsets [B], if set, put query i of each row at the key offset+i, for Causal and Window.
	Offsets Tensor

	spans   Tensor // see Packing
	dropout float64
	noise   Tensor // names the stream of noise; its values are not read
}

// Dropping returns a with dropout on the weights of a batch of so many rows, if s is training.
func (a Attention) Dropping(s *Scope, rate float64, rows int) Attention {
	if s.Training() && rate > 0 {
		a.dropout, a.noise = rate, s.Uniform("dropout", rows)
	}
	return a
}

// Apply attends with queries [B Tq D] to the first lengths [B] of keys and values [B Tk D].
func (a Attention) Apply(queries, keys, values, lengths Tensor) Tensor {
	op := ir.Attention{Heads: a.Heads, Causal: a.Causal, Window: a.Window, Scale: a.Scale, HasOffsets: a.Offsets != Tensor{}, HasBias: a.Bias != Tensor{}}
	inputs := nodes([]Tensor{queries, keys, values, lengths})
	if op.HasOffsets {
		inputs = append(inputs, a.Offsets.node())
	}
	if op.HasSpans = (a.spans != Tensor{}); op.HasSpans {
		inputs = append(inputs, a.spans.node())
	}
	if op.HasBias {
		inputs = append(inputs, a.fullBias(queries.Dim(1), keys.Dim(1)))
	}
	if a.dropout > 0 {
		noise := a.noise.node().Op.(ir.Uniform)
		op.Dropout = ir.Dropout{Rate: a.dropout, Key: noise.Key, First: noise.First}
		inputs = append(inputs, a.noise.node().Inputs...)
	}
	y := wrap(ir.Apply(op, inputs...))
	keys.combining(keys, values) // which fails if their lengths differ
	if queries.Source() == nil { // Learned queries have no padding, whatever the keys have.
		return y.AsSequence(&Sequence{full: true})
	}
	return y.with(queries.leadingAxes())
}

// fullBias returns the bias with four axes, of which the last two are not broadcast.
func (a Attention) fullBias(queries, keys int) *ir.Node {
	bias := a.Bias.node()
	if len(bias.Shape) > 4 {
		return bias // which the op refuses
	}
	shape := bias.Shape.Padded(4)
	full := slices.Clone(shape)
	for i, size := range []int{queries, keys} {
		if full[2+i] == 1 {
			full[2+i] = size
		}
	}
	return bias.Reshape(shape).BroadcastTo(full)
}

// Distances returns how far each key of a sequence x [B T …] lies after each query, as
// [1 T T]. While text is generated, it has a row for each of the batch's, and all the keys that are kept.
func (q *Sequence) Distances(x Tensor) Tensor {
	if p := q.packed(x); p != nil {
		return p.distances
	}
	own, keys := x.Iota(x.Dim(1)).Reshape(1, x.Dim(1), 1), x.Dim(1)
	if d := q.Decoding; d != nil {
		own, keys = own.Add(d.Rows.Starts.Reshape(x.Dim(0), 1, 1)), d.Context
	}
	return x.Iota(keys).Sub(own)
}

// Rotary is the options of rotary position embedding (Su et al., 2021).
type Rotary struct {
	Heads int
	// Frequencies are the angles by which one position turns n pairs of elements.
	// Those are the first 2n of a head, and the rest stay as they are.
	Frequencies []float64
	// Interleaved pairs the elements 2i and 2i+1, and not i and n+i.
	Interleaved bool
	// Gain multiplies the pairs. 0 means 1.
	Gain float64
}

// Apply turns each head of x [B T D] by positions [T] or [B T].
func (r Rotary) Apply(x, positions Tensor) Tensor {
	if byRow := positions.ByRow(); x.Rank() == 3 && byRow.node().Shape.Equal(x.Shape()[:2]) {
		positions = byRow
	}
	if x.Rank() == 3 && positions.node().Shape.Equal(x.Shape()[:2]) { // The rows become one long row.
		n := positions.Size()
		return r.Apply(x.Reshape(1, n, x.Dim(2)), positions.Reshape(n)).Reshape(x.Shape()...).with(x.axes().values())
	}
	op := ir.Rotary{Heads: r.Heads, Frequencies: slices.Clone(r.Frequencies), Interleaved: r.Interleaved, Gain: cmp.Or(r.Gain, 1)}
	return apply(op, x, positions).with(x.axes().values())
}

// Rotary turns each head of x [B T D] by positions [T] or [B T], with the frequencies
// of base 10000. Element i of a head's first half pairs with element i of its second.
func (x Tensor) Rotary(heads int, positions Tensor) Tensor {
	r := Rotary{Heads: heads}
	if heads > 0 && x.Dim(-1)%(2*heads) == 0 { // The op refuses to turn no pairs.
		r.Frequencies = ir.RotaryFrequencies(10000, x.Dim(-1)/heads/2)
	}
	return r.Apply(x, positions)
}
