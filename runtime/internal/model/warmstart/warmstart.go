// Package warmstart matches a model's variables with the tensors of other runs.
package warmstart

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/task"
)

// A Plan is what warm starts give a model.
type Plan struct {
	Values map[string][]float32 // by variable, moving averages included
	Report []string             // lines that say what is loaded, and what is not
}

// Check refuses patterns that match none of the variables.
func Check(loads []task.Load, variables []*ir.Variable) error {
	for _, load := range loads {
		var names []string
		for _, v := range weightsUnder(load.Prefix, variables) {
			names = append(names, strings.TrimPrefix(v.Path, load.Prefix))
		}
		if field := load.From.Unmatched(names); field != "" {
			return load.From.Errorf(field, "matches no variable; there are %s", list(names))
		}
		if !slices.ContainsFunc(names, func(name string) bool { _, wanted := load.From.SourceName(name); return wanted }) {
			return load.From.Errorf("", "leaves out every variable; there are %s", list(names))
		}
	}
	return nil
}

// NewPlan finds values for the variables in the checkpoints that read returns.
func NewPlan(loads []task.Load, variables []*ir.Variable, read func(*task.WarmStart) (*checkpoint.Checkpoint, error)) (*Plan, error) {
	if err := Check(loads, variables); err != nil {
		return nil, err
	}
	p := &Plan{Values: map[string][]float32{}}
	for _, load := range loads {
		c, err := read(load.From)
		if err == nil {
			err = p.take(load, c, variables)
		}
		if err != nil {
			return nil, err
		}
	}
	var fresh []string
	for _, v := range weightsUnder("", variables) {
		if data, ok := p.Values[v.Path]; !ok {
			fresh = append(fresh, v.Path)
		} else if average := ir.AveragePath(v.Path); slices.ContainsFunc(variables, func(v *ir.Variable) bool { return v.Path == average }) {
			p.Values[average] = data
		}
	}
	p.note("not loaded, and so newly initialised", fresh)
	return p, nil
}

// take adds what one load finds in c, and that no earlier one gave.
func (p *Plan) take(load task.Load, c *checkpoint.Checkpoint, variables []*ir.Variable) error {
	w, source := load.From, weightsOf(c, load.From.Averages)
	var loaded, missing, used []string
	for _, v := range weightsUnder(load.Prefix, variables) {
		name, wanted := w.SourceName(strings.TrimPrefix(v.Path, load.Prefix))
		if _, given := p.Values[v.Path]; given || !wanted {
			continue
		}
		i := slices.IndexFunc(source, func(t checkpoint.Tensor) bool { return t.Name == name })
		switch {
		case i < 0:
			missing = append(missing, name)
			continue
		case !v.Shape.Equal(source[i].Shape):
			advice := "make the layers agree"
			if !load.Complete {
				advice += ", or exclude it"
			}
			return w.Errorf("source", "its %s has shape %v, but %s has %v; %s", name, ir.Shape(source[i].Shape), v.Path, v.Shape, advice)
		}
		p.Values[v.Path], used = source[i].Data, append(used, name)
		if load.Prefix+name == v.Path {
			loaded = append(loaded, v.Path)
		} else {
			loaded = append(loaded, fmt.Sprintf("%s (from %s)", v.Path, name))
		}
	}
	var unused []string
	for _, t := range source {
		if !slices.Contains(used, t.Name) {
			unused = append(unused, t.Name)
		}
	}
	switch {
	case len(loaded) == 0 && len(missing) == 0:
		return w.Errorf("", "has nothing left to load: the warm starts before it give all its variables")
	case len(loaded) == 0:
		return w.Errorf("source", "matches no variable: it has %s, but the model wants %s; add a rule to rename", list(unused), list(missing))
	case load.Complete && len(missing) > 0:
		return w.Errorf("source", "lacks %s, and has %s unused; make the layers agree, or add a rule to rename", list(missing), list(unused))
	}
	p.Report = append(p.Report, fmt.Sprintf("warm start from step %d of %s", c.Step, w.Source.Path()))
	p.note("loaded", loaded)
	p.note("not found there", missing)
	p.note("left unused there", unused)
	return nil
}

func (p *Plan) note(what string, names []string) {
	if len(names) > 0 {
		p.Report = append(p.Report, fmt.Sprintf("  %s: %s", what, strings.Join(names, ", ")))
	}
}

// weightsUnder returns the layers' variables whose paths begin with prefix.
func weightsUnder(prefix string, variables []*ir.Variable) []*ir.Variable {
	return slices.DeleteFunc(slices.Clone(variables), func(v *ir.Variable) bool {
		return !strings.HasPrefix(v.Path, prefix) || !v.Role.DefinesModel()
	})
}

// weightsOf returns the layers' tensors in c, or in their place any averages of them.
func weightsOf(c *checkpoint.Checkpoint, averages bool) []checkpoint.Tensor {
	data := map[string][]float32{}
	for _, t := range c.Tensors {
		data[t.Name] = t.Data
	}
	var weights []checkpoint.Tensor
	for _, t := range c.Tensors {
		if average, ok := data[ir.AveragePath(t.Name)]; ok && averages && len(average) == len(t.Data) {
			t.Data = average
		}
		if isWeight(t.Name) {
			weights = append(weights, t)
		}
	}
	return weights
}

// isWeight reports whether a name is that of a layer's variable, and not of
// what training keeps about one.
func isWeight(name string) bool {
	return name != ir.AveragePath(path.Dir(name)) && !slices.Contains(strings.Split(name, "/"), learner.Scope)
}

// list words names for an error, which a large model must not drown.
func list(names []string) string {
	const most = 24
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
