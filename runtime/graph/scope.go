// Package graph is what layers and tasks are written in: symbolic tensors, and
// the scopes that name their variables. Building a graph computes nothing and
// allocates no tensors, and gradients come for free.
//
// No method returns an error. Shapes that do not fit abandon the build, and are
// reported at the line of the experiment that made the layer.
package graph

import (
	"hash/fnv"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Settings are what a scope hands down to those within it.
type Settings struct {
	Init               Initializer // for weights
	Seed               uint64
	SkipRegularization bool
	Bfloat16           bool      // MatMul, MatMulT, Conv2D, LSTM and GRU round their operands to bfloat16
	Sequence           *Sequence // the task's first sequence, or nil; prefer [Scope.Sequence]
	Noise              Noise     // for weights
	Averaging          Averaging
	Frozen             bool // layers act as in evaluation, and their variables are not trained
	Causal             bool // no position may depend on a later one
	Untrainable        bool // weights and statistics stay as they are; dropout and the like still apply
	Projection         Projection
	LoRA               LoRA // for the matrices of one layer, and not of those within it
	// AtStart has layers that were called before read their variables as they were before
	// the first step, and without adapters. It goes with Frozen.
	AtStart bool
	// Counted, unless it is zero, is 1 at the labels that the loss being built is taken over, and 0 at the others.
	Counted Tensor
	// Quantities says that the labels of the loss being built are quantities in standard units, and not classes or probabilities.
	Quantities bool
}

// A Projection is what a layer or a task asks of a child that projects for it,
// such as the output layer of a classifier. The zero value keeps the input's width.
type Projection struct {
	Units  int
	NoBias bool
	Table  Tensor // if set, an embedding's table [Units D] that serves as the weights
}

// A Scope is one layer's place in a graph.
type Scope struct {
	*build
	path     string
	settings Settings
}

// build is what the scopes of one graph share.
type build struct {
	graph    *ir.Graph
	training bool
	taken    map[string]Tensor // variables and streams of noise, by path
	reports  []Report
	reported bool     // see Reports
	replica  *Replica // nil in one process
	batch    Batch

	held      map[*ir.Node]bool // variables that Update leaves alone
	updates   map[string]int    // the place in graph.Updates of each variable's update, by path
	revisable map[*ir.Node]int  // likewise, by the updated value that a later call has read

	perUse map[string]func() Tensor // by path: reads a weight with new noise

	variables map[string]*ir.Node   // by path, as they are stored
	frozen    map[string][]int      // see Freeze
	adapters  map[string][]*adapter // by the path of their scope

	accumulators map[string]*Accumulator // by path
	hooks        []func()                // see AfterStep
	loops        []*loop                 // the scans and calls under way, outermost first
	calls        map[callee]*loop
	clipped      map[clipping]Tensor   // see clip
	bases        map[*ir.Node]*ir.Node // see Sequence.basis
}

// Root returns the outermost scope of g. Only the runtime can call it.
func Root(g *ir.Graph, training bool) *Scope {
	return &Scope{build: &build{
		graph: g, training: training, taken: map[string]Tensor{},
		held: map[*ir.Node]bool{}, updates: map[string]int{}, revisable: map[*ir.Node]int{},
		perUse:    map[string]func() Tensor{},
		variables: map[string]*ir.Node{}, adapters: map[string][]*adapter{},
		frozen:       map[string][]int{},
		accumulators: map[string]*Accumulator{}, calls: map[callee]*loop{},
		clipped: map[clipping]Tensor{}, bases: map[*ir.Node]*ir.Node{},
	}}
}

// Training reports whether the graph is for training, as opposed to evaluation.
func (s *Scope) Training() bool { return s.training && !s.settings.Frozen }

// Trainable reports whether training may change the variables of this scope.
func (s *Scope) Trainable() bool { return !s.settings.Frozen && !s.settings.Untrainable }

// Decoding reports whether the graph generates text, a few tokens at a time.
func (s *Scope) Decoding() bool { return s.batch.Decoding }

// Settings returns the settings in force.
func (s *Scope) Settings() Settings { return s.settings }

// Within calls f in a scope whose variables are prefixed by name, unless that is empty.
func (s *Scope) Within(name string, settings Settings, f func(*Scope)) {
	g := s.graph
	defer func(owner string, p ir.Precision) { g.Owner, g.Precision = owner, p }(g.Owner, g.Precision)
	g.Owner, g.Precision = s.join(name), ir.Float32
	if settings.Bfloat16 || g.AllBfloat16 {
		g.Precision = ir.Bfloat16
	}
	f(&Scope{s.build, g.Owner, settings})
}

// Fail abandons the build. It does not return.
func (*Scope) Fail(err error) { panic(ir.Failure{Err: err}) }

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

// A Replica is one rank's part in a batch that several ranks share. Only the runtime makes one.
type Replica struct {
	First, Rows int // the run of the total batch's rows that the rank has
	// Merge returns the sum over all ranks of each scalar.
	Merge func(scalars []Tensor) []Tensor
}

// Replicate makes the graph that of one rank among several. It is for the runtime.
func (s *Scope) Replicate(r Replica) { s.replica = &r }

// Replica returns what was given to Replicate, or nil in one process.
func (s *Scope) Replica() *Replica { return s.replica }
