package graph

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A timeline says what has become of a sequence's time axis through slices, prefixes
// and strides: a row of length n now has ⌈(n·up + shift) / down⌉ real positions.
type timeline struct {
	up, down, shift int
	gapped          bool // positions were reordered, or joined on after the padding, so no length describes a row
	mixed           bool // they were reordered, or came from another sequence, so no later cut restores the lengths
}

var unchanged = timeline{up: 1, down: 1}

// shifted adds positions before the first, or removes them if by is negative.
func (t timeline) shifted(by int) timeline {
	t.shift += by * t.down
	return t
}

// scaled makes to positions of every from.
func (t timeline) scaled(to, from int) timeline {
	up, down, shift := t.up*to, t.down*from, t.shift*to
	common := gcd(gcd(up, down), shift)
	t.up, t.down, t.shift = up/common, down/common, shift/common
	return t
}

func gcd(a, b int) int {
	return int(new(big.Int).GCD(nil, nil, big.NewInt(int64(a)), big.NewInt(int64(b))).Int64())
}

// shorter is for a tensor that is made from two views of one sequence, and is real where both are.
func (t timeline) shorter(other timeline) timeline {
	if other.shift*t.down < t.shift*other.down {
		t, other = other, t
	}
	t.gapped, t.mixed = t.gapped || other.gapped, t.mixed || other.mixed
	return t
}

// of returns the new lengths, before they are rounded down.
func (t timeline) of(lengths Tensor) Tensor {
	if t == unchanged {
		return lengths
	}
	return lengths.Times(float64(t.up)).Plus(float64(t.shift + t.down - 1)).Div(lengths.Const(float64(t.down)))
}

// paddedAxis returns the first axis that runs over the time of a padded sequence. It
// is -1 if there is none, or if that axis also runs over the batch.
func (a axes) paddedAxis() int {
	axis := bits.TrailingZeros64(uint64(a.time))
	if a.time == 0 || a.source.full || a.batch.has(axis) {
		return -1
	}
	return axis
}

// span returns the size of the padded axis, or 0 if there is none.
func (a axes) span(shape ir.Shape) int {
	if axis := a.paddedAxis(); axis >= 0 {
		return shape[axis]
	}
	return 0
}

// retimed returns x with the roles a and the timeline t. Cuts and joins that restore
// the size of the axis, as in a causal convolution, also restore the lengths.
func (x Tensor) retimed(a axes, t timeline) Tensor {
	if a.line = t; t.up == t.down && !t.mixed && a.span(x.node().Shape) == a.steps {
		a.line = unchanged
	}
	return x.with(a)
}

// reordered is for a tensor whose positions along an axis were picked in any order.
func (a axes) reordered(axis int) axes {
	if axis == a.paddedAxis() {
		a.line.gapped, a.line.mixed = true, true
	}
	return a
}

// slicing gives x the roles of the tensor that it was cut from.
func (x Tensor) slicing(whole Tensor, axis, from int) Tensor {
	a := whole.axes()
	if whole.Role(axis) == BatchAxis {
		a.firstRow += from
	}
	if axis != a.paddedAxis() {
		return x.with(a)
	}
	a.picked = a.picked || x.Dim(axis) == 1
	return x.retimed(a, a.line.shifted(-from))
}

// reshaping gives x the roles of the tensor whose elements it has.
func (x Tensor) reshaping(old Tensor) Tensor {
	a := old.reshapedAxes(x.node().Shape)
	from, to := old.axes().span(old.node().Shape), a.span(x.node().Shape)
	if from == to || from == 0 || to == 0 {
		return x.with(a)
	}
	return x.retimed(a, a.line.scaled(to, from))
}

// sliding gives the roles a to x, the result of windows that moved over the axes from 1 on.
// A row gets as many positions as it would have if it stood alone.
func (x Tensor) sliding(a axes, windows ...ir.Sliding) Tensor {
	axis := a.paddedAxis()
	if axis < 1 || axis > len(windows) {
		return x.with(a)
	}
	w, line := windows[axis-1], a.line
	if !w.Same {
		line = line.shifted(w.Before + w.After + 1 - w.Span())
	}
	return x.retimed(a, line.scaled(1, w.Stride))
}

// concatenating gives x the roles of the parts that were joined along an axis.
func (x Tensor) concatenating(axis int, parts []Tensor) Tensor {
	x = x.joining(axis, parts).withIDsOf(parts...)
	if x.Role(axis) == BatchAxis {
		return x.rejoiningRows(axis, parts)
	}
	first := slices.IndexFunc(parts, func(part Tensor) bool { return part.axes().paddedAxis() == axis })
	a := x.axes()
	if a.picked && a.time == 0 && axis == 1 && x.Rank() > 2 && len(parts) == x.Dim(1) && len(parts) > 1 && len(parts) != a.steps {
		a.time = 1 << axis // Some of the times were stacked, and which is not known.
		return x.with(a.reordered(axis))
	}
	if first < 0 || a.paddedAxis() != axis {
		return x
	}
	line := parts[first].axes().line.shifted(x.Dim(axis) - parts[first].Dim(axis))
	line.gapped = line.gapped || first < len(parts)-1
	line.mixed = slices.ContainsFunc(parts, func(part Tensor) bool {
		b := part.axes()
		return b.paddedAxis() == axis && (b.line.mixed || !b.source.agrees(a.source))
	})
	return x.retimed(a, line)
}

// rejoiningRows is for a batch that was cut up, and joined in any order: each row keeps its length.
func (x Tensor) rejoiningRows(axis int, parts []Tensor) Tensor {
	a, n := x.axes(), x.Dim(axis)
	if a.source.full || a.source.rows(n) != n {
		return x
	}
	var rows []float32
	moved := false
	for _, part := range parts {
		b := part.axes()
		if b.source != a.source || b.firstRow+part.Dim(axis) > n {
			return x
		}
		moved = moved || b.firstRow != len(rows)
		for i := range part.Dim(axis) {
			rows = append(rows, float32(b.firstRow+i))
		}
	}
	if a.firstRow = 0; moved {
		old := a.source
		a.source = old.takeRows(x.Literal(rows, n))
		a.source.basis = old.padding() // so that x may still be added to what it was made from
	}
	return x.with(a)
}
