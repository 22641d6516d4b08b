package graph

import (
	"fmt"
	"maps"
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

// Weight returns a trainable variable that starts as the scope's Init says,
// with the scope's Noise added. Its last two dimensions are named in and out.
func (s *Scope) Weight(name string, shape ...int) Tensor {
	return s.NamedWeight(name, cluster.DefaultDims(len(shape)), shape...)
}

// NamedWeight is Weight with a name for each dimension, by which cluster.layout
// can shard it. A dimension whose name is empty is never sharded.
func (s *Scope) NamedWeight(name string, dims []string, shape ...int) Tensor {
	if len(dims) != len(shape) {
		ir.Failf("%q has the shape %v, but %d names of dimensions; give one for each", name, ir.Shape(shape), len(dims))
	}
	shape = slices.Clone(shape)
	key, initializer := s.key(name), s.settings.Init
	return s.variable(name, shape, ir.Variable{Role: ir.RoleWeight, Kind: ir.KindWeight, Drawn: true, Dims: slices.Clone(dims), Init: func(values []float32) {
		initializer.Init(values, shape, rand.New(rand.NewPCG(key, ir.MixKey(key, 0))))
	}})
}

// Bias returns a trainable variable that starts at zero.
func (s *Scope) Bias(name string, shape ...int) Tensor {
	return s.variable(name, shape, ir.Variable{Role: ir.RoleWeight, Kind: ir.KindBias})
}

// Scale returns a trainable variable that starts at one.
func (s *Scope) Scale(name string, shape ...int) Tensor {
	return s.variable(name, shape, ir.Variable{Role: ir.RoleWeight, Kind: ir.KindScale, Init: filled(1)})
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
	if _, ok := s.taken[s.join(path)]; !ok {
		ir.Failf("there is no variable %q", s.join(path))
	}
	return s.use(s.join(path))
}

// use returns the variable at a path from the root, with any noise that each use draws.
func (s *Scope) use(path string) Tensor {
	if s.settings.AtStart && s.variables[path] != nil {
		return s.atStart(path)
	}
	if read := s.perUse[path]; read != nil {
		return read()
	}
	return s.taken[path]
}

// Carried returns a variable, zero at first, that passes a value from one batch
// to the next by way of Update. In training it is checkpointed. Evaluation and
// decoding have their own, which are not. So does each call of a layer, since
// two calls read two different sequences.
func (s *Scope) Carried(name string, shape ...int) Tensor {
	name += s.callSuffix()
	if s.training {
		return s.variable(name, shape, ir.Variable{Role: ir.RoleCarried})
	}
	return s.variable(fmt.Sprint(name, shape), shape, ir.Variable{Role: ir.RoleCarried, Transient: true})
}

// Update gives a variable its value for the next step. This call of the layer still
// reads the old value, and a later call in the same step reads the new one. It does
// nothing to the state of a layer that is not trainable.
func (s *Scope) Update(variable, value Tensor) {
	n := variable.node()
	if i, ok := s.revisable[n]; ok {
		if !value.node().Shape.Equal(n.Shape) {
			ir.Failf("cannot assign shape %v to a variable of shape %v", value, variable)
		}
		delete(s.revisable, n)
		s.graph.Updates[i].Value = value.node()
	} else if !s.held[n] {
		s.graph.Assign(n, value.node())
		s.updates[n.Op.(*ir.Variable).Path] = len(s.graph.Updates) - 1
	}
}

// variable makes a variable, or returns the one that an earlier call of the layer
// or an earlier time of a Scan made.
func (s *Scope) variable(name string, shape []int, v ir.Variable) Tensor {
	v.Path, v.Shape = s.join(name), slices.Clone(shape)
	inScan, inCall := s.repeats(v.Path)
	if !inScan && !inCall {
		if s.settings.AtStart && v.Role != ir.RoleCarried {
			ir.Failf("%q is read as it was at the start, but no earlier call has made it; call the model itself first", v.Path)
		}
		s.create(name, &v)
		return s.use(v.Path)
	}
	old := s.taken[v.Path]
	switch fits := old.node().Shape.Equal(shape); {
	case !fits && inCall:
		ir.Failf("%q has shape %v in one call of its layer, and %v in another; the calls share their variables, "+
			"so give them inputs of one width, or use two layers", v.Path, old, v.Shape)
	case !fits:
		ir.Failf("%q has shape %v at one time of a scan, and %v at another", v.Path, old, v.Shape)
	}
	if i, updated := s.updates[v.Path]; updated && inCall && v.Role != ir.RoleCarried {
		latest := wrap(s.graph.Updates[i].Value).StopGradient()
		s.taken[v.Path], s.revisable[latest.node()] = latest, i
	}
	return s.use(v.Path)
}

// create adds v to the graph, as layers read it. Freezing, averaging, weight
// noise and LoRA all apply here, whatever language the layer is written in.
func (s *Scope) create(name string, v *ir.Variable) {
	v.Trainable = v.Role == ir.RoleWeight && s.Trainable() && !s.adapts(v) && !s.freezes(v)
	v.Regularized = v.Trainable && !s.settings.SkipRegularization
	n := s.graph.Add(v)
	x := s.claim(name, n)
	s.variables[v.Path] = n
	s.held[n] = s.settings.Untrainable && v.Role != ir.RoleCarried
	if s.Trainable() {
		x = wrap(s.averaged(name, n))
	}
	if v.Trainable && v.Drawn {
		x = s.noisy(name, x)
	}
	if s.adapts(v) {
		x = s.adapted(name, x)
	}
	s.taken[v.Path] = x
}

// Freeze keeps training from the weights that have these paths from the root, and these shapes. It is for the runtime.
func (s *Scope) Freeze(shapes map[string][]int) { maps.Copy(s.frozen, shapes) }

func (s *Scope) freezes(v *ir.Variable) bool {
	shape, ok := s.frozen[v.Path]
	return ok && v.Shape.Equal(shape)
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

// Averaging says which variables have a moving average, which evaluation reads
// in their place.
type Averaging struct {
	Trainable  bool
	Statistics bool // see [Scope.Statistic]
}

// averaged gives the variable of that name its average, if it should have one, and
// returns whichever of the two this graph reads. The learners move the averages.
func (s *Scope) averaged(name string, variable *ir.Node) *ir.Node {
	v, which := variable.Op.(*ir.Variable), s.settings.Averaging
	if wanted := which.Trainable && v.Trainable || which.Statistics && v.Role == ir.RoleStatistic; !wanted {
		return variable
	}
	average := s.graph.Add(&ir.Variable{Path: ir.AveragePath(v.Path), Shape: v.Shape, Role: ir.RoleAverage, Of: v, Init: v.Init})
	s.claim(ir.AveragePath(name), average)
	if s.training {
		return variable
	}
	return average
}

// Noise is what training adds to each weight as it is read. The zero value adds none.
type Noise struct {
	Off       bool // whatever the other fields say
	Scale     float64
	StartStep int
	Uniform   bool // on ±Scale/2, instead of normal
	Norm      Norm // of the weight, which multiplies Scale
	PerUse    bool // adds a draw at each use of the weight
	NoGlobal  bool // leaves out the draw that lasts for the step
}

// A Norm measures the size of a weight.
type Norm string

// The kinds of Norm. The empty one measures every weight as 1.
const (
	NormRMS Norm = "L2"
	NormMax Norm = "Linf"
)

func (s *Scope) hasNoise() bool {
	return s.Training() && s.Trainable() && !s.settings.Noise.Off && s.settings.Noise.Scale != 0
}

// NoisePerUse reports whether the weights of s get new noise each time that they are asked for.
// A recurrent layer should then ask at each time, with [Scope.Variable].
func (s *Scope) NoisePerUse() bool { return s.hasNoise() && s.settings.Noise.PerUse }

// noisy returns the weight of that name as this step reads it, and prepares the noise of each use.
func (s *Scope) noisy(name string, w Tensor) Tensor {
	if !s.hasNoise() {
		return w
	}
	w.node().Op.(*ir.Variable).Noisy = true
	draw := s.noiseOf(w)
	if !s.settings.Noise.NoGlobal {
		w = w.Add(draw(name + "/noise"))
	}
	if s.NoisePerUse() {
		uses := 0
		s.perUse[s.join(name)] = func() Tensor {
			uses++
			return w.Add(draw(fmt.Sprint(name, "/noise_", uses)))
		}
	}
	return w
}

// noiseOf returns a function that draws noise for w from the stream of a name.
func (s *Scope) noiseOf(w Tensor) func(name string) Tensor {
	noise := s.settings.Noise
	scale := s.Scheduled(func(step, _ int) float64 {
		if step < noise.StartStep {
			return 0
		}
		return noise.Scale
	})
	switch noise.Norm {
	case NormRMS:
		scale = scale.Mul(w.StopGradient().SumSquares().Times(1 / float64(w.Size())).Sqrt())
	case NormMax:
		scale = scale.Mul(w.StopGradient().Abs().Max())
	}
	return func(name string) Tensor {
		if noise.Uniform {
			return s.uniform(s.noise, name, w.Shape()).Plus(-0.5).Mul(scale)
		}
		return s.normal(s.noise, name, w.Shape()).Mul(scale)
	}
}
