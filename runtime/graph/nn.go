package graph

import (
	"cmp"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// MatMul multiplies x [… K] by w [K N], giving [… N]. As in NumPy, w may also be a
// vector, or a batch [… K N] whose leading axes broadcast with those of x [… M K].
func (x Tensor) MatMul(w Tensor) Tensor {
	if multiply := x.node().Graph().Factored(w.node()); multiply != nil {
		return Tensor(multiply(ir.Value(x), false))
	}
	return wrap(ir.Multiply(x.node(), w.node(), x.precision())).multiplying(x, w)
}

// precision is that of the scope which is being built, wherever x was made.
func (x Tensor) precision() ir.Precision { return x.node().Graph().Precision }

// CrossEntropy returns -log softmax(x)[label] for logits x [… C] and class ids [...].
func (x Tensor) CrossEntropy(labels Tensor) Tensor { return x.SmoothedCrossEntropy(labels, 0) }

// SmoothedCrossEntropy is CrossEntropy, with a share of each label spread evenly over all the classes.
func (x Tensor) SmoothedCrossEntropy(labels Tensor, share float64) Tensor {
	return apply(ir.CrossEntropy{Smoothing: float32(share)}, x, labels).with(x.leadingAxes().merged(labels.axes().values()))
}

// MatMulT multiplies x [… K] by the transpose of w [N K], giving [… N].
func (x Tensor) MatMulT(w Tensor) Tensor {
	if multiply := x.node().Graph().Factored(w.node()); multiply != nil {
		return Tensor(multiply(ir.Value(x), true))
	}
	return apply(ir.MatMul{Form: ir.ABt, Precision: x.precision()}, x, w).multiplyingT(x, w)
}

// Standardize returns (x - mean) / √(variance + epsilon), along the last axis.
func (x Tensor) Standardize(epsilon float64) Tensor {
	return apply(ir.Normalize{Center: true, Epsilon: float32(epsilon)}, x).with(x.axes().values())
}

// NormalizeRMS returns x / √(mean(x²) + epsilon), along the last axis.
func (x Tensor) NormalizeRMS(epsilon float64) Tensor {
	return apply(ir.Normalize{Epsilon: float32(epsilon)}, x).with(x.axes().values())
}

// Softmax returns exp(x) / Σ exp(x) along an axis.
func (x Tensor) Softmax(axis int) Tensor {
	e := x.belowMax(axis).Exp()
	return e.Div(e.fold(ir.Add, axis))
}

// LogSoftmax returns x - log Σ exp(x) along an axis.
func (x Tensor) LogSoftmax(axis int) Tensor {
	x = x.belowMax(axis)
	return x.Sub(x.Exp().fold(ir.Add, axis).Log())
}

// belowMax shifts x so that Exp cannot overflow. No shift changes a softmax, so it needs no gradient.
func (x Tensor) belowMax(axis int) Tensor { return x.Sub(x.fold(ir.Max, axis).StopGradient()) }

// fold reduces an axis, and leaves it with size 1.
func (x Tensor) fold(with ir.Func, axis int) Tensor {
	shape, axis := x.Shape(), x.node().Shape.Axis(axis)
	shape[axis] = 1
	return wrap(x.node().ReduceTo(with, shape)).with(x.axes().values().clearing(1 << axis))
}

// Gather returns the rows [… D] of the table x [V D] that ids [...] name.
func (x Tensor) Gather(ids Tensor) Tensor {
	return apply(ir.Gather{}, x, ids).with(cmp.Or(ids.axes().values(), x.axes().values().clearing(allAxes)))
}

// LSTM runs a long short-term memory from the states h and c [B H].
// x [B T 4H] is the input's part of the input, forget, candidate and
// output gates, and w [H 4H] gives the recurrent part. It returns h at each time,
// and both states after the last.
func (x Tensor) LSTM(w, h, c Tensor) (y, lastH, lastC Tensor) {
	y = apply(ir.LSTM{Precision: x.precision()}, x, w, h, c).with(x.leadingAxes())
	state := y.axes().without(1)
	return y, wrap(y.node().Side(ir.LSTMLastH)).with(state), wrap(y.node().Side(ir.LSTMLastC)).with(state)
}

// GRU runs a gated recurrent unit from the state h [B H], by PyTorch's formula. x [B T 3H]
// is the input's part of the reset, update and candidate gates, and w [H 3H] and b [3H]
// give the recurrent part. It returns h at each time, and after the last.
func (x Tensor) GRU(w, b, h Tensor) (y, last Tensor) {
	y = apply(ir.GRU{Precision: x.precision()}, x, w, b, h).with(x.leadingAxes())
	return y, wrap(y.node().Side(ir.GRULast)).with(y.axes().without(1))
}
