package ir

import "slices"

// Transpose reorders axes: axis i of the result is axis Order[i] of the input.
type Transpose struct{ Order []int }

func (*Transpose) Name() string { return "transpose" }

func (op *Transpose) Infer(in []Shape) []Shape {
	if !slices.Equal(slices.Sorted(slices.Values(op.Order)), firstAxes(len(in[0]))) {
		Failf("cannot put the axes of shape %v in the order %v; name each axis once", in[0], Shape(op.Order))
	}
	out := make(Shape, len(op.Order))
	for i, axis := range op.Order {
		out[i] = in[0][axis]
	}
	return []Shape{out}
}

func (op *Transpose) pullbacks(*Node) []pullback {
	return []pullback{func(dy *Node) *Node {
		back := make([]int, len(op.Order))
		for i, axis := range op.Order {
			back[axis] = i
		}
		return dy.Transpose(back...)
	}}
}

func (*Transpose) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// Walk returns the result's axes, and the input's stride along each. It leaves out
// those of size 1 and joins those that stay neighbours, but keeps at least one.
func (op *Transpose) Walk(in Shape) (sizes Shape, strides []int) {
	for _, axis := range op.Order {
		size, stride := in[axis], in[axis+1:].Size()
		switch last := len(sizes) - 1; {
		case size == 1:
		case last >= 0 && strides[last] == size*stride:
			sizes[last], strides[last] = sizes[last]*size, stride
		default:
			sizes, strides = append(sizes, size), append(strides, stride)
		}
	}
	if sizes == nil {
		return Shape{1}, []int{1}
	}
	return sizes, strides
}

// Transpose returns n with its axes in the given order. That is a view if no element moves.
func (n *Node) Transpose(order ...int) *Node {
	op := &Transpose{order}
	shape := op.Infer([]Shape{n.Shape})[0]
	if sizes, _ := op.Walk(n.Shape); len(sizes) == 1 {
		return n.Reshape(shape)
	}
	return Apply(op, n)
}

// OfMatrices reports whether op swaps the last two axes, and no others.
func (op *Transpose) OfMatrices() bool {
	last := len(op.Order) - 1
	return last > 0 && slices.Equal(op.Order, append(firstAxes(last-1), last, last-1))
}

// firstAxes returns 0, 1, …, n-1.
func firstAxes(n int) []int {
	axes := make([]int, n)
	for i := range axes {
		axes[i] = i
	}
	return axes
}
