package kernel

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// launchOf gives each operand of op an aligned address of its own.
func launchOf(op ir.Op, in ...ir.Shape) Launch {
	var next Pointer
	place := func(shapes ...ir.Shape) (tensors []Tensor) {
		for _, s := range shapes {
			next += 1 << 44
			tensors = append(tensors, Tensor{Shape: s, At: next})
		}
		return tensors
	}
	return Launch{Op: op, In: place(in...), Out: place(op.Infer(in)...), Halted: place(nil)[0].At, Scratch: place(nil)[0].At}
}

// scaledSum is the launch of (x + y)·scale.
func scaledSum(x, y ir.Shape, scale float32) Launch {
	return launchOf(&plan.Fused{Shape: ir.Add.Infer([]ir.Shape{x, y})[0], Results: []int{4}, Steps: []plan.Step{
		{Kind: plan.Load},
		{Kind: plan.Load, Input: 1},
		{Kind: plan.Compute, Func: ir.Add, Args: []int{0, 1}},
		{Kind: plan.Literal, Value: scale},
		{Kind: plan.Compute, Func: ir.Mul, Args: []int{2, 3}},
	}}, x, y)
}

// overMatrix returns launches whose largest tensor is about [rows n].
func overMatrix(rows, n int) []Launch {
	x, column, scalar := ir.Shape{rows, n}, ir.Shape{rows}, ir.Shape{}
	launches := []Launch{
		scaledSum(x, ir.Shape{n}, 2),
		scaledSum(x, ir.Shape{rows, 1}, 2),
		launchOf(ir.MatMul{Epilogue: ir.Epilogue{Bias: true, Relu: true}}, ir.Shape{rows, 3}, ir.Shape{3, n}, ir.Shape{n}),
		launchOf(ir.MatMul{Form: ir.AtB}, x, x),
		launchOf(ir.SumSquares{}, x),
		launchOf(ir.ArgMax{}, x),
		launchOf(ir.CrossEntropy{}, x, column),
		launchOf(ir.CrossEntropyGrad{}, x, column, column, column),
		launchOf(ir.Iota{N: rows * n}),
		launchOf(ir.Gather{}, ir.Shape{65, n}, column),
		launchOf(ir.ScatterAdd{Rows: 65}, x, column),
		launchOf(ir.ScatterAdd{Rows: rows}, ir.Shape{7, n}, ir.Shape{7}),
		launchOf(ir.Slice{Axis: 1, To: n}, x),
		launchOf(&ir.Place{Axis: 1, Size: n, Offsets: []int{0}}, x),
		launchOf(&plan.Fused{Shape: x, Cols: n, Results: []int{1}, Steps: []plan.Step{{Kind: plan.Load}, {Kind: plan.ColumnFold, Func: ir.Add, Args: []int{0}}}}, x),
		launchOf(ir.Rotary{Heads: 1, Frequencies: []float64{1}, Gain: 1}, ir.Shape{1, rows, 2 * n}, column),
		launchOf(ir.Uniform{Shape: x}, scalar, scalar),
		launchOf(ir.RequireFinite{}, scalar, scalar),
	}
	for _, with := range []ir.Func{ir.Add, ir.Max} {
		for _, axes := range [][2]int{{0, 1}, {1, 2}, {0, 2}} {
			launches = append(launches, launchOf(ir.Reduce{With: with, From: axes[0], To: axes[1]}, x))
		}
	}
	units := min(n, 3)
	gates, w, state := ir.Shape{rows, 2, 4 * units}, ir.Shape{units, 4 * units}, ir.Shape{rows, units}
	return append(launches,
		launchOf(ir.GRU{}, ir.Shape{rows, 2, 3 * units}, ir.Shape{units, 3 * units}, ir.Shape{3 * units}, state),
		launchOf(ir.GRUGrad{}, ir.Shape{rows, 2, units}, ir.Shape{units, 3 * units}, ir.Shape{rows, 2, 3 * units}, ir.Shape{rows, 2, units}, ir.Shape{rows, 2, units}),
		launchOf(ir.LSTM{}, gates, w, state, state),
		launchOf(ir.LSTMGrad{}, ir.Shape{rows, 2, units}, w, gates, ir.Shape{rows, 3, units}))
}

