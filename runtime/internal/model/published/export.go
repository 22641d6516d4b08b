package published

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// Variables are the values that [Mapping.Write] turns back into tensors.
type Variables interface {
	Shape(name string) ([]int, bool)
	Read(name string, values []float32) error
}

// Write runs the rules backwards, and streams the tensors to w as safetensors, in float32.
func (m Mapping) Write(ctx context.Context, w io.Writer, variables Variables) error {
	var entries []safetensors.Entry
	for _, t := range m.Tensors {
		for part, name := range t.Variables {
			if shape, ok := variables.Shape(name); !ok || !slices.Equal(shape, t.Rule.VariableShape(part)) {
				return t.Rule.Errorf("variables", "the model has no %s of shape %v to make %s of", name, ir.Shape(t.Rule.VariableShape(part)), t.Name)
			}
		}
		entries = append(entries, safetensors.Entry{Name: t.Name, DType: safetensors.Float32, Shape: t.Rule.Shape})
	}
	files, kept := &Files{}, []string(nil)
	if len(m.From.Keep) > 0 {
		model, err := hub.Open(ctx, m.From.Source.Path())
		if err == nil {
			files, err = OpenFiles(ctx, model)
		}
		if err != nil {
			return m.From.Errorf("source", "%v", err)
		}
		defer files.Close()
	}
	for _, name := range slices.Sorted(maps.Keys(files.tensors)) {
		if t := files.tensors[name]; m.From.Keeps(m.From.Renamed(name)) && t.DType.Readable() {
			entries = append(entries, safetensors.Entry{Name: m.From.Renamed(name), DType: safetensors.Float32, Shape: t.Shape})
			kept = append(kept, name)
		}
	}
	return safetensors.Write(w, entries, func(i int) ([]float32, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if i < len(m.Tensors) {
			return m.Tensors[i].Assemble(variables.Read)
		}
		values := make([]float32, entries[i].Size())
		return values, files.read(kept[i-len(m.Tensors)], values)
	})
}
