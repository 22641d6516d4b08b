package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Fused is a run of elementwise ops over one shape, done in one pass over
// memory. A result may share storage with an input that no later step reads.
// Loads and stores convert from and to the types of their tensors.
type Fused struct {
	Shape   ir.Shape
	Steps   []Step
	Results []int // the Compute step that gives each output
}

// A Step is one value in a Fused op.
type Step struct {
	Kind  StepKind
	Func  ir.Func  // for Compute
	DType ir.DType // for Compute: what the value is rounded to, even if it is not stored
	Value float32  // for Literal
	Input int      // for Load
	Args  []int    // for Compute: earlier steps
}

// A StepKind says where a step's value comes from.
type StepKind uint8

// The kinds of Step.
const (
	Load    StepKind = iota // an input, broadcast to the op's shape
	Literal                 // a constant
	Compute                 // a function of earlier steps
)

// Copy returns the op that copies a tensor.
func Copy(shape ir.Shape) *Fused {
	return &Fused{Shape: shape, Steps: []Step{{Kind: Load}, {Kind: Compute, Func: ir.Copy, Args: []int{0}}}, Results: []int{1}}
}

// Name implements ir.Op.
func (*Fused) Name() string { return "elementwise" }

// Infer implements ir.Op.
func (op *Fused) Infer([]ir.Shape) []ir.Shape {
	return slices.Repeat([]ir.Shape{op.Shape}, len(op.Results))
}

// maxChain bounds a Fused op, so that its working set stays in the fastest cache.
const maxChain = 32

// A chain is a run of elementwise nodes of one shape.
type chain []*ir.Node

func (c chain) has(n *ir.Node) bool {
	return slices.ContainsFunc(c, func(m *ir.Node) bool { return m.ID == n.ID })
}

// findWidest gives each node the size of the largest result that it reaches through elementwise ops alone.
func (s *scheduler) findWidest() {
	s.widest = make([]int, len(s.nodes))
	for _, n := range slices.Backward(s.nodes) {
		switch n.Op.(type) {
		case ir.Func, ir.Broadcast, ir.Reshape, ir.StopGradient:
			for _, in := range n.Inputs {
				s.widest[in.ID] = max(s.widest[in.ID], s.widest[n.ID], n.Shape.Size())
			}
		}
	}
}

func (s *scheduler) addElementwise(n *ir.Node) {
	dependent, viewed := false, false
	for _, in := range n.Inputs {
		if source, _ := origin(in); s.chain.has(source) {
			dependent, viewed = true, viewed || source != in
		}
	}
	switch {
	case len(s.chain) == 0:
	case s.chain[0].Shape.Equal(n.Shape) && !viewed && len(s.chain) < maxChain:
	case n.Shape.Size() < s.widest[n.ID] && s.widest[n.ID] == s.chain[0].Shape.Size() && !dependent:
		s.launchFused([]*ir.Node{n}) // A smaller tensor that the chain will broadcast runs first, and the chain goes on.
		return
	default:
		s.flush()
	}
	s.chain = append(s.chain, n)
}

func (s *scheduler) flush() {
	if nodes := s.chain; len(nodes) > 0 {
		s.chain = nil
		s.launchFused(nodes)
	}
}

// launchFused launches elementwise nodes, or a lone constant, as one op.
func (s *scheduler) launchFused(nodes []*ir.Node) {
	// Many small launches would each grow a list of steps, so they share one and keep a copy.
	op := &Fused{Shape: nodes[0].Shape, Steps: s.steps[:0]}
	l := Launch{Op: op, Owner: nodes[0].Owner}
	stepOf := map[int]int{}
	argument := func(n *ir.Node) int {
		if i, ok := stepOf[n.ID]; ok {
			return i
		}
		source, _ := origin(n)
		if c, ok := source.Op.(ir.Constant); ok {
			op.Steps = append(op.Steps, Step{Kind: Literal, Value: c.Value})
		} else {
			op.Steps = append(op.Steps, Step{Kind: Load, Input: len(l.In)})
			l.In = append(l.In, s.operand(n))
		}
		stepOf[n.ID] = len(op.Steps) - 1
		return len(op.Steps) - 1
	}

	readsWithin := map[int]int{}
	launch := len(s.plan.Launches)
	for _, n := range nodes {
		step, inputs := Step{Kind: Compute, Func: ir.Copy, DType: n.DType}, n.Inputs
		switch f := n.Op.(type) {
		case ir.Func:
			step.Func = f
			s.charge(&l, n, int64(n.Shape.Size()))
		case ir.Constant:
			inputs = []*ir.Node{n}
		}
		step.Args = make([]int, len(inputs))
		for i, in := range inputs {
			step.Args[i] = argument(in)
		}
		for _, in := range n.Inputs {
			readsWithin[in.ID]++
		}
		for _, arg := range step.Args {
			if from := op.Steps[arg]; from.Kind == Load {
				l.In[from.Input].read(moment{launch, len(op.Steps)})
			}
		}
		stepOf[n.ID] = len(op.Steps)
		op.Steps = append(op.Steps, step)
	}
	for _, n := range nodes {
		if s.reads[n.ID] > readsWithin[n.ID] {
			out := Operand{n.Shape, newStorage(n.Shape, n.DType, moment{launch, stepOf[n.ID]})}
			s.results[n.ID] = []*Storage{out.Storage}
			l.Out, op.Results = append(l.Out, out), append(op.Results, stepOf[n.ID])
		}
	}
	s.steps, op.Steps = op.Steps, slices.Clone(op.Steps)
	s.plan.Launches = append(s.plan.Launches, l)
}
