package cpu

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// withGradients returns y, then the gradients of Σ y·dy for some dy.
func withGradients(r *rig, y *ir.Node, wrt ...*ir.Node) (outputs []*ir.Node, dy []float32) {
	weights := r.input(y.Shape...)
	return append([]*ir.Node{y}, ir.Gradients(sum(ir.Mul.Of(y, weights)), wrt)...), r.values[weights]
}

func TestAttention(t *testing.T) {
	for _, c := range []struct {
		queries, keys, heads, width int
		causal                      bool
	}{{1, 9, 2, 3, false}, {64, 64, 3, 32, true}, {150, 150, 2, 17, true}, {70, 133, 1, 140, false}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r, dim, lengths := newRig(1), c.heads*c.width, []float32{float32(c.keys), 1, float32(c.keys/2 + 1)}
			q, k, v := r.input(3, c.queries, dim), r.input(3, c.keys, dim), r.input(3, c.keys, dim)
			outputs, dy := withGradients(r, ir.Apply(ir.Attention{Heads: c.heads, Causal: c.causal}, q, k, v, r.fixed(lengths...)), q, k, v)
			want, scale := zerosLike(outputs...), 1/math.Sqrt(float64(c.width))
			dot := func(a, b []float32) (total float64) {
				for i := range c.width {
					total += float64(a[i]) * float64(b[i])
				}
				return total
			}
			add := func(dst []float64, factor float64, x []float32) {
				for i := range c.width {
					dst[i] += factor * float64(x[i])
				}
			}
			for row := range 3 * c.queries * c.heads {
				b, at, seen := row/c.heads/c.queries, row*c.width, int(lengths[row/c.heads/c.queries])
				if c.causal {
					seen = min(seen, row/c.heads%c.queries+1)
				}
				key := func(j int) int { return (b*c.keys+j)*dim + at%dim }
				weights, total, mean := make([]float64, seen), 0.0, 0.0
				for j := range weights {
					weights[j] = math.Exp(scale * dot(r.values[q][at:], r.values[k][key(j):]))
					total, mean = total+weights[j], mean+weights[j]*dot(dy[at:], r.values[v][key(j):])
				}
				for j, w := range weights {
					dScore := scale * w / total * (dot(dy[at:], r.values[v][key(j):]) - mean/total)
					add(want[0][at:], w/total, r.values[v][key(j):])
					add(want[1][at:], dScore, r.values[k][key(j):])
					add(want[2][key(j):], dScore, r.values[q][at:])
					add(want[3][key(j):], w/total, dy[at:])
				}
			}
			expectEverywhere(t, r, outputs, want, 1e-5)
		})
	}
}

func TestAttentionAgreesWithItsPrimitives(t *testing.T) {
	for seed := range 40 {
		r := newRig(uint64(seed))
		pick := func(choices ...int) int { return choices[r.random.IntN(len(choices))] }
		op := ir.Attention{Heads: 4, Causal: pick(0, 1) == 1, Window: pick(0, 1, 5, 40), Scale: 0.3, HasOffsets: pick(0, 1) == 1, HasBias: pick(0, 1) == 1}
		queries, keys, width, keyHeads := pick(1, 9, 70), pick(1, 33, 75), 3, pick(1, 2, 4)
		in := []*ir.Node{r.input(3, queries, 4*width), r.input(3, keys, keyHeads*width), r.input(3, keys, keyHeads*width), r.fixed(float32(keys), 1, float32(keys/2+1))}
		wrt := slices.Clone(in[:3])
		if op.HasOffsets {
			in = append(in, r.fixed(float32(max(keys-queries, 0)), 3, 2))
		}
		if op.HasSpans = seed%2 == 1; op.HasSpans {
			var spans []float32
			for at := 0; at < 3*keys; {
				first := at % keys
				n := min(pick(1, 4, 40), keys-first)
				spans, at = append(spans, slices.Repeat([]float32{float32(first), float32(first + n)}, n)...), at+n
			}
			in = append(in, r.fixed(spans...).Reshape(ir.Shape{3, keys, 2}))
		}
		if op.HasBias {
			bias := r.input(pick(1, 3), pick(1, 4), queries, keys)
			hidden := ir.Greater.Of(r.input(bias.Shape...), r.Const(0.5))
			in, wrt = append(in, ir.Where.Of(hidden, r.Const(math.Inf(-1)), bias)), append(wrt, bias)
		}
		if pick(0, 1) == 1 {
			op.Dropout, in = ir.Dropout{Rate: 0.25, Key: 9, First: 2}, append(in, r.Const(3), r.Const(1))
		}
		t.Run(fmt.Sprint(op, ir.Shapes(in)), func(t *testing.T) {
			fused := ir.Apply(op, in...)
			dy := r.input(fused.Shape...)
			all := func(y *ir.Node) []*ir.Node { return append(ir.Gradients(sum(ir.Mul.Of(y, dy)), wrt), y) }
			outputs := all(fused)
			expectEverywhere(t, r, outputs, computed(t, r, all(fused.Expansion()[0])), 2e-5)
		})
	}
}

