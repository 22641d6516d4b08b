package engine

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func TestPow(t *testing.T) {
	for _, x := range []float64{-2.5, -1, 0, 1e-3, 1, 3} {
		for _, y := range []float64{-3, -0.5, 0, 0.5, 1, 2, 2.5, 3, 6} {
			if x == 0 && y < 0 {
				continue
			}
			want := []float32{float32(math.Pow(x, y)), float32(y * math.Pow(x, y-1)), float32(y * (y - 1) * math.Pow(x, y-2))}
			for order := 1; x == 0 && order < len(want); order++ {
				if y < float64(order) {
					want[order] = 0
				}
			}
			for _, constant := range []bool{true, false} {
				got := formula(t, func(s *graph.Scope) []graph.Tensor {
					base, exponent := vectorOf(s, x), vectorOf(s, y)
					if constant {
						exponent = s.Const(y)
					}
					power := base.Pow(exponent)
					slope := graph.Gradients(power.Sum(), base)[0]
					return []graph.Tensor{power, slope, graph.JVP([]graph.Tensor{slope}, []graph.Tensor{base}, []graph.Tensor{vectorOf(s, 1)})[0]}
				})(0)
				// The curvature of x¹ is a difference of terms of size 1/x.
				if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-5, 1e-6/max(math.Abs(x), 1e-3)), cmpopts.EquateNaNs()); diff != "" {
					t.Errorf("%g to the %g (constant: %t) and its two derivatives (-want +got):\n%s", x, y, constant, diff)
				}
			}
		}
	}
}

func TestPowVariesWithItsExponent(t *testing.T) {
	expectValues(t, "the gradient", formula(t, func(s *graph.Scope) []graph.Tensor {
		y := vectorOf(s, 3, 0.5, 2)
		return graph.Gradients(vectorOf(s, 2, 0, 1).Pow(y).Sum(), y)
	})(0), 8*math.Ln2, 0, 0)
}

func TestAFocalLossHasAFiniteGradientWhereItIsSure(t *testing.T) {
	for _, gamma := range []float64{0, 0.5, 1, 2} {
		expectValues(t, fmt.Sprint("the gradient for ", gamma), formula(t, func(s *graph.Scope) []graph.Tensor {
			logits := vectorOf(s, 200, 0)
			surprise := logits.CrossEntropy(s.Const(0))
			return graph.Gradients(s.Const(1).Sub(surprise.Neg().Exp()).Pow(s.Const(gamma)).Mul(surprise), logits)
		})(0), 0, 0)
	}
}

func TestSoftmax(t *testing.T) {
	got := formula(t, func(s *graph.Scope) []graph.Tensor {
		x := vectorOf(s, 1000, 0, 1000, math.Log(3)).Reshape(2, 2)
		return []graph.Tensor{x.Softmax(0), x.LogSoftmax(-1), graph.Gradients(x.Softmax(0).Slice(0, 0, 1).Sum(), x)[0]}
	})(0)
	expectValues(t, "the softmax of columns", got[:4], 0.5, 0.25, 0.5, 0.75)
	expectValues(t, "the log softmax of rows", got[4:8], 0, -1000, 0, float32(math.Log(3)-1000))
	expectValues(t, "the gradient", got[8:], 0.25, 0.1875, -0.25, -0.1875)
}

func TestMatMulFollowsNumPy(t *testing.T) {
	counting := func(s *graph.Scope, shape ...int) graph.Tensor {
		return s.Const(0).Iota(ir.Shape(shape).Size()).Reshape(shape...)
	}
	for _, c := range []struct {
		a, b, out []int
		want      []float32
	}{
		{[]int{3}, []int{3}, nil, []float32{5}},
		{[]int{2, 2}, []int{2}, []int{2}, []float32{1, 3}},
		{[]int{2}, []int{2, 2, 3}, []int{2, 3}, []float32{3, 4, 5, 9, 10, 11}},
		{[]int{2, 2}, []int{2, 2, 1}, []int{2, 2, 1}, []float32{1, 3, 3, 13}},
		{[]int{2, 1, 1, 2}, []int{2, 2, 1}, []int{2, 2, 1, 1}, []float32{1, 3, 3, 13}},
	} {
		expectValues(t, fmt.Sprint(c.a, c.b), formula(t, func(s *graph.Scope) []graph.Tensor {
			y := counting(s, c.a...).MatMul(counting(s, c.b...))
			if !ir.Shape(y.Shape()).Equal(c.out) {
				t.Errorf("%v times %v has shape %v, want %v", c.a, c.b, y, c.out)
			}
			return []graph.Tensor{y}
		})(0), c.want...)
	}
	expectValues(t, "products with transposes", formula(t, func(s *graph.Scope) []graph.Tensor {
		x, batch := counting(s, 2, 2), counting(s, 2, 2, 2)
		return []graph.Tensor{x.MatMul(x.Transpose()), batch.MatMul(batch.Transpose(0, -1, -2))}
	})(0), 1, 3, 3, 13, 1, 3, 3, 13, 41, 59, 59, 85)
}

func TestShapesThatPrimitivesRefuse(t *testing.T) {
	for want, build := range map[string]func(x graph.Tensor){
		"name each axis once":                     func(x graph.Tensor) { x.Transpose(0, 0, 1) },
		"in the order [1, 0]":                     func(x graph.Tensor) { x.Transpose(1, 0) },
		"has no axis 3":                           func(x graph.Tensor) { x.Softmax(3) },
		"cannot multiply shapes [2, 3, 4] and []": func(x graph.Tensor) { x.MatMul(x.Const(1)) },
		"shapes [2, 3, 4] and [2, 3, 4]":          func(x graph.Tensor) { x.MatMul(x) },
		"shapes [2, 3, 4] and [3, 4, 1]":          func(x graph.Tensor) { x.MatMul(x.Zeros(3, 4, 1)) },
		"cannot broadcast [2, 3, 4] to [3, 4]":    func(x graph.Tensor) { x.BroadcastTo(3, 4) },
	} {
		x := graph.Root(&ir.Graph{}, true).Const(0).Zeros(2, 3, 4)
		if err := ir.Catch(func() { build(x) }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
