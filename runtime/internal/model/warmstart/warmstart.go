// Package warmstart matches a model's variables with the tensors of other runs.
package warmstart

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// A Plan is what warm starts give a model: where the values of its variables, moving
// averages included, are to be read. It must be closed.
type Plan struct {
	Report    []string          // lines that say what is loaded, and what is not
	Checksums map[string]string // of the checkpoints, by source

	origins map[string]origin // by variable
	sources []*Source
}

// A Source is the weights of another run.
type Source struct {
	engine.Weights
	Step     int
	Checksum string
	Adapted  []*ir.Variable // the matrices that have adapters there
	Close    func()
}

// An origin is a tensor of another run.
type origin struct {
	file        engine.Weights
	name        string
	start       *task.WarmStart
	reorderings map[int][]int // by axis; see [Plan.Reorder]
}

// Names returns those of the variables that get values, sorted.
func (p *Plan) Names() []string { return slices.Sorted(maps.Keys(p.origins)) }

// Shape returns that of a variable, and whether it gets values.
func (p *Plan) Shape(variable string) ([]int, bool) {
	if from, ok := p.origins[variable]; ok {
		return from.file.Shape(from.name)
	}
	return nil, false
}

// Read fills in the values of a variable that gets any.
func (p *Plan) Read(variable string, values []float32) error {
	from := p.origins[variable]
	if err := from.file.Read(from.name, values); err != nil {
		return err
	}
	shape, _ := from.file.Shape(from.name)
	for axis, places := range from.reorderings {
		reorder(values, shape, axis, places)
	}
	return nil
}

// Close closes the sources.
func (p *Plan) Close() {
	for _, s := range p.sources {
		s.Close()
	}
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

// NewPlan finds values for the variables in the checkpoints that open returns.
func NewPlan(loads []task.Load, variables []*ir.Variable, open func(*task.WarmStart) (*Source, error)) (*Plan, error) {
	if err := Check(loads, variables); err != nil {
		return nil, err
	}
	p := &Plan{Checksums: map[string]string{}, origins: map[string]origin{}}
	for _, load := range loads {
		c, err := open(load.From)
		if err == nil {
			p.sources = append(p.sources, c)
			p.Checksums[load.From.Source.Path()] += c.Checksum
			err = p.take(load, c, variables)
		}
		if err != nil {
			p.Close()
			return nil, err
		}
	}
	var fresh []string
	for _, v := range variables {
		if _, given := p.origins[v.Path]; !given && v.Role.DefinesModel() {
			fresh = append(fresh, v.Path)
		}
		if v.Role == ir.RoleAverage || v.Role == ir.RoleStart {
			if from, given := p.origins[v.Of.Path]; given {
				p.origins[v.Path] = from
			}
		}
	}
	p.note("not loaded, and so newly initialised", fresh)
	return p, nil
}

// take adds what one load finds in c, and that no earlier one gave.
func (p *Plan) take(load task.Load, c *Source, variables []*ir.Variable) error {
	w, used := load.From, map[string]bool{}
	adapters, merged := map[string]*ir.Adapter{}, engine.Merge(c, c.Adapted, w.Averages)
	for _, v := range c.Adapted {
		adapters[v.Path] = v.Adapter
	}
	var loaded, missing []string
	for _, v := range weightsUnder(load.Prefix, variables) {
		name, wanted := w.SourceName(strings.TrimPrefix(v.Path, load.Prefix))
		if _, given := p.origins[v.Path]; given || !wanted {
			continue
		}
		switch shape, ok := c.Shape(name); {
		case !ok:
			missing = append(missing, name)
			continue
		case !v.Shape.Equal(shape):
			advice := "make the layers agree"
			if !load.Complete {
				advice += ", or exclude it"
			}
			return w.Errorf("source", "its %s has shape %v, but %s has %v; %s", name, ir.Shape(shape), v.Path, v.Shape, advice)
		}
		from := origin{c, name, w, map[int][]int{}}
		switch theirs := adapters[name]; {
		case theirs != nil && !loadsAdapter(load, v):
			from.file, used[theirs.A.Path], used[theirs.B.Path] = merged, true, true
		case theirs != nil && theirs.Scale() != v.Adapter.Scale():
			return w.Errorf("source", "its adapter of %s has rank %d and alpha %g, but this one has %d and %g; make them agree, or exclude \"lora_\" to merge the former",
				name, theirs.Rank(), theirs.Alpha, v.Adapter.Rank(), v.Adapter.Alpha)
		case w.Averages && hasAverage(c, name):
			from.name = ir.AveragePath(name)
		}
		p.origins[v.Path], used[name] = from, true
		if load.Prefix+name == v.Path {
			loaded = append(loaded, v.Path)
		} else {
			loaded = append(loaded, fmt.Sprintf("%s (from %s)", v.Path, name))
		}
	}
	unused := slices.DeleteFunc(c.Names(), func(name string) bool { return used[name] || keptForTraining(c, name) })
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

// loadsAdapter reports whether v has an adapter that is to be loaded. If not, v takes in that of the source.
func loadsAdapter(load task.Load, v *ir.Variable) bool {
	if v.Adapter == nil {
		return false
	}
	_, wanted := load.From.SourceName(strings.TrimPrefix(v.Adapter.B.Path, load.Prefix))
	return wanted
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

func hasAverage(c engine.Weights, name string) bool {
	own, ok := c.Shape(name)
	average, averaged := c.Shape(ir.AveragePath(name))
	return ok && averaged && slices.Equal(own, average)
}

// keptForTraining reports whether a tensor is an average or a learner's state. A
// checkpoint does not store roles, so this goes by whether the file has the tensor's
// owner. It only shortens the list of what is left unused, and decides nothing that is loaded.
func keptForTraining(c engine.Weights, name string) bool {
	owner := path.Dir(name)
	if name == ir.AveragePath(owner) && hasAverage(c, owner) {
		return true
	}
	steps := strings.Split(owner, "/")
	scope := slices.Index(steps, learner.Scope)
	if scope < 0 {
		return false
	}
	for i := scope + 1; i < len(steps); i++ {
		if _, ok := c.Shape(path.Join(steps[i:]...)); ok || steps[i] == learner.TrackerScope || steps[i] == learner.AccumulatorScope {
			return true
		}
	}
	return false
}

// list words names for an error, which a large model must not drown.
func list(names []string) string {
	const most = 24
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
