package opcheck

import (
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A window is an ir.Window that is yet to be laid over images.
type window struct {
	size, stride [2]int
	same         bool

	dilation, padding, groups int
}

func square(size, stride int, same bool) window {
	return window{size: [2]int{size, size}, stride: [2]int{stride, stride}, same: same}
}

func (w window) with(dilation, padding, groups int) window {
	w.dilation, w.padding, w.groups = dilation, padding, groups
	return w
}

func (w window) over(images ir.Shape) ir.Window {
	along := func(axis int) ir.Sliding {
		return ir.Sliding{Size: w.size[axis], Stride: w.stride[axis], Dilation: w.dilation, Same: w.same, Before: w.padding, After: w.padding}
	}
	laid := ir.NewWindow(images, along(0), along(1))
	laid.Groups = max(w.groups, 1)
	return laid
}

func (w window) String() string {
	return fmt.Sprint(dimensions(w.size[:]), " by ", dimensions(w.stride[:]), mention(w.same, "same"),
		mention(w.dilation > 1, fmt.Sprint("dilation ", w.dilation)), mention(w.padding > 0, fmt.Sprint("padding ", w.padding)), mention(w.groups > 1, fmt.Sprint("groups ", w.groups)))
}

func (t *table) images() {
	for _, c := range []struct {
		images  ir.Shape
		window  window
		filters int
	}{
		{ir.Shape{1, 1, 1, 1}, square(1, 1, false), 1},
		{ir.Shape{2, 12, 12, 1}, square(5, 1, true), 20},
		{ir.Shape{2, 7, 6, 20}, square(5, 1, true), 50},
		{ir.Shape{3, 9, 7, 3}, square(3, 2, true), 7},
		{ir.Shape{2, 8, 6, 4}, square(2, 2, false), 8},
		{ir.Shape{2, 8, 9, 5}, square(3, 2, false), 33},                                          // a row that no window covers
		{ir.Shape{2, 7, 8, 2}, square(2, 3, true), 3},                                            // gaps between windows
		{ir.Shape{1, 2, 3, 33}, square(5, 1, true), 2},                                           // a window wider than the image
		{ir.Shape{2, 5, 11, 3}, window{size: [2]int{2, 4}, stride: [2]int{1, 3}, same: true}, 5}, // uneven padding
		{ir.Shape{1, 5, 3, 67}, square(1, 1, false), 129},
		{ir.Shape{1, 4, 3, 132}, square(3, 1, true), 68},
		{ir.Shape{3, 9, 9, 37}, square(3, 1, true), 70},
		{ir.Shape{3, 8, 8, 20}, square(3, 1, true), 20},
		{ir.Shape{2, 8, 8, 8}, square(3, 1, true), 8},
		{ir.Shape{2, 5, 5, 6}, square(1, 1, false), 6},
		{ir.Shape{41, 11, 11, 1}, square(2, 1, true), 3}, // a long sum for the filter's gradient
		{ir.Shape{70, 2, 1, 3}, square(2, 3, true), 5},   // a stride beyond the image
	} {
		t.conv(c.images, c.window, c.filters)
		t.pool(c.images, c.window)
	}
	t.pool(ir.Shape{2, 8, 6, 4}, square(3, 2, false).with(1, 1, 1))
	t.groupedConvs()
	images, w := ir.Shape{2, 5, 4, 4}, square(3, 1, true)
	t.misalign(func() {
		t.conv(images, w, 8)
		t.pool(images, w)
	})
	for _, e := range epilogues {
		note, in := finished(e, 5, images, ir.Shape{3, 3, 4, 5})
		t.sums("epilogue"+note, ir.Conv{Window: w.over(images), Epilogue: e}, 36, in...)
	}
	special := whole(images...).with(map[int]float32{0: nan, 37: inf, 78: -inf, 159: nan})
	t.add("special", ir.Conv{Window: w.over(images), Epilogue: ir.Epilogue{Relu: true}}, exact, special, whole(3, 3, 4, 5))
	t.maxPool("special", w, special)
	t.maxPool("minus inf", w, cycle([]float32{-inf}, images...))
}

// groupedConvs are those with groups, a dilation, or padding by number.
func (t *table) groupedConvs() {
	t.conv(ir.Shape{2, 4, 3, 5}, square(1, 1, false).with(1, 2, 1), 6)
	t.conv(ir.Shape{2, 9, 8, 3}, square(3, 2, false).with(2, 1, 1), 5) // phases that no tap meets
	t.conv(ir.Shape{2, 9, 8, 4}, square(4, 2, true).with(3, 0, 2), 6)
	t.conv(ir.Shape{3, 7, 7, 24}, square(3, 1, true).with(1, 0, 3), 12)
	t.conv(ir.Shape{2, 3, 3, 6}, square(1, 1, false).with(1, 0, 2), 4)
	t.conv(ir.Shape{3, 7, 6, 8}, square(3, 1, true).with(1, 0, 8), 8) // depthwise from here on
	t.conv(ir.Shape{2, 9, 8, 6}, square(3, 2, false).with(1, 1, 6), 6)
	t.conv(ir.Shape{1, 5, 6, 3}, square(2, 3, false).with(2, 2, 3), 3)
	x := ir.Shape{2, 5, 4, 4}
	for _, e := range epilogues {
		note, in := finished(e, 4, x, ir.Shape{3, 3, 1, 4})
		t.sums("groups 4 epilogue"+note, ir.Conv{Window: square(3, 1, true).with(1, 0, 4).over(x), Epilogue: e}, 9, in...)
	}
}

func (t *table) conv(x ir.Shape, over window, filters int) {
	w := over.over(x)
	filter, y := ir.Shape{w.H.Size, w.W.Size, x.Last() / w.Groups, filters}, ir.Shape{x[0], w.H.Out, w.W.Out, filters}
	t.sums(over.String(), ir.Conv{Window: w, Epilogue: ir.Epilogue{Bias: true}}, w.Taps()*x.Last()/w.Groups, x, filter, ir.Shape{filters})
	t.sums(over.String(), ir.ConvInputGrad{Window: w}, w.Taps()*filters/w.Groups, y, filter)
	t.sums(over.String(), ir.ConvFilterGrad{Window: w}, y.Leading().Size(), x, y)
}

func (t *table) pool(x ir.Shape, over window) {
	op := ir.Pool{Window: over.over(x), With: ir.Add}
	t.sums(over.String(), op, op.Taps(), x)
	t.sums(over.String(), ir.PoolGrad(op), op.Taps(), op.Infer([]ir.Shape{x})[0])
	t.maxPool("", over, scaled(-10, 1, x...)) // Padding with zeros would win.
	t.maxPool("ties", over, whole(x...))
}

func (t *table) maxPool(note string, over window, x *operand) {
	op := ir.Pool{Window: over.over(x.shape), With: ir.Max}
	y := results(op, x)[0]
	t.add(note+" "+over.String(), op, exact, x)
	t.add(note+" "+over.String(), ir.PoolGrad(op), exact, whole(y.shape...), x, y)
}
