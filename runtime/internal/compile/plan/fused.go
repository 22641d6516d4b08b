package plan

import (
	"math"
	"slices"
	"sort"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Fused is elementwise ops and reductions over one set of elements, done in one pass over
// memory. Loads and stores convert from and to the types of their tensors. A result with a
// value for each element may share storage with such an input, if no later step reads that.
//
// A device must give a step the same bits in whatever op it stands. So it contracts no two
// steps into one rounding, and the rows and columns alone decide the order of a fold.
type Fused struct {
	Shape   ir.Shape
	Cols    int // folds see the elements as rows of this length; 0 if there is no fold
	Steps   []Step
	Results []int // the step that gives each output, which is no Load or Literal
}

// MaxRowFold bounds the length of the rows that a Fused op folds, since a device holds a whole row at once.
const MaxRowFold = 8192

// A Step is one value in a Fused op.
type Step struct {
	Kind StepKind
	// PerRow means one value for each row, which other steps read as if it filled the row.
	PerRow bool
	Func   ir.Func  // for Compute, and Add or Max for a fold
	DType  ir.DType // for Compute: what the value is rounded to, even if it is not stored
	Value  float32  // for Literal
	Input  int      // for Load
	Args   []int    // earlier steps
	// Shape is that of the value, and so what a Load broadcasts its input to. Nil means the op's.
	Shape ir.Shape
}

// A StepKind says where a step's value comes from.
type StepKind uint8

// The kinds of Step.
const (
	Load       StepKind = iota // an input
	Literal                    // a constant
	Compute                    // a function of earlier steps
	RowFold                    // the fold of each row, which is PerRow
	ColumnFold                 // the fold of each column, which is float32, and which no step may read
)

// Copy returns the op that copies a tensor.
func Copy(shape ir.Shape) *Fused {
	return &Fused{Shape: shape, Steps: []Step{{Kind: Load}, {Kind: Compute, Func: ir.Copy, Args: []int{0}}}, Results: []int{1}}
}

// Name implements ir.Op.
func (op *Fused) Name() string {
	switch {
	case op.Has(RowFold):
		return "row_reduction"
	case op.Has(ColumnFold):
		return "column_reduction"
	}
	return "elementwise"
}

// Infer implements ir.Op.
func (op *Fused) Infer([]ir.Shape) []ir.Shape {
	shapes := make([]ir.Shape, len(op.Results))
	for i, step := range op.Results {
		shapes[i] = op.ShapeOf(step)
	}
	return shapes
}

// FLOPs implements ir.Costly.
func (op *Fused) FLOPs([]ir.Shape, ir.Shape) (flops int64) {
	for i, s := range op.Steps {
		switch {
		case s.Kind == Compute && s.Func != ir.Copy:
			flops += int64(op.ShapeOf(i).Size())
		case s.Kind == RowFold || s.Kind == ColumnFold:
			flops += int64(op.Shape.Size())
		}
	}
	return flops
}

func (op *Fused) equal(other *Fused) bool {
	same := func(a, b Step) bool {
		return a.Kind == b.Kind && a.PerRow == b.PerRow && a.Func == b.Func && a.DType == b.DType && a.Input == b.Input &&
			math.Float32bits(a.Value) == math.Float32bits(b.Value) && slices.Equal(a.Args, b.Args) && a.Shape.Equal(b.Shape) && (a.Shape == nil) == (b.Shape == nil)
	}
	return op.Cols == other.Cols && op.Shape.Equal(other.Shape) && slices.Equal(op.Results, other.Results) && slices.EqualFunc(op.Steps, other.Steps, same)
}

// Has reports whether op has a step of that kind.
func (op *Fused) Has(kind StepKind) bool {
	return slices.ContainsFunc(op.Steps, func(s Step) bool { return s.Kind == kind })
}

// ShapeOf returns the shape of a step's value.
func (op *Fused) ShapeOf(step int) ir.Shape {
	if s := op.Steps[step]; s.Shape != nil || s.PerRow {
		return s.Shape
	}
	return op.Shape
}

// mayOverwrite reports whether a result may be written over an input of its size.
func (op *Fused) mayOverwrite(result, input int) bool {
	step := op.Results[result]
	if s := op.Steps[step]; s.PerRow || s.Kind == ColumnFold {
		return false
	}
	for _, later := range op.Steps[step+1:] {
		for _, arg := range later.Args {
			if s := &op.Steps[arg]; s.Kind == Load && s.Input == input {
				return false
			}
		}
	}
	return true
}

// An Axis is adjacent axes that a broadcast treats alike.
type Axis struct {
	Size      int
	Stretched bool
}

// Axes returns the fewest axes that describe a broadcast, innermost first. It leaves out those of size 1.
func Axes(from, to ir.Shape) (axes []Axis) {
	for i, size := range slices.Backward(to) {
		at := i - (len(to) - len(from))
		switch last, stretched := len(axes)-1, at < 0 || from[at] == 1; {
		case size == 1:
		case last >= 0 && axes[last].Stretched == stretched:
			axes[last].Size *= size
		default:
			axes = append(axes, Axis{size, stretched})
		}
	}
	return axes
}

// MultiTensor is independent ops in one launch, such as the updates of many variables.
// They are all ir.SumSquares, or all Fused ops without folds.
type MultiTensor struct{ Parts []Part }

// A Part is an op, and its place among the inputs and the outputs of a MultiTensor.
type Part struct {
	Op      ir.Op
	In, Out Span
}

// A Span is the indices [From, To).
type Span struct{ From, To int }

func (s Span) len() int { return s.To - s.From }

// Add appends a part with that many inputs and outputs.
func (op *MultiTensor) Add(part ir.Op, inputs, outputs int) {
	var last Part
	if len(op.Parts) > 0 {
		last = op.Parts[len(op.Parts)-1]
	}
	op.Parts = append(op.Parts, Part{part, Span{last.In.To, last.In.To + inputs}, Span{last.Out.To, last.Out.To + outputs}})
}

// Name implements ir.Op.
func (op *MultiTensor) Name() string { return "multi_" + op.Parts[0].Op.Name() }

// Infer implements ir.Op.
func (op *MultiTensor) Infer(in []ir.Shape) (out []ir.Shape) {
	for _, p := range op.Parts {
		out = append(out, p.Op.Infer(in[p.In.From:p.In.To])...)
	}
	return out
}

// FLOPs implements ir.Costly.
func (op *MultiTensor) FLOPs(in []ir.Shape, _ ir.Shape) (flops int64) {
	for _, p := range op.Parts {
		flops += p.Op.(ir.Costly).FLOPs(in[p.In.From:p.In.To], nil)
	}
	return flops
}

// partOf returns the part that gives an output.
func (op *MultiTensor) partOf(output int) Part {
	return op.Parts[sort.Search(len(op.Parts), func(i int) bool { return op.Parts[i].Out.To > output })]
}
