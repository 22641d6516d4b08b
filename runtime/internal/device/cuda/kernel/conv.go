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

// call returns a call of the op's kernel that makes some results of rows×columns.
func (t convTile) call(op ir.Op, rows, columns, results int, args []arg) Call {
	g := geometry{grid: [3]int{ceilDiv(rows, t.rows), ceilDiv(columns, t.columns), results}, block: [3]int{t.threads}}
	return call("conv.cu", fmt.Sprintf("%s_%dx%d", op.Name(), t.rows, t.columns), g, args...)
}

// pointwise reports whether a window takes each pixel once and alone. The patches are
// then the images themselves, and cuBLAS can multiply them.
func pointwise(w ir.Window) bool {
	once := func(s ir.Slide) bool { return s.Size == 1 && s.Stride == 1 && s.Before == 0 && s.In == s.Out }
	return once(w.H) && once(w.W) && !w.Grouped()
}

// depthwise returns a call of the op's kernel in cu/depthwise.cu, that makes so many elements.
func depthwise(l Launch, w ir.Window, elements int, args ...arg) Call {
	pack := channelPack(l)
	name := fmt.Sprintf("depthwise_%s_%d", l.Op.Name(), pack)
	return call("depthwise.cu", name, threads(elements/pack), windowArgs(l, w, l.In[0].Shape, args...)...)
}

// rounds tells a kernel whether to round its operands to bfloat16.
func rounds(op ir.MatMulOp) i32 { return flag(op.OperandPrecision() == ir.Bfloat16) }

func conv(l Launch, op ir.Conv) Work {
	x, w, y := l.In[0], l.In[1], l.Out[0]
	pixels, filters := y.Shape[:3].Size(), y.Shape.Last()
	var bias Pointer
	if op.Bias {
		bias = l.In[2].At
	}
	if op.Depthwise(x.Shape.Last(), filters) {
		return work(depthwise(l, op.Window, y.Shape.Size(), rounds(op), x, w, bias, flag(op.Relu), y))
	}
	args := windowArgs(l, op.Window, x.Shape, i32(filters), rounds(op), x, w, bias, flag(op.Relu), y)
	return work(convTileFor(pixels, filters/op.Groups).call(op, pixels, filters/op.Groups, op.Groups, args))
}

// convInputGrad makes a matmul for each phase: the pixels of dx that lie whole
// strides apart.
func convInputGrad(l Launch, op ir.ConvInputGrad) Work {
	dy, w, dx := l.In[0], l.In[1], l.Out[0]
	phases := min(op.H.Stride, op.H.In) * min(op.W.Stride, op.W.In)
	pixels, channels := dx.Shape[0]*ceilDiv(op.H.In, op.H.Stride)*ceilDiv(op.W.In, op.W.Stride), dx.Shape.Last()
	if pointwise(op.Window) {
		return matmulIn(op.Precision, l.Scratch, dx.matrix(), dy.matrix(), w.matrix().transpose(), pixels, dy.Shape.Last(), channels)
	}
	if op.Depthwise(channels, dy.Shape.Last()) {
		return work(depthwise(l, op.Window, dx.Shape.Size(), rounds(op), dy, w, dx))
	}
	args := windowArgs(l, op.Window, dx.Shape, i32(dy.Shape.Last()), rounds(op), dy, w, dx)
	return work(convTileFor(pixels, channels/op.Groups).call(op, pixels, channels/op.Groups, phases*op.Groups, args))
}

// convFilterGrad has a small result and a long sum. So it splits the pixels of dy into
// as many shares as fill the card once, and adds up their results afterwards.
func convFilterGrad(l Launch, op ir.ConvFilterGrad) Work {
	x, dy, dw := l.In[0], l.In[1], l.Out[0]
	taps, filters, pixels := dw.Shape[:3].Size(), dw.Shape.Last(), dy.Shape[:3].Size()
	if pointwise(op.Window) {
		return matmulIn(op.Precision, l.Scratch, dw.matrix(), x.matrix().transpose(), dy.matrix(), taps, pixels, filters)
	}
	size := dw.Shape.Size()
	if op.Depthwise(x.Shape.Last(), filters) {
		const residentElements, minShare = 4 * 2048, 16 // on a multiprocessor; of pixels
		share := max(ceilDiv(pixels, max(multiprocessors*residentElements/size, 1)), minShare)
		shares := ceilDiv(pixels, share)
		return inShares(l, shares, func(parts Pointer) Call {
			return depthwise(l, op.Window, shares*size, rounds(op), i32(share), x, dy, parts)
		})
	}
	columns := filters / op.Groups
	t := convTileFor(taps, columns)
	room := max(multiprocessors*t.resident/(ceilDiv(taps, t.rows)*ceilDiv(columns, t.columns)*op.Groups), 1)
	share := max(ceilDiv(pixels, room*convTileDepth)*convTileDepth, minConvShare)
	shares := ceilDiv(pixels, share)
	return inShares(l, shares, func(parts Pointer) Call {
		return t.call(op, taps, columns, shares*op.Groups, windowArgs(l, op.Window, x.Shape, i32(filters), rounds(op), i32(share), x, dy, parts))
	})
}

// inShares returns the work that makes the launch's result in so many parts, and adds them up.
func inShares(l Launch, shares int, multiplyInto func(parts Pointer) Call) Work {
	dw := l.Out[0]
	if shares == 1 {
		return work(multiplyInto(dw.At))
	}
	size := dw.Shape.Size()
	g := geometry{grid: [3]int{ceilDiv(size, warpSize)}, block: [3]int{warpSize * warpSize}}
	sum := call("conv.cu", "conv_filter_grad_sum", g, l.Scratch, i32(shares), i32(size), dw)
	return Work{Commands: []Command{multiplyInto(l.Scratch), sum}, Scratch: shares * size}
}
