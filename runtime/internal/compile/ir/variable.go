package ir

import "strings"

// A Role says what a variable is for.
type Role uint8

// The kinds of Role.
const (
	RoleState     Role = iota // a layer updates it as it sees fit
	RoleWeight                // gradients update it, if it is trainable
	RoleStatistic             // a layer's running estimate, such as a moving mean
	RoleAverage               // the moving average of another variable
	RoleOptimizer             // a learner's state
	RoleCarried               // passed from batch to batch, and so of the batch's size
	RoleStart                 // another variable as it was before the first step
)

// DefinesModel reports whether variables of the role make up the model, as
// opposed to what a run keeps in order to train it.
func (r Role) DefinesModel() bool { return r == RoleState || r == RoleWeight || r == RoleStatistic }

// Variable is a tensor that outlives a step. Graphs share variables by path.
type Variable struct {
	Path  string
	Shape Shape
	DType DType
	Dims  []string // the names of its axes, for a layout
	Role  Role
	Kind  Kind // empty unless the role is RoleWeight
	// Of is the variable that an average, a start or an optimizer's state belongs to.
	// It is nil for state that belongs to a learner as a whole.
	Of *Variable
	// Packing is set for a matrix that is held packed. Its node is then a vector of words.
	Packing *Packing
	// Adapter is set for a matrix that is read with one.
	Adapter *Adapter

	Trainable   bool
	Regularized bool
	Transient   bool                   // left out of checkpoints
	Optional    bool                   // a checkpoint may lack it, and it then starts anew
	Drawn       bool                   // Init is the scope's initializer
	Init        func(values []float32) // nil leaves zeros
	Noisy       bool                   // this graph reads it with noise
	Learners    []string               // the names of those that train it in this graph
	Groups      []Grouping             // its place with each of those that has parameter groups
	assigned    bool
}

// An Adapter is what LoRA adds to a matrix [M N]: Scale·A·B, with A [M R] and B [R N].
type Adapter struct {
	A, B           *Variable
	Alpha, Dropout float64
	Multiplies     bool // the first matmul that reads the matrix w is x·w
}

// The names of A and B, beneath the path of their matrix.
const (
	AdapterA = "lora_a"
	AdapterB = "lora_b"
)

// MayBeAdapter reports whether a variable's path could be that of an adapter's A.
func MayBeAdapter(path string) bool { return strings.HasSuffix(path, "/"+AdapterA) }

// Rank returns R.
func (a *Adapter) Rank() int { return a.B.Shape[0] }

// Scale returns what multiplies A·B.
func (a *Adapter) Scale() float64 { return a.Alpha / float64(a.Rank()) }

// A Kind tells apart the variables that can be trained.
type Kind string

// The kinds, as a parameter group spells them.
const (
	KindWeight Kind = "weight"
	KindBias   Kind = "bias"
	KindScale  Kind = "scale"
)

// A Grouping is how a learner with parameter groups treats a variable.
type Grouping struct {
	Learner    string
	Name       string  // empty if the variable is in none of the learner's groups
	RateFactor float64 // of the group and of layer-wise decay together
	Exempt     bool    // from weight decay, L1 and L2
}

func (*Variable) Name() string             { return "variable" }
func (op *Variable) Infer([]Shape) []Shape { return []Shape{op.Stored()} }

// Stored returns the shape of the variable's memory.
func (op *Variable) Stored() Shape {
	if op.Packing != nil {
		return Shape{op.Packing.Words()}
	}
	return op.Shape
}

// AveragePath returns the path of the moving average of the variable at path.
func AveragePath(path string) string { return path + "/ema" }

// StartPath returns the path of the copy that keeps the first values of the variable at path.
func StartPath(path string) string { return path + "/start" }

// Averages returns the node of each moving average in g, by the variable that it follows.
func (g *Graph) Averages() map[*Variable]*Node {
	averages := map[*Variable]*Node{}
	for _, n := range g.Nodes {
		if v, ok := n.Op.(*Variable); ok && v.Role == RoleAverage {
			averages[v.Of] = n
		}
	}
	return averages
}
