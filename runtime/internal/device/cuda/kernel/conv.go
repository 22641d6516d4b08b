package kernel

import (
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Shapes: x [B H W C], w [KH KW C/Groups F], y [B OH OW F].

const (
	// multiprocessors is an H100's count. Grids are sized for it on every card, so
	// that the order of a sum is the same on all.
	multiprocessors = 132
	// convTileDepth is kTileDepth in cu/implicit_gemm.cuh.
	convTileDepth = 16
	// minConvShare is the fewest pixels that are worth a block of their own in a
	// filter's gradient.
	minConvShare = 128
)

// A convTile is the part of a matmul that one block makes.
type convTile struct {
	rows, columns, threads int
	resident               int // blocks on a multiprocessor at once
}

// The convTiles that cu/conv.cu has kernels for.
var (
	wideTile   = convTile{128, 64, 128, 3}
	mediumTile = convTile{128, 32, 128, 3}
	narrowTile = convTile{128, 16, 128, 4}
	smallTile  = convTile{32, 32, 64, 8}
)

// convTileFor returns the largest tile that a result of that size does not leave
// mostly empty.
func convTileFor(rows, columns int) convTile {
	switch {
	case rows <= 2*smallTile.rows:
		return smallTile
	case columns <= narrowTile.columns:
		return narrowTile
	case columns <= mediumTile.columns:
		return mediumTile
	}
	return wideTile
}

// call returns a call of the launch's kernel that makes some results of rows×columns.
func (t convTile) call(l Launch, result ir.DType, rows, columns, results int, args []arg) Call {
	g := geometry{grid: [3]int{ceilDiv(rows, t.rows), ceilDiv(columns, t.columns), results}, block: [3]int{t.threads}}
	return convSource("conv.cu", l.In[0].DType, l.In[1].DType, result).call(fmt.Sprintf("%s_%dx%d", l.Op.Name(), t.rows, t.columns), g, args...)
}

// convSource returns a file with the types of cu/conv_types.cuh, and any further macros.
func convSource(file string, a, b, c ir.DType, macros ...string) Source {
	return variant(file, append([]string{"A_TYPE " + elementType(a), "B_TYPE " + elementType(b), "C_TYPE " + elementType(c)}, macros...)...)
}

// pointwise reports whether a window takes each pixel once and alone. The patches are
// then the images themselves, and cuBLAS can multiply them.
func pointwise(w ir.Window) bool {
	once := func(s ir.Slide) bool { return s.Size == 1 && s.Stride == 1 && s.Before == 0 && s.In == s.Out }
	return once(w.H) && once(w.W) && !w.Grouped()
}

// asMatMul returns the work of a pointwise launch, whose tensors are matrices along their last axis.
func asMatMul(l Launch, op ir.MatMul) Work {
	flat := func(t Tensor) Tensor {
		t.Shape = ir.Shape{t.Shape.Leading().Size(), t.Shape.Last()}
		return t
	}
	l.Op, l.In, l.Out = op, []Tensor{flat(l.In[0]), flat(l.In[1])}, []Tensor{flat(l.Out[0])}
	return lower(l)
}

// depthwise returns a call of the op's kernel in cu/depthwise.cu, that makes so many elements.
func depthwise(l Launch, w ir.Window, result ir.DType, elements int, args ...arg) Call {
	pack := channelPack(l)
	source, name := convSource("depthwise.cu", l.In[0].DType, l.In[1].DType, result), fmt.Sprintf("depthwise_%s_%d", l.Op.Name(), pack)
	return source.call(name, threads(elements/pack), windowArgs(l, w, l.In[0].Shape, args...)...)
}

// rounds tells a kernel whether to round its operands to bfloat16.
func rounds(op ir.MatMulOp) i32 { return flag(op.OperandPrecision() == ir.Bfloat16) }

// biasOf returns a convolution's bias, or else the zero Tensor.
func biasOf(l Launch, op ir.Conv) Tensor {
	if op.Bias {
		return l.In[2]
	}
	return Tensor{}
}

func conv(l Launch, op ir.Conv) Work {
	x, w, bias, y := l.In[0], l.In[1], biasOf(l, op), l.Out[0]
	pixels, filters := y.Shape[:3].Size(), y.Shape.Last()
	if op.Depthwise(x.Shape.Last(), filters) {
		return work(depthwise(l, op.Window, y.DType, y.Shape.Size(), rounds(op), x, w, bias, bias.narrow(), flag(op.Relu), y))
	}
	if c, ok := mmaConvFor(l, forwardPass, op.Groups); ok {
		return c.forward(l, op)
	}
	args := windowArgs(l, op.Window, x.Shape, i32(filters), rounds(op), x, w, bias, bias.narrow(), flag(op.Relu), y)
	return work(convTileFor(pixels, filters/op.Groups).call(l, y.DType, pixels, filters/op.Groups, op.Groups, args))
}

// phasesOf returns how many matmuls make the gradient of so many images, and the most rows of one.
// Each is for a phase: the pixels that lie whole strides apart.
func phasesOf(w ir.Window, images int) (phases, pixels int) {
	return min(w.H.Stride, w.H.In) * min(w.W.Stride, w.W.In), images * ceilDiv(w.H.In, w.H.Stride) * ceilDiv(w.W.In, w.W.Stride)
}

func convInputGrad(l Launch, op ir.ConvInputGrad) Work {
	dy, w, dx := l.In[0], l.In[1], l.Out[0]
	channels := dx.Shape.Last()
	if pointwise(op.Window) {
		return asMatMul(l, ir.MatMul{Form: ir.ABt, Precision: op.Precision})
	}
	if op.Depthwise(channels, dy.Shape.Last()) {
		return work(depthwise(l, op.Window, dx.DType, dx.Shape.Size(), rounds(op), dy, w, dx))
	}
	if c, ok := mmaConvFor(l, inputGradPass, op.Groups); ok {
		return c.inputGrad(l, op.Window)
	}
	phases, pixels := phasesOf(op.Window, dx.Shape[0])
	args := windowArgs(l, op.Window, dx.Shape, i32(dy.Shape.Last()), rounds(op), dy, w, dx)
	return work(convTileFor(pixels, channels/op.Groups).call(l, dx.DType, pixels, channels/op.Groups, phases*op.Groups, args))
}

// convFilterGrad has a small result and a long sum. So it splits the pixels of dy into
// as many shares as fill the card once, and adds up their results afterwards.
func convFilterGrad(l Launch, op ir.ConvFilterGrad) Work {
	x, dy, dw := l.In[0], l.In[1], l.Out[0]
	taps, filters, pixels := dw.Shape[:3].Size(), dw.Shape.Last(), dy.Shape[:3].Size()
	if pointwise(op.Window) {
		return asMatMul(l, ir.MatMul{Form: ir.AtB, Precision: op.Precision})
	}
	s := script{scratch: l.Scratch}
	if op.Depthwise(x.Shape.Last(), filters) {
		const residentElements, minShare = 4 * 2048, 16 // on a multiprocessor; of pixels
		share := max(ceilDiv(pixels, max(multiprocessors*residentElements/dw.Shape.Size(), 1)), minShare)
		s.inShares(dw, ceilDiv(pixels, share), func(parts Tensor) Call {
			return depthwise(l, op.Window, ir.F32, parts.Shape.Size(), rounds(op), i32(share), x, dy, parts)
		})
		return s.Work
	}
	if c, ok := mmaConvFor(l, filterGradPass, op.Groups); ok {
		return c.filterGrad(l, op.Window)
	}
	columns := filters / op.Groups
	t := convTileFor(taps, columns)
	share := t.share(taps, columns, op.Groups, pixels, convTileDepth)
	shares := ceilDiv(pixels, share)
	s.inShares(dw, shares, func(parts Tensor) Call {
		return t.call(l, ir.F32, taps, columns, shares*op.Groups, windowArgs(l, op.Window, x.Shape, i32(filters), rounds(op), i32(share), x, dy, parts))
	})
	return s.Work
}

// share returns how many of a filter gradient's pixels one block takes, in whole units.
func (t convTile) share(rows, columns, groups, pixels, unit int) int {
	room := max(multiprocessors*t.resident/(ceilDiv(rows, t.rows)*ceilDiv(columns, t.columns)*groups), 1)
	return max(ceilDiv(pixels, room*unit)*unit, minConvShare)
}

// inShares adds the commands that make dw in so many parts of float32, and add them up.
func (s *script) inShares(dw Tensor, shares int, multiplyInto func(parts Tensor) Call) {
	if shares == 1 && dw.DType == ir.F32 {
		s.add(multiplyInto(dw))
		return
	}
	size := dw.Shape.Size()
	parts := Tensor{Shape: ir.Shape{shares, size}, At: s.reserve(shares * size)}
	s.add(multiplyInto(parts))
	g := geometry{grid: [3]int{ceilDiv(size, warpSize)}, block: [3]int{warpSize * warpSize}}
	s.add(convSource("conv_parts.cu", ir.F32, ir.F32, dw.DType).call("conv_filter_grad_sum", g, parts, i32(shares), i32(size), dw))
}
