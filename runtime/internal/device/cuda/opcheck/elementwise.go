package opcheck

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// A program builds a fused op. Each distinct one costs a compilation, so the
// cases share a few.
type program struct{ plan.Fused }

// newProgram returns a program whose first steps load its inputs.
func newProgram(shape ir.Shape, inputs int) *program {
	p := &program{plan.Fused{Shape: shape}}
	for i := range inputs {
		p.step(plan.Step{Kind: plan.Load, Input: i})
	}
	return p
}

func (p *program) step(s plan.Step) int {
	p.Steps = append(p.Steps, s)
	return len(p.Steps) - 1
}

func (p *program) literal(v float32) int { return p.step(plan.Step{Kind: plan.Literal, Value: v}) }

func (p *program) compute(f ir.Func, args ...int) int {
	return p.step(plan.Step{Kind: plan.Compute, Func: f, Args: args})
}

func (p *program) returning(results ...int) *plan.Fused {
	p.Results = results
	return &p.Fused
}

// toleranceOf is exact for a function that IEEE 754 leaves no freedom in.
func toleranceOf(f ir.Func) tolerance {
	switch f {
	case ir.Exp, ir.Log, ir.Tanh, ir.Sigmoid:
		return tolerance{0x1p-125, formula.relative} // These must not lose small results.
	case ir.Gelu, ir.GeluSlope, ir.GeluTanh, ir.GeluTanhSlope, ir.Silu, ir.SiluSlope, ir.Sin, ir.Cos, ir.Erf, ir.TanhGrad, ir.SigmoidGrad:
		return formula
	}
	return exact
}

// functions adds every ir.Func, those of one tolerance side by side in one op.
func (t *table) functions() {
	special := []float32{0, float32(math.Copysign(0, -1)), 1, -1, 0.5, 1e-5, -1e-5, 20, -20, 100, -100, 1e30, -1e30, inf, -inf, nan}
	n := len(special)
	pairs := []*operand{
		each(ir.Shape{n * n}, func(_ *rand.Rand, i int) float32 { return special[i/n] }),
		cycle(special, n*n), normal(n * n),
	}
	seen := map[tolerance]bool{}
	for first := range ir.NumFuncs {
		within := toleranceOf(first)
		if seen[within] {
			continue
		}
		seen[within] = true
		add := func(note string, in ...*operand) {
			p, inputs := newProgram(in[0].shape, 0), 0
			for f := range ir.NumFuncs {
				if toleranceOf(f) != within {
					continue
				}
				args := make([]int, f.Arity())
				for i := range args {
					args[i] = p.step(plan.Step{Kind: plan.Load, Input: i})
				}
				p.Results, inputs = append(p.Results, p.compute(f, args...)), max(inputs, f.Arity())
			}
			t.add(first.Name()+" and kin "+note, &p.Fused, within, in[:inputs]...)
		}
		add("", normal(1031), normal(1031), normal(1031))
		add("", scaled(0, 5, 1028), normal(1028), normal(1028))
		add("whole", whole(257), whole(257), whole(257))
		add("special", pairs...)
	}

	p := newProgram(ir.Shape{33}, 0)
	for _, v := range []float32{0, -1.5, 0.1, 1e-30, math.MaxFloat32, inf, -inf, nan} {
		p.Results = append(p.Results, p.compute(ir.Copy, p.literal(v)))
	}
	t.add("literals", &p.Fused, exact)
}

func (t *table) broadcasts() {
	for _, n := range append(edges, 4099, 8196) {
		t.axpy(ir.Shape{n}, ir.Shape{n}, ir.Shape{n})
	}
	t.misalign(func() { t.axpy(ir.Shape{260}, ir.Shape{260}, ir.Shape{260}) })
	for _, in := range [][3]ir.Shape{
		{{}, {}, {}},
		{{5, 33}, {}, {33}},
		{{9, 132}, {1}, {132}},
		{{37, 3}, {37, 1}, {1, 3}},
		{{37, 8}, {37, 1}, {1, 8}},
		{{3, 5, 7}, {3, 1, 7}, {5, 1}},
		{{3, 5, 12}, {3, 1, 12}, {5, 12}},
		{{2, 1, 3, 1, 5, 1}, {3, 1, 2, 1, 4}, {2, 3, 1, 2, 5, 1}},
	} {
		t.axpy(in[0], in[1], in[2])
	}
}

// axpy adds a·x + y, of shapes that broadcast together.
func (t *table) axpy(a, x, y ir.Shape) {
	p := newProgram(ir.Where.Infer([]ir.Shape{a, x, y})[0], 3)
	op := p.returning(p.compute(ir.Add, p.compute(ir.Mul, 0, 1), 2))
	t.add("axpy", op, exact, between(-999, 999, a...), between(-999, 999, x...), between(-999, 999, y...))
}

// updates adds a step of momentum, which writes over the weights and the velocity.
func (t *table) updates() {
	for _, n := range []int{1, 257, 1028} {
		const weights, velocity, gradient, rate = 0, 1, 2, 3
		p := newProgram(ir.Shape{n}, 4)
		next := p.compute(ir.Add, p.compute(ir.Mul, velocity, p.literal(0.9)), gradient)
		op := p.returning(next, p.compute(ir.Sub, weights, p.compute(ir.Mul, rate, next)))
		c := t.add("momentum in place", op, formula, normal(n), normal(n), normal(n), scalar(0.1))
		c.over, c.updates = []int{velocity, weights}, true
	}
}

func (t *table) noise() {
	for _, shape := range []ir.Shape{{}, {1}, {257}, {3, 1025}, {33, 4}, {2, 3, 43}} {
		t.uniform(shape, 7, 0, 0)
	}
	t.uniform(ir.Shape{5, 31}, 0, 0, 0)
	t.uniform(ir.Shape{5, 31}, ir.MaxID-1, 1000, 70001)
	t.add("a step for each run", ir.Uniform{Key: 7, Shape: ir.Shape{6, 33}}, exact, vector(5, ir.MaxID-1, 0), vector(0, 9, ir.MaxID-1))
	t.misalign(func() { t.uniform(ir.Shape{3, 64}, 7, 0, 3) })
	for _, n := range []int{1, 33, 1025} {
		t.add("", ir.Iota{N: n}, exact)
	}
}

func (t *table) uniform(shape ir.Shape, stepLow, stepHigh, first int) {
	op := ir.Uniform{Key: 0xfedcba9876543210, Shape: shape, First: first}
	t.add(fmt.Sprint("step ", stepHigh*ir.MaxID+stepLow), op, exact, scalar(float32(stepLow)), scalar(float32(stepHigh)))
}

func (t *table) guards() {
	for _, n := range []int{1, 2, 41} {
		for _, last := range []float32{1, nan, inf, -inf} {
			in := make([]*operand, n)
			for i := range in {
				in[i] = normal()
			}
			in[n-1] = scalar(last)
			t.add(strings.TrimPrefix(fmt.Sprint(last), "+"), ir.RequireFinite{}, exact, in...)
		}
	}
}
