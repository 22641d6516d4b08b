package ir

import "slices"

// BatchMatMul multiplies the matrices in the last two axes of its inputs, pair by
// pair. The inputs' other axes must be equal.
type BatchMatMul struct {
	Form Form
	Precision
}

func (BatchMatMul) Name() string { return "batch_matmul" }

func (op BatchMatMul) Infer(in []Shape) []Shape {
	a, b := in[0], in[1]
	if len(a) < 2 || len(b) < 2 || !a.Batch().Equal(b.Batch()) {
		Failf("cannot multiply shapes %v and %v as batches of matrices", a, b)
	}
	return []Shape{slices.Concat(a.Batch(), op.Each().Infer([]Shape{a.Matrix(), b.Matrix()})[0])}
}

// Each returns the matmul of one pair.
func (op BatchMatMul) Each() MatMul { return MatMul{Form: op.Form, Precision: op.Precision} }

func (op BatchMatMul) FLOPs(in []Shape, out Shape) int64 {
	return int64(out.Batch().Size()) * op.Each().FLOPs([]Shape{in[0].Matrix()}, out.Matrix())
}

func (op BatchMatMul) pullbacks(n *Node) []pullback {
	return op.Form.rules(n, func(f Form) Op { return BatchMatMul{f, op.Precision} })
}

func (BatchMatMul) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// Batch returns all dimensions but the last two.
func (s Shape) Batch() Shape { return s.Leading().Leading() }

// Matrix returns the last two dimensions.
func (s Shape) Matrix() Shape { return s[len(s.Batch()):] }

// Multiply returns the matmul that NumPy's matmul gives: a vector is one row on the
// left and one column on the right, and the axes before the last two broadcast.
func Multiply(a, b *Node, p Precision) *Node {
	var batch Shape
	unfit := Catch(func() { batch = broadcast(a.Shape.Batch(), b.Shape.Batch()) })
	if unfit != nil || len(a.Shape) == 0 || len(b.Shape) == 0 || a.Shape.Last() != b.Shape.Matrix()[0] {
		Failf("cannot multiply shapes %v and %v as matrices", a.Shape, b.Shape)
	}
	switch {
	case len(b.Shape) == 1:
		return Multiply(a, b.Reshape(Shape{b.Shape[0], 1}), p).Reshape(a.Shape.Leading())
	case len(a.Shape) == 1 && len(b.Shape) > 2:
		return Multiply(a.Reshape(Shape{1, a.Shape[0]}), b, p).Reshape(append(b.Shape.Batch(), b.Shape.Last()))
	case len(b.Shape) == 2:
		return Apply(MatMul{Form: AB, Precision: p}, a, b)
	}
	stretch := func(n *Node) *Node { return n.BroadcastTo(slices.Concat(batch, n.Shape.Matrix())) }
	return Apply(BatchMatMul{AB, p}, stretch(a), stretch(b))
}
