package cpu

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	gtensor "gorgonia.org/tensor"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func gradientCases() map[string]func(r *rig) *ir.Node {
	positive := func(x *ir.Node) *ir.Node { return ir.Add.Of(x, x.Graph().Const(1.5)) }
	cases := map[string]func(r *rig) *ir.Node{
		"reshape":     func(r *rig) *ir.Node { return r.input(2, 3).Reshape(ir.Shape{3, 2}) },
		"broadcast":   func(r *rig) *ir.Node { return r.input(3, 1).BroadcastTo(ir.Shape{2, 3, 4}) },
		"sum":         func(r *rig) *ir.Node { return r.input(2, 3, 4).ReduceTo(ir.Add, ir.Shape{1, 3, 1}) },
		"reduce_max":  func(r *rig) *ir.Node { return r.input(2, 3, 4).ReduceTo(ir.Max, ir.Shape{2, 1, 4}) },
		"sum_squares": func(r *rig) *ir.Node { return ir.Apply(ir.SumSquares{}, r.input(5)) },
		"AB":          func(r *rig) *ir.Node { return ir.AB.Of(r.input(2, 3, 4), r.input(4, 5)) },
		"ABt":         func(r *rig) *ir.Node { return ir.ABt.Of(r.input(2, 3, 4), r.input(5, 4)) },
		"AtB":         func(r *rig) *ir.Node { return ir.AtB.Of(r.input(2, 3, 4), r.input(2, 3, 5)) },
		"transpose":   func(r *rig) *ir.Node { return r.input(2, 3, 4).Transpose(1, 2, 0) },
		"batched AB":  func(r *rig) *ir.Node { return batched(ir.AB, r.input(2, 3, 4), r.input(2, 4, 5)) },
		"batched ABt": func(r *rig) *ir.Node { return batched(ir.ABt, r.input(2, 3, 4), r.input(2, 5, 4)) },
		"batched AtB": func(r *rig) *ir.Node { return batched(ir.AtB, r.input(2, 4, 3), r.input(2, 4, 5)) },
		"broadcast batches": func(r *rig) *ir.Node {
			return ir.Multiply(r.input(2, 1, 3, 4), r.input(3, 2, 4).Transpose(0, 2, 1), ir.Float32)
		},
		"shared": func(r *rig) *ir.Node {
			x := r.input(3, 3)
			return ir.Mul.Of(ir.AB.Of(x, x), ir.Add.Of(x, x))
		},
		"longer than a tape": func(r *rig) *ir.Node {
			x, w := r.input(3), r.input(3)
			for skip, i := x, 0; i < 70; i++ {
				x, skip = ir.Add.Of(x, ir.Mul.Of(ir.Tanh.Of(ir.Mul.Of(skip, w)), r.Const(0.01))), x
			}
			return x
		},
		"slices": func(r *rig) *ir.Node {
			x := r.input(2, 4, 3)
			overlapping := ir.Mul.Of(slice(x, 1, 0, 2), slice(ir.Tanh.Of(x), 1, 2, 4))
			across := ir.Mul.Of(slice(x, 1, 1, 3), sum(slice(x, 2, 1, 2)))
			return ir.Concat(1, overlapping, x, across)
		},
		"concat": func(r *rig) *ir.Node { return ir.Concat(-1, r.input(2, 3), r.input(2, 1), r.input(2, 2)) },
		"place": func(r *rig) *ir.Node {
			return ir.Apply(&ir.Place{Size: 5, Offsets: []int{1, 2}}, r.input(2, 3), r.input(2, 3))
		},
		"gather":      func(r *rig) *ir.Node { return ir.Apply(ir.Gather{}, r.input(4, 3), r.fixed(2, 0, 2)) },
		"scatter_add": func(r *rig) *ir.Node { return ir.Apply(ir.ScatterAdd{Rows: 4}, r.input(3, 2), r.fixed(2, 0, 2)) },
		"take": func(r *rig) *ir.Node {
			return ir.Apply(ir.Take{}, r.input(2, 4), r.fixed(3, 0, 3, 1, 2, 0).Reshape(ir.Shape{2, 3}))
		},
		"put":         func(r *rig) *ir.Node { return ir.Apply(ir.Put{Size: 4}, r.input(3), r.fixed(2, 0, 2)) },
		"cumsum":      func(r *rig) *ir.Node { return ir.Apply(ir.CumSum{Axis: 1}, r.input(2, 4, 3)) },
		"reverse sum": func(r *rig) *ir.Node { return ir.Apply(ir.CumSum{Axis: 1, Reverse: true}, r.input(2, 4)) },
		"standardize": func(r *rig) *ir.Node { return ir.Apply(ir.Normalize{Center: true, Epsilon: 0.1}, r.input(2, 2, 5)) },
		"rms":         func(r *rig) *ir.Node { return ir.Apply(ir.Normalize{Epsilon: 0.1}, r.input(3, 5)) },
		"rotary": func(r *rig) *ir.Node {
			return ir.Apply(ir.Rotary{Heads: 2, Frequencies: []float64{1, 0.3}, Interleaved: true, Gain: 1.2}, r.input(2, 3, 10), r.fixed(0, 1, 7))
		},
		"smoothed cross-entropy": func(r *rig) *ir.Node { return ir.Apply(ir.CrossEntropy{Smoothing: 0.2}, r.input(2, 5), r.fixed(4, 0)) },
		"attention with every option": func(r *rig) *ir.Node {
			op := ir.Attention{Heads: 4, Causal: true, Window: 3, Scale: 0.7, HasOffsets: true, HasBias: true, Dropout: ir.Dropout{Rate: 0.3, Key: 5}}
			return ir.Apply(op, r.input(2, 3, 8), r.input(2, 5, 4), r.input(2, 5, 4), r.fixed(5, 3), r.fixed(2, 0), r.input(1, 4, 3, 5), r.Const(7), r.Const(0))
		},
		"attention": func(r *rig) *ir.Node {
			return ir.Apply(ir.Attention{Heads: 2}, r.input(2, 3, 6), r.input(2, 4, 6), r.input(2, 4, 6), r.fixed(4, 2))
		},
		"causal attention": func(r *rig) *ir.Node {
			return ir.Apply(ir.Attention{Heads: 1, Causal: true}, r.input(1, 67, 2), r.input(1, 67, 2), r.input(1, 67, 2), r.fixed(67))
		},
		"gru": func(r *rig) *ir.Node {
			return ir.Apply(ir.GRU{}, r.input(2, 4, 9), r.input(3, 9), r.input(9), r.input(2, 3))
		},
		"lstm": func(r *rig) *ir.Node {
			state := r.fixed(0.5, -0.2, 0.1, 0.3, 0.9, -0.7).Reshape(ir.Shape{2, 3})
			return ir.Apply(ir.LSTM{}, r.input(2, 4, 12), r.input(3, 12), state, ir.Neg.Of(state))
		},
		"cross_entropy": func(r *rig) *ir.Node {
			labels := r.fixed(2, 0, 4, 1, 1, 3).Reshape(ir.Shape{2, 3})
			return ir.Apply(ir.CrossEntropy{}, r.input(2, 3, 5), labels)
		},
		"conv_input_grad": func(r *rig) *ir.Node {
			w := ir.NewWindow(ir.Shape{2, 5, 4, 2}, ir.Sliding{Size: 3, Stride: 2, Same: true}, ir.Sliding{Size: 2, Stride: 2, Same: true})
			return ir.Apply(ir.ConvInputGrad{Window: w}, r.input(2, 3, 2, 3), r.input(3, 2, 2, 3))
		},
		"grouped conv": func(r *rig) *ir.Node {
			x, s := r.input(2, 5, 4, 4), ir.Sliding{Size: 2, Stride: 2, Dilation: 3, Before: 1, After: 2}
			w := ir.NewWindow(x.Shape, s, s)
			w.Groups = 2
			return ir.Apply(ir.Conv{Window: w}, x, r.input(2, 2, 2, 6))
		},
		"depthwise transposed conv": func(r *rig) *ir.Node {
			s := ir.Sliding{Size: 3, Stride: 2, Same: true}
			w := ir.NewWindow(ir.Shape{2, 4, 6, 3}, s, s)
			w.Groups = 3
			return ir.Apply(ir.ConvInputGrad{Window: w, Forward: true}, r.input(2, 2, 3, 3), r.input(3, 3, 1, 3))
		},
		"conv_filter_grad": func(r *rig) *ir.Node {
			x := r.input(2, 5, 4, 2)
			return ir.Apply(ir.ConvFilterGrad{Window: window(x, 3, 2, 2, true)}, x, r.input(2, 3, 2, 3))
		},
	}
	for f := range ir.NumFuncs {
		cases[f.Name()] = func(r *rig) *ir.Node {
			args := []*ir.Node{r.input(2, 1, 3), r.input(4, 1), r.input(3)}
			switch f {
			case ir.Sqrt, ir.Log:
				args[0] = positive(args[0])
			case ir.Floor:
				args[0] = ir.Mul.Of(args[0], r.Const(1.7))
			case ir.Div:
				args[1] = positive(args[1])
			case ir.Where:
				args[0] = ir.Greater.Of(args[0], r.Const(0))
			}
			return f.Of(args[:f.Arity()]...)
		}
	}
	for stride := 1; stride <= 3; stride++ {
		for _, same := range []bool{false, true} {
			suffix := fmt.Sprintf("/stride=%d,same=%t", stride, same)
			cases["conv"+suffix] = func(r *rig) *ir.Node { return conv(r.input(2, 5, 4, 2), r.input(2, 3, 2, 3), stride, same) }
			cases["pool_max"+suffix] = func(r *rig) *ir.Node { return pool(ir.Max, r.input(1, 5, 4, 2), 3, stride, same) }
			cases["pool_add"+suffix] = func(r *rig) *ir.Node { return pool(ir.Add, r.input(2, 5, 4, 2), 2, stride, same) }
		}
	}
	return cases
}

