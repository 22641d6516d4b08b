package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

// formula compiles a graph for training, and returns a function that runs it and joins its outputs.
func formula(t *testing.T, build func(*graph.Scope) []graph.Tensor) func(step int) []float32 {
	t.Helper()
	var g ir.Graph
	var outputs []*ir.Node
	root := graph.Root(&g, true)
	for _, x := range build(root) {
		outputs = append(outputs, ir.Value(x).Node())
	}
	root.FinishStep()
	session := device.NewSession(fastest(1))
	t.Cleanup(session.Close)
	program, err := session.Load(plan.Compile(&g, outputs))
	if err != nil {
		t.Fatal(err)
	}
	return func(step int) (values []float32) {
		results, err := program.Run(ir.Progress{Step: step}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range results {
			values = append(values, r.Buffer.Read()...)
		}
		return values
	}
}

func vectorOf(s *graph.Scope, values ...float64) graph.Tensor {
	var parts []graph.Tensor
	for _, v := range values {
		parts = append(parts, s.Const(v).Reshape(1))
	}
	return graph.Concat(0, parts...)
}

func gradientOf(y, x graph.Tensor) graph.Tensor {
	return graph.Tensor(ir.ValueOf(ir.Gradients(ir.Value(y.Sum()).Node(), []*ir.Node{ir.Value(x).Node()})[0]))
}

func expectValues(t *testing.T, what string, got []float32, want ...float32) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-6, 1e-7)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAccumulatorDisableAndEnable(t *testing.T) {
	expectValues(t, "the readings", formula(t, func(s *graph.Scope) (read []graph.Tensor) {
		a := s.Accumulator("sum", s.Const(0))
		a.Set(a.Value().Plus(1))
		a.Disable()
		read = append(read, a.Value())
		a.Disable()
		a.Enable()
		a.Set(a.Value().Plus(3))
		read = append(read, a.Value())
		a.Enable()
		return append(read, a.Value())
	})(0), 0, 0, 1)
}

func TestAnAccumulatorInAScan(t *testing.T) {
	type state struct{ v, p graph.Tensor }
	run := formula(t, func(s *graph.Scope) []graph.Tensor {
		c, sum := vectorOf(s, 1, 2, 3).Reshape(1, 3), s.Accumulator("sum", s.Const(0))
		sum.Set(s.Const(10))
		first := state{s.Const(0), vectorOf(s, 1)}
		y, last := graph.Scan(s, 3, first, func(s *graph.Scope, at graph.Time, old state) (graph.Tensor, state) {
			sum.Set(sum.Value().Add(at.Of(c).Sum()))
			next := state{old.v.Add(at.Of(c).Mul(old.p)), old.p.Mul(s.State("x", 2))}
			return graph.Concat(0, next.v, next.p), next
		})
		// The accumulator depends on c, yet adds nothing to its gradient.
		loss := last.v.Add(sum.Value())
		return []graph.Tensor{y, gradientOf(loss, s.Variable("x")), gradientOf(loss, c), sum.Value()}
	})
	for step := range 2 {
		expectValues(t, "v, p, both gradients and the sum", run(step), 1, 5, 17, 2, 4, 8, 14, 1, 2, 4, 16)
	}
}

func TestACellOwnsStateAndDrawsNoiseAnew(t *testing.T) {
	run := formula(t, func(s *graph.Scope) []graph.Tensor {
		noise, _ := graph.Scan(s, 3, 0, func(s *graph.Scope, _ graph.Time, _ int) (graph.Tensor, int) {
			calls, total := s.Accumulator("calls", s.Const(0)), s.State("total", 0)
			calls.Set(calls.Value().Plus(1))
			s.AfterStep(func(s *graph.Scope) { s.Update(total, total.Add(calls.Value())) })
			return s.Uniform("noise", 1), 0
		})
		return []graph.Tensor{s.Variable("total"), noise}
	})
	for step := range 3 {
		if got := run(step); got[0] != float32(3*step) || len(slices.Compact(got[1:])) != 3 {
			t.Errorf("step %d: got %v, want a total of %d and three different numbers", step, got, 3*step)
		}
	}
}

func TestAccumulatorValuesAreATree(t *testing.T) {
	expectValues(t, "the values", formula(t, func(s *graph.Scope) (read []graph.Tensor) {
		s.Within("ab", s.Settings(), func(s *graph.Scope) { s.Accumulator("other", s.Const(9)) })
		s.Within("a", s.Settings(), func(s *graph.Scope) {
			var inner *graph.Accumulator
			s.Accumulator("outer", s.Const(1))
			s.Within("b", s.Settings(), func(s *graph.Scope) { inner = s.Accumulator("inner", s.Const(2)) })
			tree := s.AccumulatorValues()
			if len(tree.Own) != 1 || len(tree.Children) != 1 {
				t.Errorf("got %v, want one accumulator and one child", tree)
			}
			read = append(read, tree.Own["outer"], tree.Children["b"].Own["inner"])
			tree.Children["b"].Own["inner"] = s.Const(3)
			s.SetAccumulatorValues(tree)
			read = append(read, inner.Value())
		})
		return read
	})(0), 1, 2, 3)
}

func TestMisuseOfAccumulatorsAndScans(t *testing.T) {
	scan := func(s *graph.Scope, cell func(graph.Time) graph.Tensor) {
		graph.Scan(s, 2, 0, func(_ *graph.Scope, at graph.Time, _ int) (graph.Tensor, int) { return cell(at), 0 })
	}
	for want, misuse := range map[string]func(*graph.Scope){
		"enabled more often": func(s *graph.Scope) { s.Accumulator("a", s.Const(0)).Enable() },
		"to shape [2]":       func(s *graph.Scope) { s.Accumulator("a", s.Const(0)).Set(vectorOf(s, 1, 2)) },
		"made twice":         func(s *graph.Scope) { s.Accumulator("a", s.Accumulator("a", s.Const(0)).Value()) },
		"positions [1, 3)":   func(s *graph.Scope) { vectorOf(s, 1, 2).Slice(0, 1, 3) },
		"other axes differ":  func(s *graph.Scope) { graph.Concat(0, s.Bias("a", 1, 2), s.Bias("b", 1, 3)) },
		"used twice": func(s *graph.Scope) {
			scan(s, func(graph.Time) graph.Tensor { return s.Bias("b", 1).Add(s.Bias("b", 1)) })
		},
		"at one time of a scan": func(s *graph.Scope) {
			scan(s, func(at graph.Time) graph.Tensor { return s.Bias("b", 1+int(at)) })
		},
	} {
		if err := ir.Catch(func() { misuse(graph.Root(&ir.Graph{}, true)) }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
