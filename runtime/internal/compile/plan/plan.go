// Package plan compiles a graph into a flat list of kernel launches over one
// arena, whose space is reused as values die. It allocates no tensors.
package plan

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A Plan is what a device needs to run a graph.
type Plan struct {
	Feeds     []Feed
	Launches  []Launch
	Outputs   []Operand // float32, in the order given to Compile
	Variables []*ir.Variable
	ArenaSize int   // in words
	FLOPs     int64 // of one run
	SentBytes int64 // to other ranks, in one run
	// FLOPsByOwner splits FLOPs by scope, which a fused launch may span.
	FLOPsByOwner map[string]int64
}

// A Feed is a tensor that the host writes before each run.
type Feed struct {
	Op ir.Op // ir.Input or ir.Scheduled
	To Operand
}

// A Launch is one op and its operands. Out has the result, then any side results.
type Launch struct {
	Op      ir.Op
	In, Out []Operand
	Owner   string // the scope that the work is done for
	FLOPs   int64
}

// An Operand is a tensor in storage.
type Operand struct {
	Shape ir.Shape
	*Storage
}

// Words returns how many 32-bit words the tensor takes.
func (o Operand) Words() int { return o.words }

// Storage is a variable, or else a span of the arena.
type Storage struct {
	Variable *ir.Variable
	Offset   int // in the arena, in words
	DType    ir.DType

	size     int // in elements
	words    int
	born     moment // of the write
	lastRead moment // never before born
}

// A moment orders reads and writes: by launch, then by step within a Fused op.
type moment struct{ launch, step int }

func (m moment) after(o moment) bool {
	return m.launch > o.launch || m.launch == o.launch && m.step > o.step
}

// Compile plans the work that gives outputs and applies the graph's updates.
// Launches follow the order in which their nodes were made.
func Compile(g *ir.Graph, outputs []*ir.Node) *Plan { return compile(g, outputs, passes) }

func compile(g *ir.Graph, outputs []*ir.Node, passes []pass) *Plan {
	roots := append([]*ir.Node(nil), outputs...)
	for _, u := range g.Updates {
		roots = append(roots, u.Variable, u.Value)
	}
	for _, n := range g.Nodes {
		if obligatory(n) {
			roots = append(roots, n)
		}
	}
	optimized := newGraph(g.Nodes, roots)
	for _, pass := range passes {
		optimized = pass(optimized)
	}
	s := newScheduler(optimized)
	s.schedule()
	for _, n := range outputs {
		s.plan.Outputs = append(s.plan.Outputs, s.pin(n))
	}
	s.storeUpdates(g.Updates)
	s.plan.allocate()
	return s.plan
}