func TestGradientsAgreeWithFiniteDifferences(t *testing.T) {
	for name, build := range gradientCases() {
		for _, set := range kernelSets(t) {
			t.Run(name+"/"+set.Name(), func(t *testing.T) {
				r := newRig(1)
				y := build(r)
				inputs := slices.Collect(maps.Keys(r.values))
				weights := r.input(y.Shape...)
				outputs := []*ir.Node{y}
				for i, grad := range ir.Gradients(sum(ir.Mul.Of(y, weights)), inputs) {
					if grad == nil {
						grad = r.Const(0).BroadcastTo(inputs[i].Shape)
					}
					outputs = append(outputs, grad)
				}
				run := r.compile(t, New(set, 1), outputs...)
				for i, grad := range run(0)[1:] {
					want := slopes(r.values[inputs[i]], func() (loss float64) {
						for j, v := range run(0)[0] {
							loss += float64(v) * float64(r.values[weights][j])
						}
						return loss
					})
					expectClose(t, fmt.Sprint("the gradient of input ", inputs[i].ID), grad, want, 3e-4)
				}
			})
		}
	}
}

// slopes returns the central differences of f in each element of x.
func slopes(x []float32, f func() float64) []float32 {
	const h = 1.0 / 128
	out := make([]float32, len(x))
	for i, v := range x {
		x[i] = v + h
		above := f()
		x[i] = v - h
		out[i] = float32((above - f()) / (2 * h))
		x[i] = v
	}
	return out
}

