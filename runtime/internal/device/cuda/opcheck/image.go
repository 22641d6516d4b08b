package opcheck

import (
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A window is an ir.Window that is yet to be laid over images.
type window struct {
	size, stride [2]int
	same         bool
}

func square(size, stride int, same bool) window {
	return window{[2]int{size, size}, [2]int{stride, stride}, same}
}

func (w window) over(images ir.Shape) ir.Window {
	return ir.NewWindow(images, w.size, w.stride, w.same)
}

func (w window) String() string {
	return fmt.Sprint(dimensions(w.size[:]), " by ", dimensions(w.stride[:]), mention(w.same, "same"))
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
		{ir.Shape{2, 8, 9, 5}, square(3, 2, false), 33},                      // a row that no window covers
		{ir.Shape{2, 7, 8, 2}, square(2, 3, true), 3},                        // gaps between windows
		{ir.Shape{1, 2, 3, 33}, square(5, 1, true), 2},                       // a window wider than the image
		{ir.Shape{2, 5, 11, 3}, window{[2]int{2, 4}, [2]int{1, 3}, true}, 5}, // uneven padding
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

func (t *table) conv(x ir.Shape, over window, filters int) {
	w := over.over(x)
	filter, y := ir.Shape{w.H.Size, w.W.Size, x.Last(), filters}, ir.Shape{x[0], w.H.Out, w.W.Out, filters}
	t.sums(over.String(), ir.Conv{Window: w, Epilogue: ir.Epilogue{Bias: true}}, w.Taps()*x.Last(), x, filter, ir.Shape{filters})
	t.sums(over.String(), ir.ConvInputGrad{Window: w}, w.Taps()*filters, y, filter)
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
