package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A convCase is a convolution with any groups, dilation and padding.
type convCase struct {
	x, w   ir.Shape
	window ir.Window
}

// randomConvs are grouped, depthwise and dilated in turn.
func randomConvs(n int) (cases []convCase) {
	random := rand.New(rand.NewPCG(3, 4))
	upTo := func(most int) int { return 1 + random.IntN(most) }
	for i := range n {
		groups, channels, filters := 1+upTo(3), upTo(5), upTo(20)
		switch i % 3 {
		case 1:
			groups, channels, filters = 1+upTo(40), 1, 1
		case 2:
			groups, channels = 1, upTo(70)
		}
		x := ir.Shape{upTo(7), 0, 0, groups * channels}
		var along [2]ir.Sliding
		for axis := range along {
			s := ir.Sliding{Size: upTo(4), Stride: upTo(4), Dilation: upTo(3), Before: random.IntN(4), After: random.IntN(4)}
			along[axis], x[1+axis] = s, max(s.Span()-s.Before-s.After, 1)+random.IntN(14)
		}
		if i < 3 { // enough pixels for several blocks of rows, and several shares of the filter's gradient
			x[0], x[1], x[2], along[0].Stride, along[1].Stride = 2, 24, 25, 1, 1
		}
		window := ir.NewWindow(x, along[0], along[1])
		window.Groups = groups
		cases = append(cases, convCase{x, ir.Shape{along[0].Size, along[1].Size, channels, groups * filters}, window})
	}
	return cases
}

// eachProduct visits the indices of every x, w and y that meet.
func (c convCase) eachProduct(visit func(x, w, y int)) {
	h, v, channels, filters := c.window.H, c.window.W, c.w[2], c.w[3]
	for pixel := range c.x[0] * h.Out * v.Out {
		for tap := range h.Size * v.Size {
			row := pixel/v.Out%h.Out*h.Stride + tap/v.Size*h.Dilation - h.Before
			column := pixel%v.Out*v.Stride + tap%v.Size*v.Dilation - v.Before
			if row < 0 || row >= h.In || column < 0 || column >= v.In {
				continue
			}
			in := ((pixel/v.Out/h.Out*h.In+row)*v.In + column) * c.x[3]
			for i := range channels * filters {
				channel, filter := i/filters, i%filters
				visit(in+filter/(filters/c.window.Groups)*channels+channel, tap*channels*filters+i, pixel*filters+filter)
			}
		}
	}
}

func TestGroupedAndDilatedConvolutions(t *testing.T) { expectConvs(t, randomConvs(30)) }

func TestWinogradConvolutions(t *testing.T) {
	var cases []convCase
	for _, c := range []struct {
		x               ir.Shape
		filters, before int
	}{{ir.Shape{1, 7, 8, 32}, 70, 1}, {ir.Shape{7, 10, 11, 33}, 32, 0}, {ir.Shape{3, 9, 14, 37}, 35, 2}, {ir.Shape{1, 7, 7, 101}, 32, 1}, {ir.Shape{1, 27, 24, 32}, 32, 1}, {ir.Shape{2, 10, 10, 32}, 32, 0}} {
		s := ir.Sliding{Size: 3, Stride: 1, Before: c.before, After: c.before}
		window := ir.NewWindow(c.x, s, s)
		if !new(Device).suitsWinograd(window, c.x[3], c.filters) {
			t.Fatalf("%v takes another path", c)
		}
		cases = append(cases, convCase{c.x, ir.Shape{3, 3, c.x[3], c.filters}, window})
	}
	expectConvs(t, cases)
}

func TestConvolutionsWithAFewFiltersBeyondAVector(t *testing.T) {
	var cases []convCase
	for _, c := range []struct{ x, w ir.Shape }{
		{ir.Shape{3, 6, 14, 7}, ir.Shape{5, 5, 7, 50}}, {ir.Shape{2, 5, 8, 23}, ir.Shape{2, 3, 23, 17}},
	} {
		down, across := ir.Sliding{Size: c.w[0], Stride: 2}, ir.Sliding{Size: c.w[1], Stride: 1, Same: true}
		cases = append(cases, convCase{c.x, c.w, ir.NewWindow(c.x, down, across)})
	}
	expectConvs(t, cases)
}

func TestTheProfileLearnsWhatConvolutionsSave(t *testing.T) {
	// saved runs a filter's gradient of a dy in which one element of so many is not zero.
	saved := func(kernelSize, oneIn int) (share float64) {
		r, d := newRig(1), fastest(2)
		x, dy := r.input(2, 8, 8, 32), r.input(2, 8, 8, 32)
		for i := range r.values[dy] {
			if i%oneIn != 0 {
				r.values[dy][i] = 0
			}
		}
		op := ir.ConvFilterGrad{Window: window(x, kernelSize, kernelSize, 1, true)}
		dw := ir.Apply(op, x, dy)
		d.StartStamping()
		r.compile(t, d, dw)(0)
		return float64(slices.Max(d.SavedFLOPs())) / float64(op.FLOPs([]ir.Shape{x.Shape, dy.Shape}, dw.Shape))
	}
	if plain, winograd := saved(5, 1), saved(3, 1); plain != 0 || winograd != 20.0/36 {
		t.Errorf("got %g for the plain way and %g for Winograd's, want 0 and 20/36", plain, winograd)
	}
	if got := saved(3, 8); kernel.Supported()[0].MultipliesSparse() && got != 7.0/8 {
		t.Errorf("got %g for a sparse gradient, want 7/8", got)
	}
}

// expectConvs checks convolutions with a bias and a ReLU, and both their gradients, against the definition.
func expectConvs(t *testing.T, cases []convCase) {
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r, op := newRig(1), ir.Conv{Window: c.window}
			x, w, bias, dy := r.input(c.x...), r.input(c.w...), r.input(c.w[3]), r.input(op.Infer([]ir.Shape{c.x, c.w})[0]...)
			outputs := []*ir.Node{
				ir.Relu.Of(ir.Add.Of(ir.Apply(op, x, w), bias)),
				ir.Apply(ir.ConvInputGrad{Window: c.window}, dy, w),
				ir.Apply(ir.ConvFilterGrad{Window: c.window}, x, dy),
			}
			want, xv, wv, dv := zerosLike(outputs...), r.values[x], r.values[w], r.values[dy]
			c.eachProduct(func(x, w, y int) {
				want[0][y] += float64(xv[x]) * float64(wv[w])
				want[1][x] += float64(dv[y]) * float64(wv[w])
				want[2][w] += float64(dv[y]) * float64(xv[x])
			})
			for i, y := range want[0] {
				want[0][i] = max(y+float64(r.values[bias][i%c.w[3]]), 0)
			}
			expectEverywhere(t, r, outputs, want, 3e-5)
		})
	}
}

func TestBfloat16GroupedAndDilatedConvolutions(t *testing.T) {
	for _, c := range randomConvs(12)[3:] {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			expectRoundedOperands(t, c.x, c.w, func(_ *ir.Node, p ir.Precision) ir.Op { return ir.Conv{Window: c.window, Precision: p} })
		})
	}
}
