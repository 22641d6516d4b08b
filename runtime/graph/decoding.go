package graph

import (
	"cmp"
	"math"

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
	beams := d.Rows.Beams
	if beams == 1 {
		return x
	}
	rows := make([]float32, x.Dim(0)*beams)
	for i := range rows {
		rows[i] = float32(i / beams)
	}
	return x.Take(0, x.Literal(rows, len(rows)))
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
	op := ir.AttendOne{Heads: a.Heads, Window: a.Window, Scale: cmp.Or(a.Scale, math.Sqrt(float64(a.Heads)/float64(queries.Dim(2))))}
	inputs := nodes([]Tensor{queries, keys, values, seen, d.Rows.Origins})
	if op.Bias = (a.Bias != Tensor{}); op.Bias {
		inputs = append(inputs, a.fullBias(1, d.Context))
	}
	return wrap(ir.Apply(op, inputs...)).with(queries.leadingAxes())
}
