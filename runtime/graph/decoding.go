package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Decoding says where the tokens [B T] of a text that is being generated stand. They
// are the next few of each row: a part of its prompt, or the one that was just chosen.
type Decoding struct {
	// Position is that of the token, as a vector of one. A model in which a layer reads
	// it is given one token of one row at a time, which is slow. Prefer [Sequence.Positions].
	Position Tensor
	// Context is the number that positions stay below.
	Context int
	// Rows is for the runtime.
	Rows DecodedRows

	perSource *map[*ir.Node]*ir.Node // see unrepeated; a pointer keeps Decoding comparable
}

// DecodedRows is what the runtime tells a graph about the rows that it decodes.
type DecodedRows struct {
	Starts    Tensor // [B]: how many tokens each row had before these
	Positions Tensor // [B T], with 0 at the padding
	// Shared [T] is the positions of every row. The rows of a graph that reads it are kept level.
	Shared Tensor
	// Origins [B Context] has, for each position of each row, the row of the caches that holds it.
	Origins Tensor
	// Beams is how many rows in turn have the same source.
	Beams int
}

// ForEachBeam repeats each row of a sequence x [B …], which was made from the source, for the beams that continue it.
func (d *Decoding) ForEachBeam(x Tensor) Tensor {
	repeated := x
	if d.Rows.Beams > 1 {
		repeated = x.Take(0, d.sources(x, x.Dim(0)*d.Rows.Beams))
	}
	if d.perSource == nil {
		d.perSource = &map[*ir.Node]*ir.Node{}
	}
	(*d.perSource)[repeated.node()] = x.node()
	return repeated
}

// sources returns the number of the source of each of so many rows, in the graph of x.
func (d *Decoding) sources(x Tensor, rows int) Tensor {
	numbers := make([]float32, rows)
	for i := range numbers {
		numbers[i] = float32(i / d.Rows.Beams)
	}
	return x.Literal(numbers, rows)
}

// unrepeated returns n with one row for each source, if it was made row by row from what ForEachBeam gave, or else nil.
func (d *Decoding) unrepeated(n *ir.Node) (once *ir.Node) {
	if d.perSource == nil || len(n.Shape) < 2 {
		return nil
	}
	known := *d.perSource
	if once, seen := known[n]; seen {
		return once
	}
	defer func() { known[n] = once }()
	inputs := slices.Clone(n.Inputs)
	switch op := n.Op.(type) {
	case ir.MatMul:
		if inputs[0] = d.unrepeated(inputs[0]); op.Form == ir.AtB {
			return nil
		}
	case ir.Normalize, ir.Func:
		for i, in := range inputs {
			if len(in.Shape) == len(n.Shape) {
				inputs[i] = d.unrepeated(in)
			}
		}
	case ir.Reshape:
		if in := d.unrepeated(inputs[0]); in != nil && inputs[0].Shape[0] == n.Shape[0] {
			return in.Reshape(slices.Concat(in.Shape[:1], n.Shape[1:]))
		}
		return nil
	default:
		return nil
	}
	if slices.Contains(inputs, nil) {
		return nil
	}
	return ir.Apply(n.Op, inputs...)
}

// attendToSource returns y, which a.Apply gave. For the one new token of each beam it computes
// that anew, with keys and values that are kept once for all the beams of a source. d may be nil.
func (d *Decoding) attendToSource(a Attention, y, queries, keys, values, lengths Tensor) Tensor {
	if d == nil || queries.Dim(1) != 1 || a != (Attention{Heads: a.Heads, Scale: a.Scale}) {
		return y
	}
	k, v := d.unrepeated(keys.node()), d.unrepeated(values.node())
	if k == nil || v == nil {
		return y
	}
	rows := queries.Dim(0)
	origins := d.sources(queries, rows).Reshape(rows, 1).BroadcastTo(rows, k.Shape[1])
	return wrap(ir.Apply(a.one(queries), queries.node(), k, v, lengths.node(), origins.node())).with(y.axes())
}

// one returns the op for a single query.
func (a Attention) one(queries Tensor) ir.AttendOne {
	return ir.AttendOne{Heads: a.Heads, Window: a.Window, Scale: cmp.Or(a.Scale, math.Sqrt(float64(a.Heads)/float64(queries.Dim(2))))}
}

// ByRow returns what [Sequence.Positions] gave, for a caller that can take [B T] as well
// as [T]. While text is generated, rows can then stand at different positions.
func (x Tensor) ByRow() Tensor {
	q := x.Source()
	if q == nil || q.Decoding == nil || x.node() != q.Decoding.Rows.Shared.node() {
		return x
	}
	return q.Decoding.Rows.Positions.AsSequence(q)
}

// attend puts the new keys and values after those that s has kept, and attends to them all.
func (d *Decoding) attend(s *Scope, a Attention, q *Sequence, queries, keys, values Tensor) Tensor {
	starts, lengths := d.Rows.Starts, q.Lengths.with(axes{})
	remember := func(name string, x Tensor) Tensor {
		cache := s.Carried(name, x.Dim(0), d.Context, x.Dim(2))
		all := apply(ir.Store{}, cache, x, starts, lengths)
		s.Update(cache, all)
		return all
	}
	steps, seen := keys.Dim(1), starts.Add(lengths)
	if queries.Dim(1) != steps && keys.Dim(0)*steps > 1 {
		ir.Failf("got queries of shape %v for keys of shape %v, want one query for each new token", queries, keys)
	}
	keys, values = remember("keys", keys), remember("values", values)
	if queries.Dim(1) > 1 { // a prompt, in which no beams have parted yet
		a.Causal, a.Offsets = true, starts
		return a.Apply(queries, keys, values, seen)
	}
	op := a.one(queries)
	inputs := nodes([]Tensor{queries, keys, values, seen, d.Rows.Origins})
	if op.Bias = (a.Bias != Tensor{}); op.Bias {
		inputs = append(inputs, a.fullBias(1, d.Context))
	}
	return wrap(ir.Apply(op, inputs...)).with(queries.leadingAxes())
}
