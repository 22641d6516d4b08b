package published

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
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
	byName := map[string]Tensor{}
	for _, t := range m.Tensors {
		for part, name := range t.Variables {
			if shape, ok := variables.Shape(name); !ok || !slices.Equal(shape, t.Rule.VariableShape(part)) {
				return t.Rule.Errorf("variables", "the model has no %s of shape %v to make %s of", name, ir.Shape(t.Rule.VariableShape(part)), t.Name)
			}
		}
		byName[t.Name] = t
		entries = append(entries, safetensors.Entry{Name: t.Name, DType: safetensors.Float32, Shape: t.Rule.Shape})
	}
	kept := map[string]stored{}
	if len(m.From.Keep) > 0 {
		files, err := m.openFiles(ctx)
		if err != nil {
			return m.From.Errorf("source", "%v", err)
		}
		defer files.Close()
		for _, name := range slices.Sorted(maps.Keys(files.tensors)) {
			if t, renamed := files.tensors[name], m.From.Renamed(name); m.From.Keeps(renamed) {
				entries, kept[renamed] = append(entries, safetensors.Entry{Name: renamed, DType: t.DType, Shape: t.Shape}), t
			}
		}
	}
	// With the widest values first, each is aligned.
	slices.SortStableFunc(entries, func(a, b safetensors.Entry) int { return b.DType.Size() - a.DType.Size() })
	header, err := safetensors.EncodeHeader(safetensors.ForPyTorch, entries)
	if err == nil {
		_, err = w.Write(header)
	}
	for _, e := range entries {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			break
		}
		if t, ok := kept[e.Name]; ok {
			_, err = io.Copy(w, t.header.Section(t.Entry))
		} else {
			err = byName[e.Name].write(w, variables)
		}
	}
	return err
}

func (t Tensor) write(w io.Writer, variables Variables) error {
	values, err := t.Assemble(variables.Read)
	if err != nil {
		return err
	}
	return safetensors.Float32.Write(w, values)
}
