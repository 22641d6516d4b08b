package kernel

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// maxWindowElements is the largest tensor of a convolution or a pool. Their kernels
// count in ints, and may count a tile beyond the end.
const maxWindowElements = 1<<31 - 1<<16

func checkWindowSize(s ir.Shape) {
	if s.Size() > maxWindowElements {
		ir.Failf("a tensor of shape %v has more than the %d elements that a window can slide over; make the batch smaller",
			s, maxWindowElements)
	}
}

// windowArgs returns the WINDOW_PARAMS of cu/window.cuh for a launch whose window
// slides over images of that shape, and then the rest.
func windowArgs(l Launch, w ir.Window, images ir.Shape, rest ...arg) []arg {
	for _, t := range slices.Concat(l.In, l.Out) {
		checkWindowSize(t.Shape)
	}
	args := []arg{i32(images[0]), i32(images.Last()), i32(w.Groups)}
	for _, s := range []ir.Slide{w.H, w.W} {
		args = append(args, i32(s.In), i32(s.Out), i32(s.Size), i32(s.Stride), i32(s.Dilation), i32(s.Before))
	}
	return append(args, rest...)
}

// pool lowers ir.Pool and ir.PoolGrad, whose kernels bear the op's name and take
// its inputs and then its result.
func pool(l Launch, w ir.Window) Work {
	result, pack := l.Out[0].Shape, channelPack(l)
	var operands []arg
	for _, t := range slices.Concat(l.In, l.Out) {
		operands = append(operands, t)
	}
	operands = append(operands, l.Out[0].narrow())
	name := fmt.Sprintf("%s_%d", l.Op.Name(), pack)
	return work(call("pool.cu", name, threads(result.Size()/pack), windowArgs(l, w, result, operands...)...))
}

// channelPack returns how many adjacent channels a thread can move at once, in all of a launch's tensors.
func channelPack(l Launch) int {
	pack := 4
	for _, t := range slices.Concat(l.In, l.Out) {
		for l.Out[0].Shape.Last()%pack != 0 || t.At%Pointer(4*pack) != 0 {
			pack /= 2
		}
	}
	return pack
}
