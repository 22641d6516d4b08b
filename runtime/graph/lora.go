package graph

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// LoRA is the low-rank adaptation of a layer's matrices. The zero value adapts none.
type LoRA struct {
	Rank           int
	Alpha, Dropout float64
}

// An adapter makes a frozen matrix w [M N] read as w + scale·a·b, with a [M R] and b [R N].
type adapter struct {
	scope     *Scope
	name      string
	w, a, b   Tensor
	described *ir.Adapter

	matmuls    int
	transposed bool // the inputs meet the last axis of w, and so b comes first
}

func (s *Scope) adapts(v *ir.Variable) bool {
	return s.settings.LoRA.Rank > 0 && v.Kind == ir.KindWeight && len(v.Shape) == 2
}

// adapted returns the matrix of that name with its adapter added. A matmul takes
// that sum apart again, so training neither computes it nor needs its gradient.
func (s *Scope) adapted(name string, w Tensor) Tensor {
	v, lora := w.node().Op.(*ir.Variable), s.settings.LoRA
	v.Adapter = &ir.Adapter{Alpha: lora.Alpha, Dropout: lora.Dropout}
	d := &adapter{scope: s, name: name, w: w, described: v.Adapter}
	v.Adapter.A, d.a = d.factor(ir.AdapterA, []string{v.Dims[0], ""}, ir.Shape{v.Shape[0], lora.Rank}, 0)
	v.Adapter.B, d.b = d.factor(ir.AdapterB, []string{"", v.Dims[1]}, ir.Shape{lora.Rank, v.Shape[1]}, 1)
	sum := w.Add(d.a.MatMul(d.b).Times(v.Adapter.Scale()))
	s.graph.Factor(sum.node(), func(x ir.Value, transposed bool) ir.Value { return ir.Value(d.multiply(Tensor(x), transposed)) })
	s.adapters[s.path] = append(s.adapters[s.path], d)
	return sum
}

// factor makes the one that shares an axis with w. As in PEFT, the factor that meets
// the inputs starts uniform on ±1/√width, and the other at zero.
func (d *adapter) factor(name string, dims []string, shape ir.Shape, axis int) (*ir.Variable, Tensor) {
	s := *d.scope
	s.settings.LoRA, s.settings.Untrainable = LoRA{}, false
	name = d.name + "/" + name
	key, bound := s.key(name), 1/math.Sqrt(float64(shape[axis]))
	v := &ir.Variable{Path: s.join(name), Shape: shape, Dims: dims, Role: ir.RoleWeight, Kind: ir.KindWeight, Init: func(values []float32) {
		clear(values)
		if d.transposed != (axis == 1) {
			return
		}
		random := rand.New(rand.NewPCG(key, ir.MixKey(key, 0)))
		for i := range values {
			values[i] = float32((2*random.Float64() - 1) * bound)
		}
	}}
	s.create(name, v)
	return v, s.taken[v.Path]
}

func (d *adapter) multiply(x Tensor, transposed bool) Tensor {
	if d.matmuls++; d.matmuls == 1 {
		d.transposed, d.described.Multiplies = transposed, !transposed
	}
	dropped, scale := d.scope.Dropout(fmt.Sprint(d.name, "/lora_dropout_", d.matmuls), x, d.described.Dropout), d.described.Scale()
	if transposed {
		return x.MatMulT(d.w).Add(dropped.MatMulT(d.b).Times(scale).MatMulT(d.a))
	}
	return x.MatMul(d.w).Add(dropped.MatMul(d.a).Times(scale).MatMul(d.b))
}

// Adapted returns how many matrices of s itself have an adapter, and how many of those a matmul has read.
func (s *Scope) Adapted() (matrices, multiplied int) {
	for _, d := range s.adapters[s.path] {
		multiplied += min(d.matmuls, 1)
	}
	return len(s.adapters[s.path]), multiplied
}

// atStart returns the variable at a path as it was before the first step, and without
// its adapter. One that training changes gets a copy for that.
func (s *Scope) atStart(path string) Tensor {
	n := s.variables[path]
	v := n.Op.(*ir.Variable)
	switch start, copied := s.taken[ir.StartPath(path)]; {
	case v.Role == ir.RoleCarried:
		return s.taken[path]
	case copied:
		return start
	case s.held[n] || v.Role == ir.RoleWeight && !v.Trainable:
		return wrap(n)
	}
	s.taken[ir.StartPath(path)] = wrap(s.graph.Add(&ir.Variable{Path: ir.StartPath(path), Shape: v.Shape, Role: ir.RoleStart, Of: v, Init: v.Init}))
	return s.taken[ir.StartPath(path)]
}
