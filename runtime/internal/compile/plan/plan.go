// Package plan compiles a graph into a flat list of kernel launches over one
// arena, whose space is reused as values die. It allocates no tensors.
package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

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
	// Epilogue marks a Fused op that reads the result of the matmul or convolution just before
	// it, and writes over none of that one's inputs. A device may do it block by block, as they are finished.
	Epilogue bool
}

// Updates reports whether l writes to a variable.
func (l *Launch) Updates() bool {
	return slices.ContainsFunc(l.Out, func(o Operand) bool { return o.Variable != nil })
}

// An Operand is a tensor at the start of its storage.
type Operand struct {
	Shape ir.Shape
	*Storage
}

// Words returns how many 32-bit words the tensor takes.
func (o Operand) Words() int { return o.DType.Words(o.Shape) }

// Storage is a variable, or else a span of the arena.
type Storage struct {
	Variable *ir.Variable
	Offset   int // in the arena, in words
	DType    ir.DType

	size     int // in elements
	words    int
	born     int  // the launch that writes it
	result   int  // its place among that launch's outputs
	lastRead int  // a launch, never before born
	reread   bool // that launch may read it at any time, so it must not write there
	replaced bool // a result of that launch takes over its space
}

// Compile plans the work that gives outputs and applies the graph's updates. Launches
// follow the order in which their nodes were made, but for what fusion moves.
func Compile(g *ir.Graph, outputs []*ir.Node) *Plan {
	return compile(g, outputs, simplifications, fusions)
}

func compile(g *ir.Graph, outputs []*ir.Node, simplifications, fusions []pass) *Plan {
	roots := append([]*ir.Node(nil), outputs...)
	for _, u := range g.Updates {
		roots = append(roots, u.Variable, u.Value)
	}
	for _, n := range g.Nodes {
		if obligatory(n) {
			roots = append(roots, n)
		}
	}
	simplified := newGraph(g.Nodes, roots).after(simplifications)
	s := newScheduler(simplified.after(fusions))
	s.plan.countFLOPs(simplified)
	s.schedule()
	for _, n := range s.roots[:len(outputs)] {
		s.plan.Outputs = append(s.plan.Outputs, s.pin(n))
	}
	updates := make([]ir.Update, len(g.Updates))
	for i := range updates {
		pair := s.roots[len(outputs)+2*i:]
		updates[i] = ir.Update{Variable: pair[0], Value: pair[1]}
	}
	s.storeUpdates(updates)
	s.plan.allocate()
	return s.plan
}

// countFLOPs counts the model's arithmetic, which does not depend on how it is fused.
func (p *Plan) countFLOPs(g graph) {
	p.FLOPsByOwner = map[string]int64{}
	for nodes := g.nodes; len(nodes) > 0; { // a run of one owner's at a time
		owner, flops := nodes[0].Owner, int64(0)
		for ; len(nodes) > 0 && nodes[0].Owner == owner; nodes = nodes[1:] {
			if g.reads[nodes[0].ID] > 0 {
				flops += flopsOf(nodes[0])
			}
		}
		if flops > 0 {
			p.FLOPs += flops
			p.FLOPsByOwner[owner] += flops
		}
	}
}

func flopsOf(n *ir.Node) int64 {
	switch op := n.Op.(type) {
	case ir.Func:
		return int64(n.Shape.Size())
	case ir.Costly:
		return op.FLOPs(ir.Shapes(n.Inputs), n.Shape)
	}
	return 0
}
