package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner/metric"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/warmstart"
	"github.com/lingo/lingo/runtime/task"
)

// namesOf returns what the ids or the places of a task's features stand for, by feature.
func namesOf(t task.Task) map[string]inputs.Names {
	all := map[string]inputs.Names{}
	if namers := InputsOf[inputs.Namer](t.TaskBase().Input); len(namers) > 0 {
		all = namers[0].FeatureNames()
	} else if v := Vocabulary(t); v != nil {
		all[input.Inputs] = inputs.Names{Kind: inputs.Tokens, List: v.Tokens()}
	}
	if classes := ClassNames(t); classes != nil {
		all[input.Labels] = inputs.Names{Kind: inputs.Classes, List: classes}
	}
	return all
}

// ClassNamesOf returns those of the classes of one of t's features, or nil if it has none.
func ClassNamesOf(t task.Task, feature string) []string {
	if names := namesOf(t)[feature]; names.Kind == inputs.Classes {
		return names.List
	}
	return nil
}

// nameClasses lets t's metrics take a class by its name.
func (m *Model) nameClasses(t task.Task) {
	for _, own := range t.TaskBase().Eval.SplitMetrics() {
		if comparer, ok := own.(metric.Comparer); ok {
			pair := comparer.Compared()
			pair.NameClasses(func() ([]string, bool) {
				if m.Assets != nil || !m.NeedsAssets() {
					return ClassNamesOf(t, pair.Label), true
				}
				return nil, false
			})
		}
	}
}

// checkNamedClasses refuses a metric's class that the fitted inputs lack.
func (m *Model) checkNamedClasses() error {
	for _, comparer := range registry.Find[metric.Comparer](m.Root) {
		positive, _ := comparer.MetricBase().Params().Get("positive") // not all have one
		if _, named := positive.(params.String); named {
			_, err := m.survey()
			return err
		}
	}
	return nil
}