func TestGradientsStopAndRepeat(t *testing.T) {
	r := newRig(1)
	x, unused := r.given([]float32{3}), r.input()
	cube := ir.Mul.Of(x, ir.Mul.Of(x, x))
	first := ir.Gradients(cube, []*ir.Node{unused, x})
	if first[0] != nil {
		t.Error("an unused input got a gradient")
	}
	second := ir.Gradients(first[1], []*ir.Node{x})
	stopped := ir.Gradients(ir.Mul.Of(x, ir.Apply(ir.StopGradient{}, cube)), []*ir.Node{x})
	got := slices.Concat(r.compile(t, fastest(1), first[1], second[0], stopped[0])(0)...)
	expectClose(t, "3x², 6x and x³", got, []float32{27, 18, 27}, 0)
}

func TestMaxPoolGivesATieToTheFirst(t *testing.T) {
	r := newRig(1)
	x := r.given([]float32{1, 5, 5, 5}, 1, 2, 2, 1)
	grad := ir.Gradients(sum(pool(ir.Max, x, 2, 2, false)), []*ir.Node{x})
	expectClose(t, "the gradient", r.compile(t, fastest(1), grad...)(0)[0], []float32{0, 1, 0, 0}, 0)
}

// channelsFirst reorders a tensor of rank 4, as float64, so that axis i is its axis order[i].
func channelsFirst(values []float32, shape ir.Shape, order ...int) *gtensor.Dense {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	t := gtensor.New(gtensor.WithShape(shape...), gtensor.WithBacking(wide))
	if order != nil {
		if err := t.T(order...); err != nil {
			panic(err)
		}
		if err := t.Transpose(); err != nil {
			panic(err)
		}
	}
	return t
}

