package cpu

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// expectEverywhere checks outputs against want with every set of kernels, and
// that the number of threads changes no bit.
func expectEverywhere(t *testing.T, r *rig, outputs []*ir.Node, want [][]float64, tolerance float64) {
	t.Helper()
	for _, set := range kernelSets(t) {
		alone := r.compile(t, New(set, 1), outputs...)(0)
		for i := range want {
			narrow := make([]float32, len(want[i]))
			for j, v := range want[i] {
				narrow[j] = float32(v)
			}
			expectClose(t, fmt.Sprintf("%s: output %d", set.Name(), i), alone[i], narrow, tolerance)
		}
		for _, threads := range []int{2, 5} {
			if !slices.EqualFunc(r.compile(t, New(set, threads), outputs...)(0), alone, slices.Equal) {
				t.Errorf("%s: %d threads give other bits than one", set.Name(), threads)
			}
		}
	}
}

func zerosLike(nodes ...*ir.Node) (zeros [][]float64) {
	for _, n := range nodes {
		zeros = append(zeros, make([]float64, n.Shape.Size()))
	}
	return zeros
}

func TestMatMul(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {7, 300, 3}, {131, 259, 70}, {1001, 9, 17}, {5, 40, 523}, {1024, 13, 19}, {3, 2048, 70}} {
		m, k, n := size[0], size[1], size[2]
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			r := newRig(1)
			a, b, bias, dy := r.input(m, k), r.input(k, n), r.input(n), r.input(m, n)
			outputs := []*ir.Node{ir.Relu.Of(ir.Add.Of(ir.AB.Of(a, b), bias)), ir.ABt.Of(dy, b), ir.AtB.Of(a, dy)}
			want, av, bv, dv := zerosLike(outputs...), r.values[a], r.values[b], r.values[dy]
			for i := range m {
				for j := range n {
					y := float64(r.values[bias][j])
					for l := range k {
						y += float64(av[i*k+l]) * float64(bv[l*n+j])
						want[1][i*k+l] += float64(dv[i*n+j]) * float64(bv[l*n+j])
						want[2][l*n+j] += float64(av[i*k+l]) * float64(dv[i*n+j])
					}
					want[0][i*n+j] = max(y, 0)
				}
			}
			expectEverywhere(t, r, outputs, want, 2e-5)
		})
	}
}

type geometry struct {
	batch, height, width, channels int
	size, stride                   int
	same                           bool
}

// eachTap visits every pair of an output pixel and an input pixel in its window,
// by TensorFlow's rule for padding.
func (g geometry) eachTap(out ir.Shape, visit func(outPixel, inPixel, tap int)) {
	before := func(in, out int) int {
		if !g.same {
			return 0
		}
		return max((out-1)*g.stride+g.size-in, 0) / 2
	}
	for pixel := range out.Leading().Size() {
		for tap := range g.size * g.size {
			y := pixel/out[2]%out[1]*g.stride + tap/g.size - before(g.height, out[1])
			x := pixel%out[2]*g.stride + tap%g.size - before(g.width, out[2])
			if y >= 0 && y < g.height && x >= 0 && x < g.width {
				visit(pixel, (pixel/out[2]/out[1]*g.height+y)*g.width+x, tap)
			}
		}
	}
}

var geometries = []geometry{
	{1, 1, 1, 1, 1, 1, false}, {2, 2, 3, 2, 7, 1, true}, {13, 9, 11, 3, 3, 1, true}, {7, 10, 7, 5, 4, 2, true},
	{3, 11, 12, 17, 5, 1, false}, {5, 9, 9, 2, 2, 3, false}, {2, 8, 8, 4, 1, 2, true}, {3, 25, 23, 1, 3, 1, true},
	{70, 16, 16, 1, 2, 1, true}, {2, 7, 7, 67, 3, 2, false}, {3, 6, 10, 21, 2, 2, false},
}

func TestConvolutions(t *testing.T) {
	t.Run("dense", func(t *testing.T) { testConvolutions(t, geometries, 1) })

	// With enough channels, a gradient that is mostly zero takes another path.
	deep := slices.Clone(geometries)
	for i := range deep {
		deep[i].batch, deep[i].channels = min(deep[i].batch, 5), minSpan/deep[i].size+1+i%4/3*40
	}
	t.Run("sparse", func(t *testing.T) { testConvolutions(t, deep, maxDensity/3) })
}

