package runtime

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

type (
	// A Layer is one layer of a model: its Name, Class and Path, its Parent and
	// Depth among other layers, the Shape of its output, the Parameters and FLOPs of it and
	// those within it, and the names of the layers or features that are its Inputs.
	Layer = engine.Layer
	// A Variable has the Name and Shape of a tensor in a checkpoint, the Learners
	// that train it, and whether it is Frozen, Averaged or Noisy.
	Variable = engine.Variable
	// A Deployment has a cluster's Jobs and its TotalBatch. With several workers, it
	// has the bytes of each group of like Ranks, and the Homes of the variables.
	Deployment = engine.Deployment
)

// A Description is a model's structure and cost, for its costliest training
// batch. A size or a count that only the data can give is negative.
type Description struct {
	Footprint
	// Features are those of that batch, without data.
	Features []input.Feature
	// Layers lists each layer before those within it.
	Layers []Layer
	// LossFLOPs and OptimizerFLOPs are the work outside the layers.
	LossFLOPs, OptimizerFLOPs int64
	// Variables are what a checkpoint must hold in order to load, sorted by name.
	Variables []Variable
	// Warnings name the inherited settings that nothing reads.
	Warnings params.Errors
	// VariableBytes includes the optimizer's state, and SentBytes is what goes to other
	// ranks in a step. They and PeakBytes are those of the rank that has the most.
	VariableBytes, SentBytes int64
	// Cluster is how the model falls on its processes.
	Cluster Deployment
}

// Describe is Check, with the details.
func (e *Experiment) Describe() (*Description, error) {
	t, err := e.task()
	if err != nil {
		return nil, err
	}
	d, err := engine.Describe(t)
	if err != nil {
		return nil, err
	}
	return &Description{
		d.Footprint, d.Features, d.Layers, d.LossFLOPs, d.OptimizerFLOPs, d.Variables, e.unreadSettings(t, d.Uses),
		d.VariableBytes, d.SentBytes, d.Cluster,
	}, nil
}

// unreadSettings warns of each inherited setting that is written where no work reads it.
func (e *Experiment) unreadSettings(t task.Task, uses []engine.Use) (warnings params.Errors) {
	members, regularizes := multitask.Of(t).Members, map[string]bool{}
	for _, member := range members {
		regularizes[member.Name] = member.Trains &&
			slices.ContainsFunc(member.TaskBase().Train.Learner, func(l learner.Learner) bool { return l.Regularizes() })
	}
	for _, setting := range []struct {
		field, why string
		reads      func(engine.Use) bool
	}{
		{"params_init", "no weight takes its first values from it", func(u engine.Use) bool { return u.Init }},
		{"random_seed", "nothing here draws random numbers from it", func(u engine.Use) bool { return u.Seed }},
		{"fprop_dtype", "no matrix product or convolution takes its precision from it", func(u engine.Use) bool { return u.Precision }},
		{"skip_lp_regularization", "no variable here would get L1, L2 or weight decay", func(u engine.Use) bool { return u.Regularization && regularizes[u.Task] }},
	} {
		// A task's seed orders its data, whatever the layers do.
		read := map[*params.Params]bool{e.Params: setting.field == "random_seed"}
		for _, member := range members {
			read[e.setter(member.TaskBase().Path(), setting.field)] = setting.field == "random_seed"
		}
		for _, use := range uses {
			if setting.reads(use) {
				read[e.setter(use.Path, setting.field)] = true
			}
		}
		for node := range e.Params.Nodes() {
			// An input has a seed too, but only layers and tasks have weights.
			if node.Class().Field("params_init") != nil && sets(node, setting.field) && !read[node] {
				place, _ := node.Find(setting.field)
				warnings = append(warnings, &params.Error{
					Origin: place.Origin(), Path: place.Path().String(), Msg: "has no effect: " + setting.why, Warning: true,
				})
			}
		}
	}
	return warnings
}

// setter returns the nearest node at or above path that sets an inherited field, or nil.
func (e *Experiment) setter(path, field string) *params.Params {
	var at params.Value = e.Params
	if path != "" {
		at, _ = e.Params.Get(path)
	}
	for ; at != nil; at = params.Parent(at) {
		if node, ok := at.(*params.Params); ok && sets(node, field) {
			return node
		}
	}
	return nil
}

func sets(node *params.Params, field string) bool {
	if node.Class().Field(field) == nil {
		return false
	}
	value, _ := node.Get(field)
	return value != params.None{}
}
