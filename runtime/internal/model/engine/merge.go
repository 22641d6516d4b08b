package engine

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/packer"
)

// Merge returns w with the adapters of the variables added to their matrices, as those are read.
// If averaged is set, it takes the adapters' moving averages where w has them. A weight that
// was frozen stands in for its own average, which a model without the adapters may read.
func Merge(w Weights, variables []*ir.Variable, averaged bool) Weights {
	m := merged{w, map[string]*ir.Variable{}, averaged}
	for _, v := range variables {
		if v.Adapter != nil || v.Role == ir.RoleWeight && !v.Trainable && Evaluated(w, v.Path) == v.Path {
			m.frozen[v.Path], m.frozen[ir.AveragePath(v.Path)] = v, v
		}
	}
	return m
}

type merged struct {
	Weights
	frozen   map[string]*ir.Variable
	averaged bool
}

func (m merged) Shape(name string) ([]int, bool) {
	if v := m.frozen[name]; v != nil {
		name = v.Path
	}
	return m.Weights.Shape(name)
}

func (m merged) Read(name string, values []float32) error {
	v := m.frozen[name]
	if v == nil {
		return m.Weights.Read(name, values)
	} else if v.Adapter == nil {
		return m.Weights.Read(v.Path, values)
	}
	if err := CheckWeights(m.Weights, []*ir.Variable{v, v.Adapter.A, v.Adapter.B}); err != nil {
		return &MisfitError{err}
	}
	a, errA := m.factor(v.Adapter.A)
	b, errB := m.factor(v.Adapter.B)
	if err := errors.Join(m.Weights.Read(v.Path, values), errA, errB); err != nil {
		return err
	}
	blas32.Gemm(blas.NoTrans, blas.NoTrans, float32(v.Adapter.Scale()), a, b, 1, matrix(v.Shape, values))
	return nil
}

func (m merged) Stream(name string) (packer.Source, bool) {
	if v := m.frozen[name]; v != nil {
		if name = v.Path; v.Adapter != nil {
			return packer.Source{}, false
		}
	}
	return Stream(m.Weights, name)
}

func (m merged) factor(v *ir.Variable) (blas32.General, error) {
	name := v.Path
	if m.averaged {
		name = Evaluated(m.Weights, name)
	}
	values, err := Values(m.Weights, name)
	return matrix(v.Shape, values), err
}

func matrix(shape ir.Shape, values []float32) blas32.General {
	return blas32.General{Rows: shape[0], Cols: shape[1], Stride: shape[1], Data: values}
}

// Evaluated returns the name of what evaluation reads for a variable: its moving average, if w has one.
func Evaluated(w Weights, variable string) string {
	if _, ok := w.Shape(ir.AveragePath(variable)); ok {
		return ir.AveragePath(variable)
	}
	return variable
}

// Averaged is [Weights] that reads what [Evaluated] names.
type Averaged struct{ Weights }

// Shape implements [Weights].
func (a Averaged) Shape(name string) ([]int, bool) {
	return a.Weights.Shape(Evaluated(a.Weights, name))
}

// Read implements [Weights].
func (a Averaged) Read(name string, values []float32) error {
	return a.Weights.Read(Evaluated(a.Weights, name), values)
}
