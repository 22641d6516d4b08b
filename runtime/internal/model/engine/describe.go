package engine

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/task"
)

// A Description is a task's structure and cost, for its costliest training batch.
// With several tasks it has each in turn, and their names prefix those of features and layers.
type Description struct {
	Footprint
	Features []input.Feature // of that batch, without data
	Layers   []Layer         // each before those within it
	// LossFLOPs and OptimizerFLOPs are the work outside the layers.
	LossFLOPs, OptimizerFLOPs int64
	Variables                 []Variable // what a checkpoint must hold in order to load, sorted by name
	Uses                      []Use
	// VariableBytes, SentBytes and PeakBytes are those of the rank that has the most.
	VariableBytes, SentBytes int64
	Cluster                  Deployment
	Savings
	GPU *GPUCost // the most of any step and rank; nil unless it is described for a GPU
}

// A Layer is one layer of a model. Its costs include the layers within it.
type Layer struct {
	Name       string // the prefix of its variables
	Class      string
	Path       string // in the experiment; empty if the task added it
	Parent     string // the name of the layer that it is directly within, if any
	Depth      int    // how many layers it is within
	Shape      []int  // of its first output, in its first call
	Parameters int64
	Shared     bool  // some of its variables are another task's too
	FLOPs      int64 // forward and backward
	// Inputs names the layers or features that its own work reads. It is empty
	// for a layer that only passes on the output of one within it.
	Inputs []string
}

// A Variable is a tensor that lasts from step to step.
type Variable struct {
	Name  string
	Shape []int
	Treatment
	// OfTraining marks an optimizer's state or an average, which a warm start does not need.
	OfTraining bool
}

// A Use says which inherited settings the work at a path in the experiment reads.
type Use struct {
	Task, Path                                       string
	Init, Seed, Regularization, Precision, Trainable bool
}

// Unknown is in the place of a size or a count that depends on the data.
const Unknown = -1

// Describe is Check, with the details.
func Describe(t task.Task) (*Description, error) { return DescribeFor(t, false) }

// DescribeFor is Describe for the plans of the CPU or, with their costs, for those of a GPU.
func DescribeFor(t task.Task, gpu bool) (*Description, error) {
	d, err := describe(t, guessVocabulary(t), gpu)
	if err != nil || !d.Unknown {
		return d, err
	}
	// What differs under another guess depends on the vocabulary.
	other, err := describe(t, 2*guessVocabulary(t), gpu)
	if err != nil {
		return nil, err
	}
	for i, l := range other.Layers {
		own := &d.Layers[i]
		own.Shape, own.Parameters, own.FLOPs = agreedShape(own.Shape, l.Shape), agreed(own.Parameters, l.Parameters), agreed(own.FLOPs, l.FLOPs)
	}
	for i, f := range other.Features {
		d.Features[i].Shape = agreedShape(d.Features[i].Shape, f.Shape)
	}
	for i, v := range other.Variables {
		d.Variables[i].Shape = agreedShape(d.Variables[i].Shape, v.Shape)
	}
	d.Parameters, d.FLOPsPerStep = agreed(d.Parameters, other.Parameters), agreed(d.FLOPsPerStep, other.FLOPsPerStep)
	// Memory is rounded up, so it counts as known only if everything else is.
	if d.Unknown = d.Footprint != other.Footprint; d.Unknown {
		d.PeakBytes, d.VariableBytes, d.SentBytes = Unknown, Unknown, Unknown
		d.Cluster.forget()
		if gpu {
			*d.GPU = GPUCost{Launches: Unknown, TrafficBytes: Unknown}
		}
		d.LogitChunks = 1
	}
	d.LossFLOPs, d.OptimizerFLOPs = agreed(d.LossFLOPs, other.LossFLOPs), agreed(d.OptimizerFLOPs, other.OptimizerFLOPs)
	return d, nil
}

func agreed[T int | int64](a, b T) T {
	if a != b {
		return Unknown
	}
	return a
}

func agreedShape(a, b []int) (shape []int) {
	for i := range a {
		shape = append(shape, agreed(a[i], b[i]))
	}
	return shape
}

