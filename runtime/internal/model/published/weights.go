package published

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Weights are the values that published models give to variables, and to the moving
// averages of those. They are read a tensor at a time, and must be closed.
type Weights struct {
	Fit

	sources  []source
	origins  map[string]origin // by variable
	adapters map[string]bool   // the paths of both factors of each
}

type source struct {
	Mapping
	files  *Files
	stored map[string]string // the files' names for the rules' tensors
}

// An origin is the part of a tensor that a variable is.
type origin struct {
	Tensor
	part   int
	source source
}

// Open checks the files of each model against its rules, and finds the variables that those give.
func Open(ctx context.Context, mappings []Mapping, variables []*ir.Variable) (*Weights, error) {
	w := &Weights{Fit: FitOf(mappings, Shapes(variables)), origins: map[string]origin{}, adapters: map[string]bool{}}
	for _, m := range mappings {
		if err := w.add(ctx, m); err != nil {
			w.Close()
			return nil, m.From.Errorf("source", "%v", err)
		}
	}
	for _, v := range variables {
		if v.Adapter != nil {
			w.adapters[v.Adapter.A.Path], w.adapters[v.Adapter.B.Path] = true, true
		}
		if v.Role == ir.RoleAverage || v.Role == ir.RoleStart {
			if from, given := w.origins[v.Of.Path]; given {
				w.origins[v.Path] = from
			}
		}
	}
	return w, nil
}

func (w *Weights) add(ctx context.Context, m Mapping) error {
	files, err := m.openFiles(ctx)
	if err != nil {
		return err
	}
	s := source{m, files, map[string]string{}}
	w.sources = append(w.sources, s)
	if err := s.check(); err != nil {
		return fmt.Errorf("%s %w", files.model, err)
	}
	for _, t := range m.Tensors {
		for part, name := range t.Variables {
			if _, loaded := slices.BinarySearch(w.Loaded, name); loaded {
				w.origins[name] = origin{t, part, s}
			}
		}
	}
	return nil
}

// check finds the tensor of each rule, and refuses files that have others, or other shapes.
func (s source) check() error {
	left := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.files.tensors)) {
		renamed := s.From.Renamed(name)
		if other, twice := left[renamed]; twice {
			return fmt.Errorf("has both %q and %q, which are one tensor to the rules", other, name)
		}
		left[renamed] = name
	}
	var missing []string
	for _, t := range s.Tensors {
		if t.New {
			continue
		}
		for _, name := range append([]string{t.Name}, t.Rule.Tied...) {
			if stored, ok := left[name]; ok {
				if err := s.admit(t, stored); err != nil {
					return err
				}
				delete(left, name)
			}
		}
		if s.stored[t.Name] == "" {
			missing = append(missing, t.Name)
		}
	}
	maps.DeleteFunc(left, func(name, _ string) bool { return s.From.Ignores(name) })
	const advice = "give the sizes that its config.json has"
	switch extra := List(slices.Sorted(maps.Values(left))); {
	case missing != nil && extra != "":
		return fmt.Errorf("lacks %s, and has %s instead; %s", List(missing), extra, advice)
	case missing != nil:
		return fmt.Errorf("lacks %s; %s, or list in pretrained.new what is to start afresh", List(missing), advice)
	case extra != "":
		return fmt.Errorf("has %s, for which there is no rule; %s, or list in pretrained.ignore what is to be left out", extra, advice)
	}
	return nil
}

// admit takes a tensor of the files for that of a rule.
func (s source) admit(t Tensor, name string) error {
	switch stored := s.files.tensors[name]; {
	case !ir.Shape(t.Rule.Shape).Equal(stored.Shape):
		return fmt.Errorf("has %s with shape %v, want %v; give the sizes that its config.json has", name, ir.Shape(stored.Shape), ir.Shape(t.Rule.Shape))
	case !stored.DType.Readable():
		return fmt.Errorf("has %s as %s, want float32, float16 or bfloat16", name, stored.DType)
	case s.stored[t.Name] == "":
		s.stored[t.Name] = name
		return nil
	}
	first, second := make([]float32, t.Size()), make([]float32, t.Size())
	if err := errors.Join(s.files.read(s.stored[t.Name], first), s.files.read(name, second)); err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if !slices.Equal(first, second) {
		return fmt.Errorf("has other values in %s than in %s, to which it is tied; untie them", name, s.stored[t.Name])
	}
	return nil
}

// Names returns those of the variables that get values, sorted.
func (w *Weights) Names() []string { return slices.Sorted(maps.Keys(w.origins)) }

// Shape returns that of a variable, and whether it gets values.
func (w *Weights) Shape(variable string) ([]int, bool) {
	if from, ok := w.origins[variable]; ok {
		return from.Rule.VariableShape(from.part), true
	}
	return nil, false
}

// Read fills in the values of a variable that gets any.
func (w *Weights) Read(variable string, values []float32) error {
	from := w.origins[variable]
	return from.take(from.part, values, func(stored []float32) error {
		return from.source.files.read(from.source.stored[from.Name], stored)
	})
}

// Hashes returns the SHA-256 of each model's weights, by the path of its params. It reads them all.
func (w *Weights) Hashes() (map[string]string, error) {
	hashes := map[string]string{}
	for _, s := range w.sources {
		var err error
		if hashes[s.From.Path()], err = s.files.hash(); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// Report returns lines that say where the weights are from, and what is not loaded.
// Variables that given has, unless that is nil, get their values elsewhere.
func (w *Weights) Report(given func(variable string) bool) (lines []string) {
	for _, s := range w.sources {
		lines = append(lines, "published weights from "+s.files.model.Pinned())
	}
	note := func(what string, names []string) {
		if names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return given != nil && given(name) }); len(names) > 0 {
			lines = append(lines, fmt.Sprintf("  %s: %s", what, List(names)))
		}
	}
	note("the output layer is new, and needs training", w.Head)
	note("not published, and so newly initialised", slices.DeleteFunc(slices.Clone(w.Fresh), func(name string) bool { return slices.Contains(w.Head, name) || w.adapters[name] }))
	if len(w.adapters) > 0 {
		lines = append(lines, fmt.Sprintf("  LoRA adapts %d matrices", len(w.adapters)/2))
	}
	note("warning: published, but no variable has their name and shape", w.Unused)
	return lines
}

// Close closes the files. w may be nil.
func (w *Weights) Close() {
	if w != nil {
		for _, s := range w.sources {
			s.files.Close()
		}
	}
}