// checkCall holds a call to the limits of a card, and to its kernel's declaration.
func checkCall(c Call) error {
	block := c.Block[0] * c.Block[1] * c.Block[2]
	if slices.Min(c.Grid[:]) < 1 || c.Grid[0] > math.MaxInt32 || c.Grid[1] > 65535 || c.Grid[2] > 65535 || block < 1 || block > 1024 {
		return fmt.Errorf("%s has grid %v and block %v", c.Kernel, c.Grid, c.Block)
	}
	declared := regexp.MustCompile(`__launch_bounds__\(\w+\)\s+` + c.Kernel + `\(([^)]*)\)`).FindStringSubmatch(c.Source.Text)
	if declared == nil {
		return fmt.Errorf("%s has no kernel %s", c.Source.Name, c.Kernel)
	}
	if params := strings.Count(declared[1], ",") + 1; params != len(c.Args) {
		return fmt.Errorf("%s has %d parameters and gets %d arguments", c.Kernel, params, len(c.Args))
	}
	return nil
}

func TestLaunchesKeepToTheLimits(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {33, 129}, {1 << 28, 1}, {1 << 28, 33}, {1, 1 << 22}, {1<<17 + 1, 1<<16 + 1}} {
		for _, l := range overMatrix(size[0], size[1]) {
			w, err := Lower(l)
			for _, command := range w.Commands {
				if c, ok := command.(Call); ok {
					err = errors.Join(err, checkCall(c))
				}
			}
			if err != nil || len(w.Commands) == 0 {
				t.Errorf("%s over %v: %d commands: %v", l.Op.Name(), size, len(w.Commands), err)
			}
		}
	}
}

func TestLowerRefuses(t *testing.T) {
	const tooLarge, tooMany = "make the tensor smaller", 1 << 31
	for _, c := range []struct {
		launch Launch
		want   string
	}{
		{launchOf(ir.StopGradient{}, ir.Shape{}), "cannot run stop_gradient on a GPU: there is no CUDA kernel"},
		{launchOf(ir.Reduce{With: ir.Mul, To: 1}, ir.Shape{2}), "no CUDA kernel"},
		{launchOf(ir.MatMul{}, ir.Shape{tooMany, 1}, ir.Shape{1, 1}), tooLarge},
		{launchOf(ir.ArgMax{}, ir.Shape{tooMany - 1}), tooLarge},
		{launchOf(ir.Iota{N: 1 << 40}), tooLarge},
		{launchOf(ir.ScatterAdd{Rows: 1}, ir.Shape{1, 1 << 24}, ir.Shape{1}), tooLarge},
	} {
		if _, err := Lower(c.launch); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.launch.Op.Name(), err, c.want)
		}
	}
}

func TestLongSumsFillTheCard(t *testing.T) {
	for _, l := range []Launch{
		launchOf(ir.SumSquares{}, ir.Shape{1 << 24}),
		launchOf(ir.Reduce{With: ir.Add, To: 1}, ir.Shape{1 << 22, 6}),
		launchOf(ir.Reduce{With: ir.Add, To: 1}, ir.Shape{1 << 14, 384}),
	} {
		const multiprocessors = 132 // of an H100
		if c := lower(l).Commands[0].(Call); c.Grid[0] < multiprocessors {
			t.Errorf("%s of %v has only %d blocks", l.Op.Name(), l.In[0].Shape, c.Grid[0])
		}
	}
}

func sourceOf(l Launch) Source { return lower(l).Commands[0].(Call).Source }

func TestFusedOpsShareAKernel(t *testing.T) {
	a, b := sourceOf(scaledSum(ir.Shape{5, 8}, ir.Shape{8}, 2)), sourceOf(scaledSum(ir.Shape{3, 1, 7, 2, 6}, ir.Shape{2, 6}, 0.1))
	if a != b {
		t.Errorf("sizes and literals changed the source from\n%s\nto\n%s", a.Text, b.Text)
	}
}

func TestFusedOpsPackOnlyWhatIsAligned(t *testing.T) {
	for _, c := range []struct {
		name  string
		y     ir.Shape
		shift func(Launch)
		want  string
	}{
		{"aligned", ir.Shape{4, 6}, func(Launch) {}, "gather<4, true>(v1"},
		{"pack across rows", ir.Shape{6}, func(Launch) {}, "load(in1 + source0(at[j / 4] + j % 4))"},
		{"input", ir.Shape{4, 6}, func(l Launch) { l.In[1].At += 4 }, "gather<4, false>(v1"},
		{"output", ir.Shape{4, 6}, func(l Launch) { l.Out[0].At += 8 }, "scatter<4, false>"},
		{"scalar", ir.Shape{}, func(l Launch) { l.In[1].At += 4 }, "scatter<4, true>"},
	} {
		l := scaledSum(ir.Shape{4, 6}, c.y, 2)
		c.shift(l)
		if text := sourceOf(l).Text; !strings.Contains(text, c.want) {
			t.Errorf("%s: want %s in\n%s", c.name, c.want, text)
		}
	}
}
