// Package graph is what layers and tasks are written in: symbolic tensors, and
// the scopes that name their variables. Building a graph computes nothing and
// allocates no tensors, and gradients come for free.
//
// No method returns an error. Shapes that do not fit abandon the build, and are
// reported at the line of the experiment that made the layer.
package graph

import (
	"hash/fnv"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// An Initializer draws the first values of a weight.
type Initializer interface {
	Init(values []float32, shape []int, random *rand.Rand)
}

// Settings are what a scope hands down to those within it.
type Settings struct {
	Init               Initializer // for weights
	Seed               uint64
	SkipRegularization bool
	Bfloat16           bool      // MatMul, MatMulT, Conv2D and LSTM round their factors to bfloat16
	Sequence           *Sequence // nil unless the input is text
	Noise              Noise     // for weights
	Averaging          Averaging
	Frozen             bool // layers act as in evaluation, and their variables are not trained
	Causal             bool // no position may depend on a later one
}

// A Scope is one layer's place in a graph.
type Scope struct {
	*build
	path     string
	settings Settings
}

// build is what the scopes of one graph share.
type build struct {
	*ledger
	graph    *ir.Graph
	training bool
	taken    map[string]Tensor // variables and streams of noise, by path
	reports  []Report
	reported bool     // see Reports
	replica  *Replica // nil in one process
}

// Root returns the outermost scope of g. Only the runtime can call it.
func Root(g *ir.Graph, training bool) *Scope {
	return &Scope{build: &build{ledger: newLedger(), graph: g, training: training, taken: map[string]Tensor{}}}
}

// Training reports whether the graph is for training, as opposed to evaluation.
func (s *Scope) Training() bool { return s.training && !s.settings.Frozen }

// Settings returns the settings in force.
func (s *Scope) Settings() Settings { return s.settings }

// Within calls f in a scope whose variables are prefixed by name, unless that is empty.
func (s *Scope) Within(name string, settings Settings, f func(*Scope)) {
	g := s.graph
	defer func(owner string, p ir.Precision) { g.Owner, g.Precision = owner, p }(g.Owner, g.Precision)
	g.Owner, g.Precision = s.join(name), ir.Float32
	if settings.Bfloat16 {
		g.Precision = ir.Bfloat16
	}
	f(&Scope{s.build, g.Owner, settings})
}

// Fail abandons the build. It does not return.
func (*Scope) Fail(err error) { panic(ir.Failure{Err: err}) }

// Weight returns a trainable variable that starts as the scope's Init says,
// with the scope's Noise added. Its last two dimensions are named in and out.
func (s *Scope) Weight(name string, shape ...int) Tensor {
	return s.NamedWeight(name, cluster.DefaultDims(len(shape)), shape...)
}

// NamedWeight is Weight with a name for each dimension, by which cluster.layout
// can cut it into slices. A dimension whose name is empty is never cut.
func (s *Scope) NamedWeight(name string, dims []string, shape ...int) Tensor {
	if len(dims) != len(shape) {
		ir.Failf("%q has the shape %v, but %d names of dimensions; give one for each", name, ir.Shape(shape), len(dims))
	}
	return s.shared(name, shape, func() Tensor { return s.weight(name, slices.Clone(dims), slices.Clone(shape)) })
}

func (s *Scope) weight(name string, dims []string, shape []int) Tensor {
	key, initializer := s.key(name), s.settings.Init
	w := s.variable(name, shape, ir.Variable{Role: ir.RoleWeight, Drawn: true, Dims: dims, Init: func(values []float32) {
		initializer.Init(values, shape, rand.New(rand.NewPCG(key, ir.MixKey(key, 0))))
	}})
	w = s.noisy(name, w)
	s.taken[s.join(name)] = w // A layer that shares the weight shares its noise.
	return w
}

// Bias returns a trainable variable that starts at zero.
func (s *Scope) Bias(name string, shape ...int) Tensor {
	return s.variable(name, shape, ir.Variable{Role: ir.RoleWeight})
}

// Scale returns a trainable variable that starts at one.
func (s *Scope) Scale(name string, shape ...int) Tensor {
	return s.variable(name, shape, ir.Variable{Role: ir.RoleWeight, Init: filled(1)})
}

// State returns a variable that is checkpointed but not trained. See Update.
// A name that begins with "moving_" is short for Statistic.
func (s *Scope) State(name string, initial float64, shape ...int) Tensor {
	if strings.HasPrefix(path.Base(name), "moving_") {
		return s.Statistic(name, initial, shape...)
	}
	return s.variable(name, shape, ir.Variable{Role: ir.RoleState, Init: filled(initial)})
}

// Statistic is State for a running estimate, which train.ema_decay_moving_vars averages.
func (s *Scope) Statistic(name string, initial float64, shape ...int) Tensor {
	return s.variable(name, shape, ir.Variable{Role: ir.RoleStatistic, Init: filled(initial)})
}

// Variable returns the variable that was made earlier at a path within s, such
// as "embedding/w", so that two layers can share it.
func (s *Scope) Variable(path string) Tensor {
	v, ok := s.taken[s.join(path)]
	if !ok {
		ir.Failf("there is no variable %q", s.join(path))
	}
	return v
}

// Update gives a variable its value for the next step. This step still reads the old one.
func (s *Scope) Update(variable, value Tensor) { s.graph.Assign(variable.node(), value.node()) }

// Const returns a scalar.
func (s *Scope) Const(v float64) Tensor { return wrap(s.graph.Const(v)) }

// Scheduled returns a scalar that is worked out before each step, from the
// number of updates done and of epochs finished.
func (s *Scope) Scheduled(f func(step, epoch int) float64) Tensor {
	return wrap(s.graph.Add(ir.Scheduled{At: func(p ir.Progress) float64 { return f(p.Clock(), p.Epoch) }}))
}

// Counted is like Scheduled, but in a run of several tasks it always counts
// only the updates of this one.
func (s *Scope) Counted(f func(updates int) float64) Tensor {
	return wrap(s.graph.Add(ir.Scheduled{At: func(p ir.Progress) float64 { return f(p.Updates()) }}))
}

// Uniform returns noise in [0, 1), which depends only on the seed, the name,
// the step and the position. The first axis is the sample.
func (s *Scope) Uniform(name string, shape ...int) Tensor {
	return s.uniform(s.sampleNoise, name, shape)
}

// A source draws uniform noise from the stream that key names.
type source func(key uint64, shape []int) *ir.Node

func (s *Scope) uniform(draw source, name string, shape []int) Tensor {
	name = s.timed(name)
	return s.claim(name, draw(s.key(name), shape))
}

func (s *Scope) variable(name string, shape []int, v ir.Variable) Tensor {
	v.Path, v.Shape = s.join(name), slices.Clone(shape)
	v.Trainable = v.Role == ir.RoleWeight && !s.settings.Frozen
	v.Regularized = v.Trainable && !s.settings.SkipRegularization
	return s.shared(name, shape, func() Tensor { return s.claim(name, s.averaged(name, s.graph.Add(&v))) })
}

func (s *Scope) claim(name string, n *ir.Node) Tensor {
	if _, taken := s.taken[s.join(name)]; taken {
		ir.Failf("the name %q is used twice; give one of the variables, or of their layers, another name", s.join(name))
	}
	s.taken[s.join(name)] = wrap(n)
	return wrap(n)
}

// key names a stream of random numbers, so that adding a layer changes no other layer's.
func (s *Scope) key(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s.join(name)))
	return ir.MixKey(h.Sum64(), s.settings.Seed)
}

func (s *Scope) join(name string) string {
	if s.path == "" || name == "" {
		return s.path + name
	}
	return s.path + "/" + name
}

func filled(v float64) func([]float32) {
	if v == 0 {
		return nil
	}
	return func(values []float32) {
		for i := range values {
			values[i] = float32(v)
		}
	}
}