func TestNetworkAgreesWithGorgoniasOwnOps(t *testing.T) {
	const batch, filters, hidden, classes = 4, 3, 7, 5
	labels := []float32{4, 0, 2, 2}
	r := newRig(2)
	x, filter := r.input(batch, 6, 6, 2), r.input(3, 3, 2, filters)
	w1, b1, w2 := r.input(3*3*filters, hidden), r.input(1, hidden), r.input(hidden, classes)
	for i := range r.values[w1] {
		r.values[w1][i] /= 8 // so that tanh does not saturate
	}
	features := pool(ir.Max, ir.Relu.Of(conv(x, filter, 1, true)), 2, 2, false).Reshape(ir.Shape{batch, 3 * 3 * filters})
	logits := ir.AB.Of(ir.Tanh.Of(ir.Add.Of(ir.AB.Of(features, w1), b1)), w2)
	loss := sum(ir.Apply(ir.CrossEntropy{}, logits, r.given(labels, batch)))
	wrt := []*ir.Node{x, filter, w1, b1, w2}
	got := r.compile(t, fastest(2), append(ir.Gradients(loss, wrt), loss)...)(0)

	g, must := gorgonia.NewGraph(), gorgonia.Must
	orders := [][]int{{0, 3, 1, 2}, {3, 2, 0, 1}, nil, nil, nil}
	var in gorgonia.Nodes
	for i, n := range wrt {
		in = append(in, gorgonia.NodeFromAny(g, channelsFirst(r.values[n], n.Shape, orders[i]...), gorgonia.WithName(fmt.Sprint(i))))
	}
	oneHot := make([]float32, batch*classes)
	for i, label := range labels {
		oneHot[i*classes+int(label)] = 1
	}
	targets := gorgonia.NodeFromAny(g, channelsFirst(oneHot, ir.Shape{batch, classes}), gorgonia.WithName("targets"))
	y := must(gorgonia.Rectify(must(gorgonia.Conv2d(in[0], in[1], gtensor.Shape{3, 3}, []int{1, 1}, []int{1, 1}, []int{1, 1}))))
	y = must(gorgonia.Transpose(must(gorgonia.MaxPool2D(y, gtensor.Shape{2, 2}, []int{0, 0}, []int{2, 2})), 0, 2, 3, 1))
	y = must(gorgonia.Mul(must(gorgonia.Reshape(y, gtensor.Shape{batch, 3 * 3 * filters})), in[2]))
	y = must(gorgonia.Mul(must(gorgonia.Tanh(must(gorgonia.BroadcastAdd(y, in[3], nil, []byte{0})))), in[4]))
	logTotals := must(gorgonia.Sum(must(gorgonia.Log(must(gorgonia.Sum(must(gorgonia.Exp(y)), 1))))))
	cost := must(gorgonia.Sub(logTotals, must(gorgonia.Sum(must(gorgonia.HadamardProd(y, targets))))))
	var costValue gorgonia.Value
	gorgonia.Read(cost, &costValue)
	if _, err := gorgonia.Grad(cost, in...); err != nil {
		t.Fatal(err)
	}
	if err := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(in...)).RunAll(); err != nil {
		t.Fatal(err)
	}

	expectClose(t, "the loss", got[len(wrt)], []float32{float32(costValue.Data().(float64))}, 1e-6)
	for i, n := range wrt {
		grad, err := in[i].Grad()
		if err != nil {
			t.Fatal(err)
		}
		ours := channelsFirst(got[i], n.Shape, orders[i]...).Float64s()
		for j, want := range grad.Data().([]float64) {
			if math.Abs(ours[j]-want) > 1e-5 {
				t.Fatalf("gradient %d, element %d is %g, want %g", i, j, ours[j], want)
			}
		}
	}
}
