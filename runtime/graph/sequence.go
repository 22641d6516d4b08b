package graph

import (
	"cmp"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Sequence describes the first two axes of a tensor [B T …]: which positions are
// real, and where they stand. Rows are padded on the right. It travels with the
// tensor through every op, and [Scope.Sequence] returns it.
type Sequence struct {
	// Tokens are the ids, if the sequence came from text.
	Tokens Tensor
	// Vocabulary is the number that the ids are below.
	Vocabulary int
	// Lengths [B] counts each row's real positions.
	Lengths Tensor
	// Continues [B] is 1 for a row that goes on from the batch before, and
	// otherwise 0. It is nil if no row ever does.
	Continues *Tensor
	// Decoding is nil unless text is being generated.
	Decoding *Decoding
	// Packing is nil unless a row has several examples.
	Packing *Packing

	full      bool      // there is no padding
	positions Tensor    // if a layer has set them
	origin    *Sequence // that this one was derived from, or nil
	basis     *ir.Node  // the lengths that Lengths follow by a timeline, or nil
}

// Sequence describes x [B T …]. A tensor that was given no lengths, such as the
// patches of an image, has no padding. The lengths follow a time axis that has been
// sliced, strided or given a prefix.
func (s *Scope) Sequence(x Tensor) *Sequence {
	if x.Rank() < 2 {
		ir.Failf("got a tensor of shape %v, want a sequence: [batch, time, ...]", x)
	}
	a, rows, steps := x.axes(), x.Dim(0), x.Dim(1)
	if q := s.settings.Sequence; q != nil && q.Tokens.Source() != q && q.rows(0) == rows && (a.source == nil || a.source.origin == nil) {
		return q // A task in Go has described its input itself, in Settings.
	}
	// A time axis that was taken apart and put together again is known only by its size. In the
	// task's first text any axis of that size counts, which released layers rely on.
	rebuilt := a.source != nil && a.time>>2 == 0 && a.source.rows(rows) == rows && a.steps == steps &&
		(a.picked || a.stepped || a.batch&a.time != 0 || s.settings.Sequence != nil && a.source.root() == s.settings.Sequence.root())
	if !a.time.has(1) && !rebuilt {
		return &Sequence{Lengths: x.Const(float64(steps)).BroadcastTo(rows), full: true}
	}
	if a.steps == steps && (!a.time.has(1) || a.line.shift == 0 && !a.line.gapped) {
		a.line = unchanged
	}
	q := a.source
	switch {
	case q.full:
		q = q.derived()
		q.Lengths = x.Const(float64(steps)).BroadcastTo(rows)
	case q.rows(rows) != rows:
		ir.Failf("got a sequence of shape %v, but its lengths are for %d rows; set its lengths anew", x, q.rows(rows))
	case a.line.gapped:
		ir.Failf("got a sequence of shape %v in which positions were joined on after the padding, or reordered; put the padded part last, or set the lengths anew", x)
	case a.line != unchanged || steps < a.steps:
		q = q.derived()
		q.Lengths = s.clip(q.Lengths, a.line, steps)
		q.basis = a.source.padding()
		s.bases[q.Lengths.node()] = q.basis
	}
	s.clipped[clipping{q.Lengths.node(), unchanged, steps}] = q.Lengths
	return q
}

// Source returns the sequence that x was made from, or nil. Unlike [Scope.Sequence],
// it is also there once the time axis has been moved or pooled.
func (x Tensor) Source() *Sequence { return x.axes().source }

// AsSequence returns x [B T …] with the lengths and positions of q.
func (x Tensor) AsSequence(q *Sequence) Tensor {
	if x.Rank() < 2 {
		ir.Failf("got a tensor of shape %v, want a sequence: [batch, time, ...]", x)
	}
	if rows := q.rows(x.Dim(0)); rows != x.Dim(0) {
		ir.Failf("got lengths of shape %v for a sequence of shape %v, want one length for each row", q.Lengths, x)
	}
	return x.with(axes{source: q, steps: x.Dim(1), line: unchanged, batch: 1, time: 1 << 1, vocabulary: x.axes().vocabulary})
}

// WithLengths returns x [B T …] with new lengths [B], which are rounded down and kept within [0, T].
func (s *Scope) WithLengths(x, lengths Tensor) Tensor {
	if x.Rank() < 2 || lengths.Rank() != 1 || lengths.Dim(0) != x.Dim(0) {
		ir.Failf("got lengths of shape %v for a tensor of shape %v, want [batch] and [batch, time, ...]", lengths, x)
	}
	q := &Sequence{origin: &Sequence{}}
	if old := x.Source(); old != nil {
		if q = old.derived(); q.rows(x.Dim(0)) != x.Dim(0) {
			q.Continues = nil
		}
	}
	if q.Decoding != nil {
		ir.Failf("cannot generate text one token at a time, since this layer sets the lengths of the sequence")
	}
	q.Lengths, q.full = s.clip(lengths, unchanged, x.Dim(1)), false
	q.basis = s.bases[q.Lengths.node()]
	return x.AsSequence(q)
}

// WithPositions returns x [B T …] with new positions: [T] for all rows, or [B T].
func (s *Scope) WithPositions(x, positions Tensor) Tensor {
	q := s.Sequence(x).derived()
	if given := positions.node().Shape; !given.Equal(x.Shape()[1:2]) && !given.Equal(x.Shape()[:2]) {
		ir.Failf("got positions of shape %v for a sequence of shape %v, want [time] or [batch, time]", positions, x)
	}
	q.positions = positions.with(axes{})
	return x.AsSequence(q)
}

// Reverse returns x [B T …] with the real positions of each row in the opposite order.
// The padding stays on the right, and no row continues the batch before.
func (s *Scope) Reverse(x Tensor) Tensor {
	q, rows, steps := s.Sequence(x).derived(), x.Dim(0), x.Dim(1)
	if q.Decoding != nil {
		ir.Failf("cannot generate text one token at a time, since this layer reverses the sequence")
	}
	q.Continues = nil
	times, lengths := x.Iota(steps), q.Lengths.with(axes{}).Reshape(rows, 1)
	from := Where(lengths.Greater(times), lengths.Plus(-1).Sub(times), times)
	ids := from.Add(x.Iota(rows).Times(float64(steps)).Reshape(rows, 1))
	table := x.with(axes{}).Reshape(rows*steps, x.Size()/(rows*steps))
	return table.Gather(ids).Reshape(x.Shape()...).withIDsOf(x).AsSequence(q)
}

// A clipping is lengths, and the time axis that they must fit.
type clipping struct {
	lengths *ir.Node
	line    timeline
	steps   int
}

// clip makes lengths safe for kernels. Equal requests get one tensor, so their sequences agree.
func (s *Scope) clip(lengths Tensor, line timeline, steps int) Tensor {
	key := clipping{lengths.node(), line, steps}
	if _, ok := s.clipped[key]; !ok {
		whole, zero := line.of(lengths.with(axes{})).Floor(), s.Const(0)
		s.clipped[key] = Where(whole.Greater(zero), whole, zero).Minimum(s.Const(float64(steps))).StopGradient() // NaN becomes 0 too
	}
	return s.clipped[key]
}

// AsTokens returns x as token ids that are below vocabulary, for an embedding to look up.
func (x Tensor) AsTokens(vocabulary int) Tensor {
	a := x.axes()
	a.vocabulary = vocabulary
	return x.with(a)
}

// Vocabulary returns the number that the token ids x are below, or 0 if x holds
// none. Ids stay ids through reshapes, slices, Concat and Where.
func (s *Scope) Vocabulary(x Tensor) int {
	if q := s.settings.Sequence; q != nil && q.Tokens == x {
		return q.Vocabulary
	}
	return x.axes().vocabulary
}

// SharesOrigin reports whether x and y were made from the same sequence of the input.
func (x Tensor) SharesOrigin(y Tensor) bool {
	return x.Source() != nil && y.Source() != nil && x.Source().root() == y.Source().root()
}

func (q *Sequence) root() *Sequence { return cmp.Or(q.origin, q) }

// Padded reports whether some positions may be padding.
func (q *Sequence) Padded() bool { return !q.full }

func (q *Sequence) derived() *Sequence {
	copied := *q
	copied.origin = q.root()
	return &copied
}

// rows returns how many rows the lengths are for, or otherwise if any number will do.
func (q *Sequence) rows(otherwise int) int {
	if q.full {
		return otherwise
	}
	return q.Lengths.Size()
}

// agrees reports whether two sequences are sure to have their padding in the same places.
func (q *Sequence) agrees(other *Sequence) bool {
	return q.full || other.full || q.padding() == other.padding()
}

// padding identifies the lengths that decide where q's padding is.
func (q *Sequence) padding() *ir.Node { return cmp.Or(q.basis, q.Lengths.node()) }

// Positions returns the position of each time of a sequence x [B T …], as [T].
// Those of packed rows, and those that a layer has set for each row, are [B T].
func (q *Sequence) Positions(x Tensor) Tensor {
	positions := q.positions
	switch {
	case positions != Tensor{}:
		if positions.Dim(-1) != x.Dim(1) {
			ir.Failf("got a sequence of shape %v, but its positions have shape %v; set its positions anew", x, positions)
		}
	case q.packed(x) != nil:
		positions = q.Packing.Positions
	case q.Decoding != nil:
		positions = q.Decoding.Rows.Shared
	default:
		positions = x.Iota(x.Dim(1))
	}
	if q.Decoding == nil {
		return positions
	}
	return positions.with(axes{source: q, steps: x.Dim(1), line: unchanged, time: 1 << (positions.Rank() - 1)})
}

// Mask returns 1 at the real positions of a sequence x [B T …] and 0 at its padding, as [B T].
func (q *Sequence) Mask(x Tensor) Tensor {
	roles := x.axes().values().clearing(allAxes &^ 0b11)
	if p := q.packed(x); p != nil {
		return p.mask.with(roles)
	}
	return q.Lengths.Reshape(x.Dim(0), 1).Greater(x.Iota(x.Dim(1))).with(roles)
}

// Over attends with queries [B Tq D] to the sequence of keys and values [B Tk D], and
// never to its padding, so an empty row gives zeros. While that sequence is generated,
// it keeps the keys and values of the earlier tokens in s.
func (a Attention) Over(s *Scope, queries, keys, values Tensor) Tensor {
	if keys.Source() == nil {
		return a.over(s, s.Sequence(values), queries, keys, values)
	}
	return a.over(s, s.Sequence(keys), queries, keys, values)
}

// OverText is Over, for keys that have no sequence of their own and belong to the task's first.
func (a Attention) OverText(s *Scope, queries, keys, values Tensor) Tensor {
	if q := s.settings.Sequence; q != nil && keys.Source() == nil && values.Source() == nil {
		return a.over(s, q, queries, keys, values)
	}
	return a.Over(s, queries, keys, values)
}

func (a Attention) over(s *Scope, q *Sequence, queries, keys, values Tensor) Tensor {
	d := q.Decoding
	if d == nil {
		if p := q.packed(keys); p != nil {
			a.spans = p.Spans
		}
		y := a.Apply(queries, keys, values, q.Lengths)
		if own := queries.Source(); own != nil {
			y = own.Decoding.attendToSource(a, y, queries, keys, values, q.Lengths)
		}
		if own := queries.Source(); q.full || own != nil && own.Lengths == q.Lengths {
			return y
		}
		// The kernels always read one key, which in an empty row is padding.
		return Where(q.Lengths.with(axes{}).Reshape(y.Dim(0), 1, 1), y, s.Const(0))
	}
	return d.attend(s, a, q, queries, keys, values)
}
