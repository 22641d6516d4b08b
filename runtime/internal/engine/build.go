package engine

import (
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/ir"
	"github.com/lingo/lingo/runtime/internal/plan"
	"github.com/lingo/lingo/runtime/task"
)

// The outputs of a training step. Those of an evaluation step are the sum and
// the weight of each metric, beginning likewise with the loss.
const (
	lossSum = iota
	lossWeight
	gradNorm
	finite
)

// A step is a task compiled for one mode and one shape of batch.
type step struct {
	training bool
	layout   []input.Feature // without data
	graph    *ir.Graph
	plan     *plan.Plan
	metrics  []string
}

func (s *step) fits(training bool, features []input.Feature) bool {
	return s.training == training && slices.EqualFunc(s.layout, features, func(a, b input.Feature) bool {
		return a.Name == b.Name && slices.Equal(a.Shape, b.Shape)
	})
}

func compile(t task.Task, training bool, features []input.Feature) (*step, error) {
	g := &ir.Graph{}
	st := &step{training: training, graph: g}
	inputs := map[string]*ir.Node{}
	for _, f := range features {
		shape := slices.Clone(f.Shape)
		st.layout = append(st.layout, input.Feature{Name: f.Name, Shape: shape, Vocabulary: f.Vocabulary})
	}
	batch := func(name string) graph.Tensor {
		if inputs[name] == nil {
			i := slices.IndexFunc(st.layout, func(f input.Feature) bool { return f.Name == name })
			if i < 0 {
				ir.Failf("needs an input that gives %s", name)
			}
			inputs[name] = g.Add(ir.Input{Feature: name, Shape: st.layout[i].Shape})
		}
		return graph.Tensor(ir.ValueOf(inputs[name]))
	}

	var outputs []*ir.Node
	output := func(scalars ...graph.Tensor) {
		for _, x := range scalars {
			outputs = append(outputs, ir.Value(x.Reshape()).Node())
		}
	}
	base := t.TaskBase()
	err := ir.Catch(func() {
		base.Within(graph.Root(g, training), "", func(s *graph.Scope) {
			result := t.Forward(s, batch)
			st.metrics = []string{"loss"}
			output(result.Loss.Sum, result.Loss.Weight)
			if training {
				output(base.Train.Learner[0].Minimize(s, result.Objective))
				return
			}
			for _, m := range result.Metrics {
				st.metrics = append(st.metrics, m.Name)
				output(m.Sum, m.Weight)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	st.plan = plan.Compile(g, outputs)
	return st, nil
}
