package ir

// Progress is how far training had come before a step.
type Progress struct {
	Step  int // updates done
	Epoch int // epochs finished by the step's task

	// In a run of several tasks:
	Task     string // that of the step
	Others   int    // how many of the updates the other tasks did
	OwnSteps bool   // schedules leave those out
}

// Updates returns how many updates the step's task has done.
func (p Progress) Updates() int { return p.Step - p.Others }

// Clock returns the step that schedules follow.
func (p Progress) Clock() int {
	if p.OwnSteps {
		return p.Updates()
	}
	return p.Step
}

// Input is a tensor of the batch.
type Input struct {
	Feature string
	Shape   Shape
}

func (Input) Name() string             { return "input" }
func (op Input) Infer([]Shape) []Shape { return []Shape{op.Shape} }

// Scheduled is a scalar that the host works out before each step.
type Scheduled struct{ At func(Progress) float64 }

func (Scheduled) Name() string          { return "scheduled" }
func (Scheduled) Infer([]Shape) []Shape { return []Shape{{}} }

// Constant is a fixed scalar.
type Constant struct{ Value float32 }

func (Constant) Name() string          { return "constant" }
func (Constant) Infer([]Shape) []Shape { return []Shape{{}} }

// Const returns a scalar constant.
func (g *Graph) Const(v float64) *Node { return g.Add(Constant{float32(v)}) }

// Literal is a fixed tensor.
type Literal struct {
	Shape  Shape
	Values []float32
}

func (*Literal) Name() string { return "literal" }

func (op *Literal) Infer([]Shape) []Shape {
	if len(op.Values) != op.Shape.Size() {
		Failf("got %d values for a tensor of shape %v", len(op.Values), op.Shape)
	}
	return []Shape{op.Shape}
}

// Uniform is noise in [0, 1). Element j of sample i (the first axis) depends
// only on Key, the step, First+i and j, so it needs no state and no order.
// Its inputs are the step modulo MaxID and the step divided by MaxID. If they are
// vectors, each of their elements is the step of an equal run of samples, in which i counts from 0.
type Uniform struct {
	Key   uint64
	Shape Shape
	First int // the place of the first sample in the batch of all ranks
}

func (Uniform) flat()                    {}
func (Uniform) Name() string             { return "uniform" }
func (op Uniform) Infer([]Shape) []Shape { return []Shape{op.Shape} }

// Uniform returns noise that is drawn anew at each step.
func (g *Graph) Uniform(key uint64, shape Shape) *Node { return g.UniformFrom(key, shape, 0) }

// UniformFrom returns the samples from first on of what Uniform draws for a larger batch.
func (g *Graph) UniformFrom(key uint64, shape Shape, first int) *Node {
	low := g.Add(Scheduled{func(p Progress) float64 { return float64(p.Step % MaxID) }})
	high := g.Add(Scheduled{func(p Progress) float64 { return float64(p.Step / MaxID) }})
	return g.Add(Uniform{key, shape, first}, low, high)
}

// MixKey derives the key of the n-th stream of noise under key, as SplitMix64 would.
func MixKey(key, n uint64) uint64 {
	x := key + (n+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// RequireFinite ends the run of a graph, before any variable has changed, if
// one of its scalar inputs is not finite. Its result is 1 if all are, else 0.
type RequireFinite struct{}

func (RequireFinite) flat()                 {}
func (RequireFinite) Name() string          { return "require_finite" }
func (RequireFinite) Infer([]Shape) []Shape { return []Shape{{}} }
