package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A typedCase is a launch whose first inputs and results are stored in bfloat16.
type typedCase struct {
	op                  ir.Op
	in                  []ir.Shape
	narrowIn, narrowOut int // how many; y and dy are too
}

func typedCases() (cases []typedCase) {
	type shapes = []ir.Shape
	for _, size := range [][3]int{{1, 1, 1}, {7, 33, 19}, {26, 10, 70}, {270, 800, 70}, {14, 36, 530}} {
		m, k, n := size[0], size[1], size[2]
		for form, in := range []shapes{ir.AB: {{m, k}, {k, n}}, ir.ABt: {{m, k}, {n, k}}, ir.AtB: {{k, m}, {k, n}}} {
			op := ir.MatMul{Form: ir.Form(form), Precision: ir.Bfloat16}
			cases = append(cases, typedCase{op, in, 2, m % 4 / 2})
			if op.Epilogue = (ir.Epilogue{Bias: true, Relu: true}); k < 100 {
				batch := ir.BatchMatMul{Form: op.Form, Precision: ir.Bfloat16}
				cases = append(cases, typedCase{op, append(in, ir.Shape{n}), 3, 1}, typedCase{batch, shapes{append(ir.Shape{3}, in[0]...), append(ir.Shape{3}, in[1]...)}, 2, 1})
			}
		}
	}
	for _, widths := range [][2]int{{20, 10}, {20, 20}, {16, 8}} {
		op, q, keys := ir.Attention{Heads: 4, Causal: true, HasOffsets: true}, ir.Shape{2, 37, widths[0]}, ir.Shape{2, 41, widths[1]}
		in := shapes{q, keys, keys, {2}, {2}}
		cases = append(cases, typedCase{op, in, 3, 1}, typedCase{ir.AttentionGrad(op), append(in, q, ir.Shape{2, 4, 37}, q), 3, 3})
	}
	cases = append(cases, typedCase{ir.MatMul{Form: ir.AtB, Precision: ir.Bfloat16}, shapes{{2048, 9}, {2048, 21}}, 2, 1})
	for _, channels := range []int{3, 18} {
		x, w, y := ir.Shape{3, 7, 5, channels}, ir.Shape{3, 3, channels, 20}, ir.Shape{3, 4, 3, 20}
		sliding := ir.Sliding{Size: 3, Stride: 2, Same: true}
		window := ir.NewWindow(x, sliding, sliding)
		cases = append(cases,
			typedCase{ir.Conv{Window: window, Precision: ir.Bfloat16, Epilogue: ir.Epilogue{Bias: true}}, shapes{x, w, {20}}, 3, 1},
			typedCase{ir.ConvInputGrad{Window: window, Precision: ir.Bfloat16}, shapes{y, w}, 2, 1},
			typedCase{ir.ConvFilterGrad{Window: window, Precision: ir.Bfloat16}, shapes{x, y}, 2, 0})
	}
	return append(cases,
		typedCase{ir.CrossEntropy{Smoothing: 0.1}, shapes{{5, 37}, {5}}, 1, 0},
		typedCase{ir.CrossEntropyGrad{}, shapes{{5, 1037}, {5}, {5}, {5}}, 1, 1},
		typedCase{ir.Gather{}, shapes{{3, 37}, {9}}, 1, 1},
		typedCase{ir.Gather{}, shapes{{3, 37}, {9}}, 0, 1},
		typedCase{ir.ScatterAdd{Rows: 3}, shapes{{9, 37}, {9}}, 1, 0},
		typedCase{ir.Slice{Axis: 1, From: 1, To: 4}, shapes{{3, 5, 7}}, 1, 1},
		typedCase{&ir.Place{Axis: 1, Size: 1500, Offsets: []int{1, 700}}, shapes{{2, 900, 3}, {2, 790, 3}}, 2, 1},
		typedCase{ir.Rotary{Heads: 3, Frequencies: []float64{1, 0.1}, Gain: 1}, shapes{{2, 5, 15}, {5}}, 1, 1},
		typedCase{ir.CumSum{}, shapes{{3, 5}}, 1, 1}, // which has no kernel for bfloat16
	)
}

// The kernels for stored bfloat16 must give what those for float32 give, once that is rounded.
func TestStoredBfloat16IsFloat32Rounded(t *testing.T) {
	for _, set := range kernel.Supported() {
		d := New(set, 3)
		defer d.Close()
		for _, c := range typedCases() {
			t.Run(fmt.Sprint(set.Name(), "/", c.op.Name(), c.in), func(t *testing.T) {
				got, want := c.run(d, ir.BF16), c.run(d, ir.F32)
				for i := range want {
					for j, w := range want[i] {
						if i < c.narrowOut {
							w = ir.FromBfloat16(ir.ToBfloat16(w))
						}
						if got[i][j] != w && !(math.IsNaN(float64(w)) && math.IsNaN(float64(got[i][j]))) {
							t.Fatalf("element %d of result %d is %v, want %v", j, i, got[i][j], w)
						}
					}
				}
			})
		}
	}
}

// run gives the launch multiples of 1/64 in [-1, 3), which serve as ids too. bfloat16 has
// them, and short sums of their products are exact in any order.
func (c typedCase) run(d *Device, narrow ir.DType) (results [][]float32) {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(shapes []ir.Shape, narrowed int) (tensors []tensor) {
		for i, shape := range shapes {
			t, values := tensor{shape: shape}, make([]float32, shape.Size())
			if _, grad := c.op.(ir.AttentionGrad); i < narrowed || grad && shape.Equal(c.in[0]) {
				t.dtype = narrow
			}
			for j := range values {
				values[j] = float32(random.IntN(256)-64) / 64
			}
			if len(shape) == 1 && shape[0] == 2 { // lengths
				values[0] = 40
			}
			t.data = make([]float32, t.dtype.Words(shape))
			t.dtype.Encode(shape, t.data, values)
			tensors = append(tensors, t)
		}
		return tensors
	}
	in, out := fill(c.in, c.narrowIn), fill(c.op.Infer(slices.Clone(c.in)), c.narrowOut)
	for _, j := range d.bindTyped(c.op, in, out) {
		d.threads.reserve(j.scratch)
		d.threads.run(&j)
	}
	for _, t := range out {
		results = append(results, t.dtype.Decode(t.shape, t.data))
	}
	return results
}

func TestCrossEntropyFindsALabelBeyondTheFirstBlock(t *testing.T) {
	d := New(kernel.Supported()[0], 1)
	defer d.Close()
	const classes, label = 2*maxBlock + 5, maxBlock + 3
	one := func(v float32) tensor { return tensor{shape: ir.Shape{1}, data: []float32{v}} }
	logits := tensor{shape: ir.Shape{1, classes}, data: make([]float32, classes)}
	j := d.crossEntropyGrad(ir.CrossEntropyGrad{}, logits, one(label), one(0), one(1), logits)[0]
	j.do(0, make([]float32, j.scratch))
	want := slices.Repeat([]float32{1}, classes)
	if want[label] = 0; !slices.Equal(logits.data, want) {
		t.Error("want exp(0) everywhere, less 1 at the label")
	}
}
