package cpu

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// toEightBits rounds to bfloat16 by another road than the kernels take.
func toEightBits(values []float32) (rounded []float32) {
	for _, v := range values {
		fraction, exponent := math.Frexp(float64(v))
		rounded = append(rounded, float32(math.Ldexp(math.RoundToEven(fraction*256), exponent-8)))
	}
	return rounded
}

// expectRoundedOperands checks that a matmul in bfloat16, with a bias and with its
// gradients, is the matmul in float32 of operands that were rounded beforehand.
func expectRoundedOperands(t *testing.T, a, b ir.Shape, op func(a *ir.Node, p ir.Precision) ir.Op) {
	build := func(p ir.Precision) (r *rig, operands, outputs []*ir.Node) {
		r = newRig(1)
		x, w := r.input(a...), r.input(b...)
		y := ir.Apply(op(x, p), x, w)
		y = ir.Add.Of(y, r.input(y.Shape.Last()))
		dy := r.input(y.Shape...)
		return r, []*ir.Node{x, w, dy}, append(ir.Gradients(sum(ir.Mul.Of(y, dy)), []*ir.Node{x, w}), y)
	}
	oracle, operands, outputs := build(ir.Float32)
	for _, f := range operands {
		oracle.values[f] = toEightBits(oracle.values[f])
	}
	want := zerosLike(outputs...)
	for i, values := range oracle.compile(t, fastest(1), outputs...)(0) {
		for j, v := range values {
			want[i][j] = float64(v)
		}
	}
	r, _, outputs := build(ir.Bfloat16)
	expectEverywhere(t, r, outputs, want, 5e-5)
}

func TestBfloat16MatMul(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {7, 300, 3}, {131, 259, 70}, {2001, 9, 17}, {5, 40, 523}} {
		m, k, n := size[0], size[1], size[2]
		for form, in := range map[ir.Form][2]ir.Shape{ir.AB: {{1, m, k}, {k, n}}, ir.ABt: {{m, k}, {n, k}}, ir.AtB: {{k, 1, m}, {k, 1, n}}} {
			t.Run(fmt.Sprint(size, form), func(t *testing.T) {
				expectRoundedOperands(t, in[0], in[1], func(_ *ir.Node, p ir.Precision) ir.Op { return ir.MatMul{Form: form, Precision: p} })
			})
		}
	}
}

func TestBfloat16BatchMatMul(t *testing.T) {
	for _, size := range batchSizes {
		for form, in := range batchShapes(size) {
			t.Run(fmt.Sprint(size, form), func(t *testing.T) {
				expectRoundedOperands(t, in[0], in[1], func(_ *ir.Node, p ir.Precision) ir.Op { return ir.BatchMatMul{Form: form, Precision: p} })
			})
		}
	}
}

func TestBfloat16Convolutions(t *testing.T) {
	for i, g := range geometries {
		t.Run(fmt.Sprint(g), func(t *testing.T) {
			images, filter := ir.Shape{g.batch, g.height, g.width, g.channels}, ir.Shape{g.size, g.size, g.channels, []int{1, 19, 70}[i%3]}
			expectRoundedOperands(t, images, filter, func(x *ir.Node, p ir.Precision) ir.Op {
				return ir.Conv{Window: window(x, g.size, g.size, g.stride, g.same), Precision: p}
			})
		})
	}
}

// An LSTM rounds what it has computed, so a last bit can tip an operand to the next
// bfloat16. Each time is therefore checked from the results of the time next to it.
func TestBfloat16LSTM(t *testing.T) {
	for _, size := range [][3]int{{1, 2, 1}, {7, 4, 70}, {101, 3, 9}, {3, 3, 137}} {
		r, batch, times, units := newRig(1), size[0], size[1], size[2]
		wide := numGates * units
		x, w, dy := r.input(batch, times, wide), r.input(units, wide), r.input(batch, times, units)
		y := ir.Apply(ir.LSTM{Precision: ir.Bfloat16}, x, w, r.input(batch, units), r.input(batch, units))
		outputs := append(ir.Gradients(sum(ir.Mul.Of(y, dy)), []*ir.Node{x, w}), y.Side(ir.LSTMPrevious), y.Side(ir.LSTMGates), y.Side(ir.LSTMCells))
		for _, set := range kernelSets(t) {
			t.Run(fmt.Sprint(size, set.Name()), func(t *testing.T) {
				got := r.compile(t, New(set, 1), outputs...)(0)
				if !slices.EqualFunc(r.compile(t, New(set, 3), outputs...)(0), got, slices.Equal) {
					t.Error("3 threads give other bits than one")
				}
				weights, dx, h, gates, cells := toEightBits(r.values[w]), toEightBits(got[0]), toEightBits(got[2]), got[3], got[4]
				sums, dh, dw := slices.Clone(r.values[x]), slices.Clone(r.values[dy]), make([]float32, len(weights))
				for row := range batch * times {
					for at, weight := range weights {
						unit, gate := row*units+at/wide, row*wide+at%wide
						sums[gate] += h[unit] * weight
						dw[at] += h[unit] * dx[gate]
						if row%times > 0 {
							dh[unit-units] += dx[gate] * weight
						}
					}
				}
				expectClose(t, "dw", got[1], dw, 2e-5)
				// The output gate shows the sums, and its gradient shows dh.
				for at := range dh {
					row, unit := at/units, at%units
					gate := row*wide + outputGate*units + unit
					o, c := 1/(1+math.Exp(-float64(sums[gate]))), float64(cells[(row+row/times+1)*units+unit])
					want := []float32{float32(o), dh[at] * float32(math.Tanh(c)*o*(1-o))}
					expectClose(t, "the output gate and its gradient", []float32{gates[gate], got[0][gate]}, want, 2e-5)
				}
			})
		}
	}
}