// unrolledLSTM states the LSTM in primitives, and returns the last h and c.
func unrolledLSTM(r *rig, x, w, h, c *ir.Node) (lastH, lastC *ir.Node) {
	// take returns one index along the middle axis of [B n D].
	take := func(t *ir.Node, i int) *ir.Node {
		which := ir.Equal.Of(r.Add(ir.Iota{N: t.Shape[1]}), r.Const(float64(i))).Reshape(ir.Shape{t.Shape[1], 1})
		return ir.Mul.Of(t, which).ReduceTo(ir.Add, ir.Shape{t.Shape[0], 1, t.Shape[2]}).Reshape(ir.Shape{t.Shape[0], t.Shape[2]})
	}
	for time := range x.Shape[1] {
		z := ir.Add.Of(take(x, time), ir.AB.Of(h, w)).Reshape(ir.Shape{h.Shape[0], 4, h.Shape[1]})
		c = ir.Add.Of(ir.Mul.Of(ir.Sigmoid.Of(take(z, 1)), c), ir.Mul.Of(ir.Sigmoid.Of(take(z, 0)), ir.Tanh.Of(take(z, 2))))
		h = ir.Mul.Of(ir.Sigmoid.Of(take(z, 3)), ir.Tanh.Of(c))
	}
	return h, c
}

func TestLSTMAgreesWithItsPrimitives(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {7, 5, 70}, {101, 3, 9}, {3, 4, 137}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			r, batch, times, units := newRig(1), size[0], size[1], size[2]
			x, w, h, c := r.input(batch, times, 4*units), r.input(units, 4*units), r.input(batch, units), r.input(batch, units)
			weights, fused := r.input(batch, 1, units), ir.Apply(ir.LSTM{}, x, w, h, c)
			last := ir.Equal.Of(r.Add(ir.Iota{N: times}), r.Const(float64(times-1))).Reshape(ir.Shape{times, 1})
			outputs := append(ir.Gradients(sum(ir.Mul.Of(ir.Mul.Of(fused, last), weights)), []*ir.Node{x, w}),
				fused.Side(ir.LSTMLastH), fused.Side(ir.LSTMLastC))

			lastH, lastC := unrolledLSTM(r, x, w, h, c)
			oracle := append(ir.Gradients(sum(ir.Mul.Of(lastH, weights.Reshape(lastH.Shape))), []*ir.Node{x, w}), lastH, lastC)
			expectEverywhere(t, r, outputs, computed(t, r, oracle), 5e-5)
		})
	}
}

func TestGRUAgreesWithItsPrimitives(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {7, 5, 70}, {101, 3, 9}, {3, 4, 137}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			r, batch, times, units := newRig(1), size[0], size[1], size[2]
			in := []*ir.Node{r.input(batch, times, 3*units), r.input(units, 3*units), r.input(3 * units), r.input(batch, units)}
			small := ir.Mul.Of(in[1], r.Const(1/math.Sqrt(float64(units))))
			dy, fused := r.input(batch, times, units), ir.Apply(ir.GRU{}, in[0], small, in[2], in[3])
			results := func(y, last *ir.Node) []*ir.Node { return append(ir.Gradients(sum(ir.Mul.Of(y, dy)), in), y, last) }
			outputs, oracle := results(fused, fused.Side(ir.GRULast)), results(fused.Expansion()[0], fused.Expansion()[1+ir.GRULast])
			expectEverywhere(t, r, outputs, computed(t, r, oracle), 5e-5)
		})
	}
}

// computed returns the values of nodes, to compare others with.
func computed(t *testing.T, r *rig, nodes []*ir.Node) [][]float64 {
	t.Helper()
	want := zerosLike(nodes...)
	for i, values := range r.compile(t, fastest(1), nodes...)(0) {
		for j, v := range values {
			want[i][j] = float64(v)
		}
	}
	return want
}

func TestNormalize(t *testing.T) {
	for _, center := range []bool{false, true} {
		const rows, n = 700, 37
		r := newRig(1)
		x := r.input(rows, n)
		y := ir.Apply(ir.Normalize{Center: center, Epsilon: 0.25}, ir.Add.Of(x, r.Const(3)))
		want := zerosLike(y)
		for i := range rows {
			var mean, square float64
			for _, v := range r.values[x][i*n:][:n] {
				mean, square = mean+float64(v+3)/n, square+float64(v+3)*float64(v+3)/n
			}
			if !center {
				mean = 0
			}
			for j, v := range r.values[x][i*n:][:n] {
				want[0][i*n+j] = (float64(v+3) - mean) / math.Sqrt(square-mean*mean+0.25)
			}
		}
		expectEverywhere(t, r, []*ir.Node{y}, want, 2e-6)
	}
}

func TestRotaryIsAComplexRotation(t *testing.T) {
	const heads, n = 2, 19
	r, positions := newRig(1), []float32{0, 1, 5000, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}
	x := r.input(4, len(positions), heads*2*n)
	y := ir.Apply(ir.Rotary{Heads: heads, Frequencies: ir.RotaryFrequencies(10000, n), Gain: 1}, x, r.fixed(positions...))
	want := zerosLike(y)
	for at := range want[0] {
		if i := at % (2 * n); i < n {
			angle := float64(positions[at/(heads*2*n)%len(positions)]) * math.Pow(10000, -float64(i)/n)
			z := complex(float64(r.values[x][at]), float64(r.values[x][at+n])) * cmplx.Rect(1, angle)
			want[0][at], want[0][at+n] = real(z), imag(z)
		}
	}
	expectEverywhere(t, r, []*ir.Node{y}, want, 1e-6)
}

func TestGatherAndItsAdjoint(t *testing.T) {
	const size, n = 900, 41
	r, ids := newRig(1), make([]float32, 2000)
	for i := range ids {
		ids[i] = float32(r.random.IntN(size))
	}
	table := r.input(size, n)
	outputs, dy := withGradients(r, ir.Apply(ir.Gather{}, table, r.fixed(ids...)), table)
	want := zerosLike(outputs...)
	for i := range want[0] {
		at := int(ids[i/n])*n + i%n
		want[0][i], want[1][at] = float64(r.values[table][at]), want[1][at]+float64(dy[i])
	}
	expectEverywhere(t, r, outputs, want, 1e-6)
}
