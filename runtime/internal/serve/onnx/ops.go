package onnx

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// lower adds the ONNX nodes for n's op. A fused op that ONNX lacks goes as its primitives.
func (t *translation) lower(n *ir.Node) string {
	in := n.Inputs
	switch op := n.Op.(type) {
	case *ir.Variable:
		return t.variable(op)
	case ir.Constant:
		return t.scalar(op.Value)
	case ir.Scheduled:
		return t.scalar(float32(op.At(t.progress)))
	case ir.Iota:
		end := t.cast(t.call("Squeeze", t.shape(n.Shape, false)), floatType) // It may be the batch.
		return t.call("Range", t.scalar(0), end, t.scalar(1))
	case ir.Func:
		return t.elementwise(op, n)
	case ir.StopGradient:
		return t.value(in[0])
	case ir.Reshape:
		return t.reshape(t.value(in[0]), op.To)
	case ir.Broadcast:
		return t.expand(t.value(in[0]), op.To)
	case *ir.Transpose:
		return t.transpose(t.value(in[0]), op.Order...)
	case ir.Slice:
		return t.call("Slice", t.value(in[0]), t.ints(op.From), t.ints(op.To), t.ints(op.Axis))
	case *ir.Place:
		return t.place(op, in)
	case ir.Reduce:
		return t.reduce(op, t.value(in[0]))
	case ir.SumSquares:
		return t.apply(onnxOp("ReduceSumSquare").with("keepdims", 0), t.value(in[0]))
	case ir.ArgMax:
		rows := in[0].Reshape(append(slices.Clip(n.Shape), in[0].Shape.Last())) // A scalar has no last axis.
		return t.cast(t.apply(onnxOp("ArgMax").with("axis", -1).with("keepdims", 0), t.value(rows)), floatType)
	case ir.MatMul:
		return t.matMul(op.Form, in[0], in[1])
	case ir.BatchMatMul:
		return t.product(op.Form, in[0], in[1])
	case ir.Gather:
		return t.call("Gather", t.value(in[0]), t.ids(in[1]))
	case ir.ScatterAdd:
		ids := ir.Floor.Of(in[1]).Reshape(append(slices.Clip(in[1].Shape), 1))
		return t.matMul(ir.AtB, ir.Equal.Of(ids, n.Graph().Add(ir.Iota{N: op.Rows})), in[0])
	case *ir.Literal:
		return t.floats(op.Shape, op.Values...)
	case ir.ArgSort:
		return t.argSort(op, in[0])
	case ir.Take:
		return t.apply(onnxOp("GatherElements").with("axis", -1), t.value(in[0]), t.ids(in[1]))
	case ir.Put:
		scatter := onnxOp("ScatterElements").with("axis", -1).withText("reduction", "add")
		return t.apply(scatter, t.expand(t.scalar(0), n.Shape), t.ids(in[1]), t.value(in[0]))
	case ir.CumSum:
		axis := t.cast(t.scalar(float32(op.Axis)), int64Type)
		return t.apply(onnxOp("CumSum").withFlag("reverse", op.Reverse), t.value(in[0]), axis)
	case ir.Conv:
		return t.conv(op.Window, in[0], in[1])
	case ir.ConvInputGrad:
		return t.convInputGrad(op.Window, in[0], in[1])
	case ir.ConvFilterGrad:
		return t.convFilterGrad(op.Window, in[0], in[1])
	case ir.Pool:
		return t.pool(op, in[0])
	case ir.Rotary:
		return t.rotary(op, in[0], in[1])
	case ir.LSTM, ir.GRU:
		if s, ok := t.recurrence(n); ok {
			return s.all
		}
	case ir.Normalize:
		if width := n.Shape.Last(); op.Center && len(n.Shape) > 0 {
			ones := t.floats(ir.Shape{width}, slices.Repeat([]float32{1}, width)...)
			return t.apply(onnxOp("LayerNormalization").withFloat("epsilon", op.Epsilon), t.value(in[0]), ones)
		}
	case ir.Side:
		return t.side(in[0], op.Index)
	case ir.Input:
		t.refuse("it reads the feature " + op.Feature + ", which is not an input of the model")
	case ir.Uniform:
		t.refuse("it draws random numbers outside training, and ONNX cannot draw the same ones")
	}
	return t.primitives(n, 0)
}

// primitives returns one of the results of n, as its expansion works it out.
func (t *translation) primitives(n *ir.Node, result int) string {
	if n.Expansion() == nil {
		t.refuse("ONNX has nothing like its op " + n.Op.Name())
	}
	return t.value(n.Expansion()[result])
}

func (t *translation) refuse(reason string) {
	ir.Failf("cannot write %s as ONNX: %s; export a bundle instead", cmp.Or(t.owner, "the model"), reason)
}

func (t *translation) reduce(op ir.Reduce, x string) string {
	axes := span(op.From, op.To)
	if op.With == ir.Add {
		return t.call("ReduceSum", x, t.ints(axes...))
	}
	return t.apply(onnxOp("ReduceMax").withList("axes", axes...), x)
}

// argSort is the second result of TopK, which also puts the first of equal elements first.
func (t *translation) argSort(op ir.ArgSort, x *ir.Node) string {
	operands := []string{t.value(x), t.ints(op.Keep)}
	results := []string{t.fresh("TopK"), t.fresh("TopK")}
	t.body = append(t.body, onnxOp("TopK").withFlag("largest", op.Descending).node(operands, results)...)
	return t.cast(results[1], floatType)
}

// place joins parts that lie end to end, and otherwise pads each and adds them.
func (t *translation) place(op *ir.Place, in []*ir.Node) string {
	parts := t.values(in)
	end, joined := 0, true
	for i, from := range op.Offsets {
		joined = joined && from == end
		end = from + in[i].Shape[op.Axis]
	}
	if joined && end == op.Size {
		return t.apply(onnxOp("Concat").with("axis", op.Axis), parts...)
	}
	for i, from := range op.Offsets {
		shape := in[i].Shape
		pads := make([]int, 2*len(shape))
		pads[op.Axis], pads[len(shape)+op.Axis] = from, op.Size-from-shape[op.Axis]
		parts[i] = t.call("Pad", parts[i], t.ints(pads...))
	}
	return t.call("Sum", parts...)
}

// matMul is product, except that the form AtB sums over all leading axes.
func (t *translation) matMul(form ir.Form, a, b *ir.Node) string {
	if form == ir.AtB {
		rows := a.Shape.Leading().Size()
		a, b = a.Reshape(ir.Shape{rows, a.Shape.Last()}), b.Reshape(ir.Shape{rows, b.Shape.Last()})
	}
	return t.product(form, a, b)
}

// product multiplies the matrices in the last two axes.
func (t *translation) product(form ir.Form, a, b *ir.Node) string {
	operand := func(n *ir.Node, transposed bool) string {
		if !transposed {
			return t.value(n)
		}
		last := len(n.Shape) - 1
		return t.transpose(t.value(n), append(span(0, last-1), last, last-1)...)
	}
	return t.call("MatMul", operand(a, form == ir.AtB), operand(b, form == ir.ABt))
}

// span returns the numbers in [from, to).
func span(from, to int) (numbers []int) {
	for i := from; i < to; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}