// matchNames has a plan give each class, token and column the weights that its namesake
// has in the source. It refuses weights for one that has none there.
func (m *Model) matchNames(plan *warmstart.Plan) error {
	for _, load := range m.loads() {
		dir, _, _ := locateSource(load.From) // the plan has opened it
		source, err := (*Model)(nil), errors.New("it is outside its run folder")
		if dir != "" {
			source, err = modelOf(dir) // which fails if it has the classes of another program
		}
		if err != nil {
			if slices.ContainsFunc(m.Tasks.Members, func(t multitask.Member) bool { return len(namesOf(t)) > 0 }) {
				plan.Report = append(plan.Report, fmt.Sprintf("warning: classes, tokens and columns are taken from %s by position, since their names are unknown: %v", load.From.Source.Path(), err))
			}
			continue
		}
		for _, t := range m.Tasks.Members {
			if err := m.matchTask(plan, load.From, t, source); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Model) matchTask(plan *warmstart.Plan, w *task.WarmStart, t multitask.Member, source *Model) error {
	own := namesOf(t)
	for _, feature := range slices.Sorted(maps.Keys(own)) {
		ours := own[feature]
		// theirs returns the names that a task of the source has, if they are others.
		theirs := func(t multitask.Member) []string {
			if names := namesOf(t)[feature]; names.Kind == ours.Kind && !slices.Equal(names.List, ours.List) {
				return names.List
			}
			return nil
		}
		if !slices.ContainsFunc(source.Tasks.Members, func(t multitask.Member) bool { return theirs(t) != nil }) {
			continue
		}
		axes, certain, err := m.axesOf(t, feature, own)
		if err != nil {
			return err
		}
		for _, variable := range slices.Sorted(maps.Keys(axes)) {
			tensor, loaded := plan.Origin(variable, w)
			if !loaded {
				continue
			}
			names := theirs(source.ownerOf(tensor, t.Name))
			if shape, _ := plan.Shape(variable); names == nil || len(names) > shape[axes[variable][0]] {
				continue
			}
			places, missing := placesOf(ours.List, names)
			switch {
			case missing != "":
				return w.Errorf("source", "%s depends on the %s, and it has not learned %s; use the same %[2]s, or exclude what depends on them", variable, ours.Kind, missing)
			case !certain:
				return w.Errorf("source", "has the %s in another order, which %s may depend on; use the same order, or exclude what depends on it", ours.Kind, variable)
			}
			plan.Reorder(variable, axes[variable], places, string(ours.Kind))
		}
	}
	return nil
}

// ownerOf returns the task that a tensor of the model's checkpoints belongs to. A shared
// one is taken for that of the task with the given name, if there is one.
func (m *Model) ownerOf(tensor, name string) multitask.Member {
	scope, _, _ := strings.Cut(tensor, "/")
	for _, wanted := range []string{scope, name} {
		if i := slices.IndexFunc(m.Tasks.Members, func(t multitask.Member) bool { return t.Name == wanted }); i >= 0 {
			return m.Tasks.Members[i]
		}
	}
	return m.Tasks.Members[0]
}

// placesOf returns the place of each name among others, or else one that those lack.
func placesOf(names, others []string) (places []int, missing string) {
	index := make(map[string]int, len(others))
	for i, name := range slices.Backward(others) {
		index[name] = i
	}
	for _, name := range names {
		place, found := index[name]
		if !found {
			return nil, fmt.Sprintf("%.60q", name)
		}
		places = append(places, place)
	}
	return places, ""
}

// axesOf returns the axes of each variable that have an entry for each name of a feature: those that
// grow when it has one name more. If the model does not follow, they are all the axes of that size, and not certain.
func (m *Model) axesOf(t multitask.Member, feature string, all map[string]inputs.Names) (axes map[string][]int, certain bool, err error) {
	names, size := all[feature], len(all[feature].List)
	shapes, err := engine.ShapesWith(m.Tasks, t.Name, func(f *input.Feature) {
		if f.Name == feature {
			size = max(size, f.Vocabulary)
		}
	})
	if err != nil {
		return nil, false, err
	}
	find := func(has func(path string, axis int) bool) map[string][]int {
		found := map[string][]int{}
		for path, shape := range shapes {
			for axis := range shape {
				if has(path, axis) {
					found[path] = append(found[path], axis)
				}
			}
		}
		return found
	}
	grown := m.grownShapes(t, names, func(f *input.Feature) bool {
		other, named := all[f.Name]
		return f.Name == feature || slices.Equal(other.List, names.List) || !named && f.Name == input.Labels && f.Vocabulary == size
	})
	axes = find(func(path string, axis int) bool {
		return axis < len(grown[path]) && grown[path][axis] != shapes[path][axis]
	})
	certain = len(axes) > 0
	for path, list := range axes {
		certain = certain && !slices.ContainsFunc(list, func(axis int) bool { return shapes[path][axis] != size })
	}
	if len(axes) == 0 {
		axes = find(func(path string, axis int) bool { return shapes[path][axis] == size })
	}
	return axes, certain, nil
}

// grownShapes returns those of a task's variables if some features had one name more, or nil if the model cannot have that.
func (m *Model) grownShapes(t multitask.Member, names inputs.Names, has func(*input.Feature) bool) map[string]ir.Shape {
	grown, count := m, params.Int(len(names.List))
	if slices.Equal(names.List, ClassNames(t)) {
		p := m.Params.Copy()
		for node := range p.Nodes() {
			if value, _ := node.Get("num_classes"); value == count {
				_ = node.Set("num_classes", count+1, params.Origin{}) // if it is refused, nothing grows
			}
		}
		var err error
		if grown, err = m.With(p).Build(); err != nil {
			return nil
		}
	}
	shapes, _ := engine.ShapesWith(grown.Tasks, t.Name, func(f *input.Feature) {
		switch {
		case !has(f):
		case names.Kind == inputs.Columns:
			f.Shape[len(f.Shape)-1]++
		case f.Vocabulary > 0:
			f.Vocabulary++
		}
	})
	return shapes
}

// IDNames returns the classes or the tokens that the ids of one of t's features stand for, or nil.
func IDNames(t task.Task, feature string) []string {
	if names := namesOf(t)[feature]; names.Kind != inputs.Columns {
		return names.List
	}
	return nil
}

// ColumnNames returns those of the places of one of t's features, or nil unless that is a table's columns.
func ColumnNames(t task.Task, feature string) []string {
	if names := namesOf(t)[feature]; names.Kind == inputs.Columns {
		return names.List
	}
	return nil
}
