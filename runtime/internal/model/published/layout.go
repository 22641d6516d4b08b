package published

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Size returns the number of the tensor's values.
func (t Tensor) Size() int { return ir.Shape(t.Rule.Shape).Size() }

// take fills one of the tensor's variables from the values that read gives, as they are published.
func (t Tensor) take(part int, variable []float32, read func([]float32) error) error {
	whole := variable
	if len(t.Variables) > 1 {
		whole = make([]float32, t.Size())
	}
	stored := whole
	if t.Rule.Axes != nil {
		stored = make([]float32, t.Size())
	}
	if err := read(stored); err != nil {
		return err
	}
	if t.Rule.Axes != nil {
		transpose(whole, stored, t.Rule.Shape, t.Rule.Axes)
	}
	if len(t.Variables) > 1 {
		t.eachRow(part, whole, variable, func(inWhole, inPart []float32) { copy(inPart, inWhole) })
	}
	return nil
}

// Assemble returns the tensor as it is published, given a function that fills each of its variables.
func (t Tensor) Assemble(read func(variable string, values []float32) error) ([]float32, error) {
	whole := make([]float32, t.Size())
	for part, name := range t.Variables {
		variable := whole
		if len(t.Variables) > 1 {
			variable = make([]float32, ir.Shape(t.Rule.VariableShape(part)).Size())
		}
		if err := read(name, variable); err != nil {
			return nil, err
		}
		if len(t.Variables) > 1 {
			t.eachRow(part, whole, variable, func(inWhole, inPart []float32) { copy(inWhole, inPart) })
		}
	}
	if t.Rule.Axes == nil {
		return whole, nil
	}
	shape, inverse := make([]int, len(t.Rule.Axes)), make([]int, len(t.Rule.Axes))
	for i, axis := range t.Rule.Axes {
		shape[i], inverse[axis] = t.Rule.Shape[axis], i
	}
	stored := make([]float32, t.Size())
	transpose(stored, whole, shape, inverse)
	return stored, nil
}

// eachRow visits each row of a part, and its place in the tensor that is split.
func (t Tensor) eachRow(part int, whole, variable []float32, visit func(inWhole, inPart []float32)) {
	var start, own, width int
	for i := range t.Variables {
		shape := t.Rule.VariableShape(i)
		if i == part {
			start, own = width, shape[len(shape)-1]
		}
		width += shape[len(shape)-1]
	}
	for row := range len(variable) / own {
		visit(whole[row*width+start:][:own], variable[row*own:][:own])
	}
}

// transpose writes to dst the values of src, which has that shape, with its axes in the given order.
func transpose(dst, src []float32, shape, axes []int) {
	sizes, strides := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		sizes[i], strides[i] = shape[axis], ir.Shape(shape[axis+1:]).Size()
	}
	gather(dst, src, sizes, strides)
}

// gather fills dst, which has two axes or more, from the places in src that strides give.
func gather(dst, src []float32, sizes, strides []int) {
	if len(sizes) > 2 {
		start := 0
		for slab := range slices.Chunk(dst, len(dst)/sizes[0]) {
			gather(slab, src[start:], sizes[1:], strides[1:])
			start += strides[0]
		}
		return
	}
	const block = 16 // columns at a time, so that the rows that they come from stay in the cache
	for first := 0; first < sizes[1]; first += block {
		for row := range sizes[0] {
			out, at := dst[row*sizes[1]:][first:min(first+block, sizes[1])], row*strides[0]+first*strides[1]
			for i := range out {
				out[i] = src[at+i*strides[1]]
			}
		}
	}
}
