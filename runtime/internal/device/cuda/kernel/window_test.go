package kernel

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// launchOn returns a launch of op on inputs of those shapes, with no memory behind them.
func launchOn(op ir.Op, in ...ir.Shape) Launch {
	l := Launch{Op: op}
	for _, shape := range in {
		l.In = append(l.In, Tensor{Shape: shape})
	}
	for _, shape := range op.Infer(in) {
		l.Out = append(l.Out, Tensor{Shape: shape})
	}
	return l
}

func TestImagesBeyondAnIntAreRefused(t *testing.T) {
	x := ir.Shape{1<<15 - 1, 1<<16 + 1, 1, 1}
	w := ir.NewWindow(x, ir.Sliding{Size: 2, Stride: 2}, ir.Sliding{Size: 1, Stride: 1})
	for _, l := range []Launch{
		launchOn(ir.Conv{Window: w}, x, ir.Shape{2, 1, 1, 1}),
		launchOn(ir.Pool{Window: w, With: ir.Max}, x),
	} {
		if _, err := Lower(l); err == nil || !strings.Contains(err.Error(), "make the batch smaller") {
			t.Errorf("%s: got %v, want advice to make the batch smaller", l.Op.Name(), err)
		}
	}
}

func TestFilterGradScratchDoesNotGrowWithTheBatch(t *testing.T) {
	limit := multiprocessors * wideTile.resident * wideTile.rows * wideTile.columns
	for _, batch := range []int{1, 256, 1 << 14} {
		for _, channels := range []int{1, 20, 512} {
			x := ir.Shape{batch, 14, 14, channels}
			op := ir.ConvFilterGrad{Window: ir.NewWindow(x, ir.Sliding{Size: 5, Stride: 1, Same: true}, ir.Sliding{Size: 5, Stride: 1, Same: true})}
			w, err := Lower(launchOn(op, x, ir.Shape{batch, 14, 14, 64}))
			if err != nil || w.Scratch > limit {
				t.Errorf("%v: got %d floats of scratch and %v, want at most %d", x, w.Scratch, err, limit)
			}
		}
	}
}