func describe(t task.Task, guess int, gpu bool) (*Description, error) {
	tasks := multitask.Of(t)
	tasks.ForGPU = gpu
	steps, footprint, err := compileAll(tasks, guess)
	if err != nil {
		return nil, err
	}
	d := &Description{Footprint: footprint}
	if gpu {
		d.GPU = &GPUCost{}
	}
	if err := d.deploy(tasks, steps); err != nil {
		return nil, err
	}
	d.FLOPsPerStep = trainingFLOPs(steps) // The ranks' budget may have added to it.
	if peak := largest(steps); peak.mode != training && d.FLOPsPerStep > 0 {
		d.PeakInput = peak.source
	}
	count := len(steps[0].plan.Variables)
	costliest, kept := map[string]*step{}, make(map[string]*ir.Variable, count)
	user, shared := make(map[string]string, count), map[string]bool{} // by variable
	for _, s := range steps {
		if main := costliest[s.member.Name]; main == nil || s.mode == main.mode && s.plan.FLOPs > main.plan.FLOPs {
			costliest[s.member.Name] = s
		}
		for _, v := range s.plan.Variables {
			if other, used := user[v.Path]; used && other != s.member.Name {
				shared[v.Path] = true
			}
			user[v.Path] = s.member.Name
			if v.Role != ir.RoleCarried {
				kept[v.Path] = v
			}
		}
	}
	treated := treatments(steps)
	d.Variables = slices.Grow(d.Variables, len(kept))
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		d.Variables = append(d.Variables, Variable{name, kept[name].Shape, treated[name], !kept[name].Role.DefinesModel()})
	}
	for _, member := range tasks.Members {
		main, first := costliest[member.Name], len(d.Layers)
		for _, f := range main.layout {
			f.Name = path.Join(member.Name, f.Name)
			d.Features = append(d.Features, f)
		}
		d.Recomputed, d.LogitChunks = append(d.Recomputed, main.savings.Recomputed...), max(d.LogitChunks, main.savings.LogitChunks)
		d.describeLayers(main, shared)
		connect(d.Layers[first:], main)
	}
	for _, f := range d.Features {
		d.Cluster.TotalBatch = max(d.Cluster.TotalBatch, tasks.Root.Cluster.TotalBatch(f.Shape[0]))
	}
	return d, nil
}

func (d *Description) describeLayers(s *step, shared map[string]bool) {
	byName := map[string]int{}
	// around calls visit on each layer whose scope is or encloses owner, innermost first.
	around := func(owner string, visit func(*Layer)) {
		for ; owner != ""; owner = enclosing(owner) {
			if i, ok := byName[owner]; ok {
				visit(&d.Layers[i])
			}
		}
	}
	for _, c := range s.graph.Calls {
		if _, called := byName[c.Owner]; called { // One row has the costs of all its calls.
			continue
		}
		l := Layer{Name: c.Owner, Class: c.Class, Path: c.Path, Shape: c.Out.Shape}
		around(c.Owner, func(outer *Layer) { l.Parent, l.Depth = cmp.Or(l.Parent, outer.Name), l.Depth+1 })
		byName[c.Owner], d.Layers = len(d.Layers), append(d.Layers, l)
	}
	for owner, flops := range s.plan.FLOPsByOwner {
		rest := &d.LossFLOPs
		if first, _, _ := strings.Cut(strings.TrimPrefix(owner, s.member.Name+"/"), "/"); first == learner.Scope {
			rest = &d.OptimizerFLOPs
		}
		around(owner, func(l *Layer) { l.FLOPs, rest = l.FLOPs+flops, nil })
		if rest != nil {
			*rest += flops
		}
	}
	for _, n := range s.graph.Nodes {
		var use Use
		switch op := n.Op.(type) {
		case ir.MatMulOp:
			use.Precision = true
		case ir.Uniform:
			use.Seed = true
		case *ir.Variable:
			around(n.Owner, func(l *Layer) { l.Shared = l.Shared || shared[op.Path] })
			if use = (Use{Init: op.Drawn, Seed: op.Drawn || op.Adapter != nil, Regularization: op.Trainable, Trainable: op.Role.DefinesModel()}); op.Trainable {
				around(n.Owner, func(l *Layer) { l.Parameters += int64(op.Shape.Size()) })
			}
		}
		if use != (Use{}) {
			around(n.Owner, func(l *Layer) { use.Path = cmp.Or(use.Path, l.Path) })
			use.Task, use.Path = s.member.Name, cmp.Or(use.Path, s.member.TaskBase().Path())
			d.Uses = append(d.Uses, use)
		}
	}
}

// connect fills in the layers' Inputs, by tracing each output back through the
// graph to the outputs of other layers.
func connect(layers []Layer, s *step) {
	producer := map[*ir.Node]string{}
	var trace func(n *ir.Node, seen map[*ir.Node]bool) []string
	trace = func(n *ir.Node, seen map[*ir.Node]bool) (names []string) {
		if seen[n] {
			return nil
		}
		seen[n] = true
		if name, ok := producer[n]; ok {
			return []string{name}
		}
		if feature, ok := n.Op.(ir.Input); ok && (feature.Feature == input.Inputs || s.feature(input.LengthsOf(feature.Feature)).Shape != nil) {
			return []string{path.Join(s.member.Name, feature.Feature)}
		}
		for _, in := range n.Inputs {
			names = append(names, trace(in, seen)...)
		}
		return names
	}
	rows := map[string]*Layer{}
	for i := range layers {
		rows[layers[i].Name] = &layers[i]
	}
	var open []ir.Call // those that have begun and not ended
	end := func(depth int) {
		for len(open) > depth {
			c := open[len(open)-1]
			open = open[:len(open)-1]
			for _, out := range append([]*ir.Node{c.Out}, c.MoreOut...) {
				if strings.HasPrefix(producer[out], c.Owner+"/") {
					continue
				}
				for _, name := range trace(out, map[*ir.Node]bool{}) {
					if l := rows[c.Owner]; !slices.Contains(l.Inputs, name) {
						l.Inputs = append(l.Inputs, name)
					}
				}
				producer[out] = c.Owner
			}
		}
	}
	for _, c := range s.graph.Calls {
		end(rows[c.Owner].Depth)
		open = append(open, c)
	}
	end(0)
}