func testConvolutions(t *testing.T, geometries []geometry, density float64) {
	for i, g := range geometries {
		t.Run(fmt.Sprint(g), func(t *testing.T) {
			r, filters := newRig(1), []int{1, 19, 70}[i%3]
			x, w, bias := r.input(g.batch, g.height, g.width, g.channels), r.input(g.size, g.size, g.channels, filters), r.input(filters)
			y := ir.Add.Of(conv(x, w, g.stride, g.same), bias)
			dy := r.input(y.Shape...)
			for i := range r.values[dy] {
				if r.random.Float64() >= density {
					r.values[dy][i] = 0
				}
			}
			outputs := append([]*ir.Node{y}, ir.Gradients(sum(ir.Mul.Of(y, dy)), []*ir.Node{x, w})...)
			want, xv, wv, dv := zerosLike(outputs...), r.values[x], r.values[w], r.values[dy]
			for i := range want[0] {
				want[0][i] = float64(r.values[bias][i%filters])
			}
			g.eachTap(y.Shape, func(outPixel, inPixel, tap int) {
				for c := range g.channels {
					for f := range filters {
						yi, xi, wi := outPixel*filters+f, inPixel*g.channels+c, (tap*g.channels+c)*filters+f
						want[0][yi] += float64(xv[xi]) * float64(wv[wi])
						want[1][xi] += float64(dv[yi]) * float64(wv[wi])
						want[2][wi] += float64(dv[yi]) * float64(xv[xi])
					}
				}
			})
			expectEverywhere(t, r, outputs, want, 3e-5)
		})
	}
}

func TestPools(t *testing.T) {
	for _, g := range geometries {
		t.Run(fmt.Sprint(g), func(t *testing.T) {
			r := newRig(1)
			x := r.input(g.batch, g.height, g.width, g.channels)
			outputs := []*ir.Node{pool(ir.Add, x, g.size, g.stride, g.same), pool(ir.Max, x, g.size, g.stride, g.same)}
			dy := r.input(outputs[0].Shape...)
			for _, y := range outputs[:2] {
				outputs = append(outputs, ir.Gradients(sum(ir.Mul.Of(y, dy)), []*ir.Node{x})...)
			}
			want, xv, winners := zerosLike(outputs...), r.values[x], map[int]int{}
			g.eachTap(dy.Shape, func(outPixel, inPixel, _ int) {
				for c := range g.channels {
					yi, xi := outPixel*g.channels+c, inPixel*g.channels+c
					want[0][yi] += float64(xv[xi])
					want[2][xi] += float64(r.values[dy][yi])
					if best, ok := winners[yi]; !ok || xv[xi] > xv[best] {
						winners[yi] = xi
					}
				}
			})
			for yi, xi := range winners {
				want[1][yi] = float64(xv[xi])
				want[3][xi] += float64(r.values[dy][yi])
			}
			expectEverywhere(t, r, outputs, want, 1e-6)
		})
	}
}

func TestReductions(t *testing.T) {
	for _, s := range []ir.Shape{{1, 70001, 1}, {1, 9001, 20}, {3, 700, 50}, {40, 33, 1}, {2, 70, 2500}, {5, 2, 3}} {
		t.Run(s.String(), func(t *testing.T) {
			r := newRig(1)
			x, to := r.input(s...), ir.Shape{s[0], 1, s[2]}
			outputs := []*ir.Node{x.ReduceTo(ir.Add, to), x.ReduceTo(ir.Max, to), ir.Apply(ir.SumSquares{}, x)}
			want := zerosLike(outputs...)
			for i, v := range r.values[x] {
				j := i/(s[1]*s[2])*s[2] + i%s[2]
				want[0][j] += float64(v)
				if i/s[2]%s[1] == 0 || float64(v) > want[1][j] {
					want[1][j] = float64(v)
				}
				want[2][0] += float64(v) * float64(v)
			}
			expectEverywhere(t, r, outputs, want, 5e-5)
		})
	}
}

func TestCrossEntropyAndArgMax(t *testing.T) {
	r := newRig(1)
	logits := r.given([]float32{0, 0, 1000, -1000, -1000, 1000, 1, 2}, 4, 2)
	outputs := []*ir.Node{ir.Apply(ir.CrossEntropy{}, logits, r.given([]float32{1, 0, 0, 0}, 4)), ir.Apply(ir.ArgMax{}, logits)}
	expectEverywhere(t, r, outputs, [][]float64{{math.Ln2, 0, 2000, math.Log(1 + math.E)}, {0, 0, 1, 1}}, 1e-6)

	outside := ir.Apply(ir.CrossEntropy{}, r.input(2, 3), r.given([]float32{3, -1}, 2))
	for _, loss := range r.compile(t, fastest(1), outside)(0)[0] {
		if !math.IsNaN(float64(loss)) {
			t.Errorf("a label outside the classes has loss %g, want NaN", loss)
		}
	}
}

func TestNoiseDependsOnKeyStepAndSampleAlone(t *testing.T) {
	r := newRig(1)
	run := r.compile(t, fastest(2), r.Uniform(1, ir.Shape{900, 50}), r.Uniform(1, ir.Shape{2, 50}), r.Uniform(2, ir.Shape{2, 50}))
	first := run(3)
	if !slices.Equal(first[0][:100], first[1]) || !slices.Equal(run(3)[0], first[0]) {
		t.Error("the noise of a sample changed with the batch size, or between runs")
	}
	for what, other := range map[string][]float32{
		"sample": first[1][50:], "key": first[2], "step": run(4)[1], "era": run(3 + ir.MaxID)[1],
	} {
		if slices.Equal(other[:50], first[1][:50]) {
			t.Errorf("another %s has the same noise", what)
		}
	}
}
