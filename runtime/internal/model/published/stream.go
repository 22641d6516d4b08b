package published

import (
	"fmt"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/lingo/lingo/runtime/internal/device/packer"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// Stream returns a matrix as the file has it, a few rows at a time, unless its rule reshapes it.
func (w *Weights) Stream(variable string) (packer.Source, bool) {
	from := w.origins[variable]
	if len(from.Rule.Shape) != 2 || from.Rule.Reshape != nil {
		return packer.Source{}, false
	}
	files, name := from.source.files, from.source.stored[from.Name]
	t, transposed := files.tensors[name], slices.Equal(from.Rule.Axes, []int{1, 0})
	stride, start := t.Shape[1], 0
	for part := range from.part {
		start += from.Rule.VariableShape(part)[1]
	}
	run := from.Rule.VariableShape(from.part)[1] // how much of each row is the variable's
	if transposed {
		start, run = start*stride, stride
	}
	dtype, perWord := t.DType, 1
	if dtype == safetensors.BFloat16 && run%2 == 0 && !cpu.IsBigEndian { // The packer widens faster.
		dtype, perWord = safetensors.Float32, 2
	}
	return packer.Source{Transposed: transposed, Bfloat16: perWord == 2, Read: func(first int, rows []float32) error {
		at, size := start+first*stride, run/perWord
		if run == stride {
			size = len(rows)
		}
		for values := range slices.Chunk(rows, size) {
			if err := dtype.Read(t.header.SectionFrom(t.Entry, at), values); err != nil {
				return fmt.Errorf("%s: reading %s: %w", files.model, name, err)
			}
			at += stride
		}
		return nil
	}}, true
}
