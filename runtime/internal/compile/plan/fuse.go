package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// fuse turns elementwise ops and reductions into Fused and MultiTensor ops. It changes no
// bit of an elementwise op, and orders a fold by its shape alone.
func fuse(g graph) graph {
	f := &fuser{grouper: groupNodes(g), stored: make([]bool, len(g.nodes)), marks: make([]mark, len(g.nodes)), latest: map[[2]int]*Fused{}}
	for _, n := range g.roots {
		f.store(n)
	}
	for _, group := range f.done {
		if group.alone {
			for _, in := range group.nodes[0].Inputs {
				f.store(in)
			}
		}
	}
	f.pinned = slices.Clone(f.stored)
	// What a group stores depends on what later ones load.
	kernels := make([]kernel, len(f.done))
	for i, group := range slices.Backward(f.done) {
		kernels[i] = f.kernelOf(group)
		for _, in := range kernels[i].inputs {
			f.store(in)
		}
	}
	kernels = slices.DeleteFunc(kernels, func(k kernel) bool { return len(k.results) == 0 })

	r := newRewriter(g)
	r.keepLeaves()
	for len(kernels) > 0 {
		n := 1
		for n < len(kernels) && kernels[0].group.sharesLaunchWith(kernels[n].group) {
			n++
		}
		r.addKernels(kernels[:n])
		kernels = kernels[n:]
	}
	return r.graph()
}

func (g *group) sharesLaunchWith(h *group) bool {
	rank := g.rank()
	return (rank == rankUpdates || rank == rankSquares) && h.rank() == rank && g.segment == h.segment && g.level == h.level
}

// A kernel is what a group becomes. Its nodes are those of the old graph.
type kernel struct {
	group           *group
	op              ir.Op
	inputs, results []*ir.Node
	owner           string
}

type fuser struct {
	*grouper
	stored []bool // by ID: whether a later launch, or the host, reads the value
	pinned []bool // by ID: whether it is stored however the rest is fused
	marks  []mark // by ID

	latest map[[2]int]*Fused // by the number of its steps and of its elements

	// Room that each group uses in turn.
	steps            []Step
	args             []int
	computed, loaded []*ir.Node
}

// A mark is what a node is to one group.
type mark struct {
	group            *group
	computed, loaded bool
	step             int // plus one
}

func (f *fuser) mark(g *group, n *ir.Node) *mark {
	m := &f.marks[n.ID]
	if m.group != g {
		*m = mark{group: g}
	}
	return m
}

func (f *fuser) store(n *ir.Node) { f.stored[f.source(n).ID] = true }

func byID(a, b *ir.Node) int { return cmp.Compare(a.ID, b.ID) }

func (f *fuser) kernelOf(g *group) kernel {
	if n := g.nodes[0]; g.alone {
		return kernel{g, n.Op, n.Inputs, g.nodes, n.Owner}
	}
	k := kernel{group: g}
	slices.SortFunc(g.nodes, byID)
	computed, loaded := f.computed[:0], f.loaded[:0] // the latter with a value for each element
	for _, n := range slices.Backward(g.nodes) {
		if f.stored[n.ID] {
			k.results = append(k.results, n)
		} else if !f.mark(g, n).computed {
			continue
		}
		computed, f.mark(g, n).computed = append(computed, n), true
		for _, in := range n.Inputs {
			in = f.source(in)
			if m := f.mark(g, in); f.groupOf[in.ID].root() == g {
				m.computed = true
			} else if !m.loaded && in.Shape.Size() == g.size {
				loaded, m.loaded = append(loaded, in), true
			}
		}
	}
	if len(computed) == 0 {
		return k
	}
	slices.Reverse(k.results)
	k.owner = ownerOf(computed)
	computed = append(computed, f.rematerialize(g, loaded)...)
	slices.SortFunc(computed, byID)
	f.writeSteps(&k, computed)
	f.computed, f.loaded = computed, loaded
	return k
}

// ownerOf returns the scope that most of the nodes work for, if there is one, by Boyer and Moore's vote.
func ownerOf(nodes []*ir.Node) (owner string) {
	lead := 0
	for _, n := range slices.Backward(nodes) {
		switch {
		case n.Owner == owner:
			lead++
		case lead == 0:
			owner, lead = n.Owner, 1
		default:
			lead--
		}
	}
	return owner
}

// writeSteps gives k the Fused op that computes nodes, and its inputs.
func (f *fuser) writeSteps(k *kernel, nodes []*ir.Node) {
	g := k.group
	op := &Fused{Shape: ir.Shape{g.size}, Steps: f.steps[:0]}
	args := f.args[:0] // of all the steps
	for _, n := range slices.Backward(nodes) {
		if n.Shape.Size() == g.size {
			op.Shape = n.Shape
		} else if !isElementwise(n) {
			op.Shape = n.Inputs[0].Shape
		}
	}
	for _, n := range nodes {
		step := Step{Kind: Compute, Func: ir.Copy, DType: n.DType, Shape: n.Shape}
		step.PerRow = f.groupOf[n.ID].root() == g && f.extents[n.ID] == perRow
		reader := step
		switch nodeOp := n.Op.(type) {
		case ir.Func:
			step.Func = nodeOp
		case ir.Reduce:
			step.Func, reader = nodeOp.With, Step{Shape: n.Inputs[0].Shape}
			step.Kind, op.Cols = foldOf(n)
		}
		for _, in := range n.Inputs {
			args = append(args, f.argument(k, op, in, reader))
		}
		step.Args = slices.Clip(args[len(args)-len(n.Inputs):])
		op.Steps = append(op.Steps, step)
		f.mark(g, n).step = len(op.Steps)
	}
	for _, n := range k.results {
		op.Results = append(op.Results, f.mark(g, n).step-1)
	}
	f.steps, f.args, k.op = op.Steps, args, f.intern(op)
}

// intern returns an op that equals op, and shares none of its steps. A deep model repeats a few ops many times.
func (f *fuser) intern(op *Fused) *Fused {
	key := [2]int{len(op.Steps), op.Shape.Size()}
	if last := f.latest[key]; last != nil && last.equal(op) {
		return last
	}
	kept := *op
	kept.Steps = slices.Clone(op.Steps)
	for i := range kept.Steps {
		kept.Steps[i].Args = slices.Clone(kept.Steps[i].Args)
	}
	f.latest[key] = &kept
	return &kept
}

// argument returns the step that gives reader one of its inputs, and adds it if it is new.
func (f *fuser) argument(k *kernel, op *Fused, in *ir.Node, reader Step) int {
	source := f.source(in)
	m, size := f.mark(k.group, source), in.Shape.Size()
	step := Step{Kind: Load, Input: len(k.inputs), Shape: reader.Shape, PerRow: reader.PerRow && size > 1}
	if m.step > 0 {
		// The same tensor may be broadcast in two ways.
		known := op.Steps[m.step-1]
		if known.Kind != Load || size == 1 || size == k.group.size ||
			known.PerRow == step.PerRow && known.Shape.Equal(step.Shape) && k.inputs[known.Input].Shape.Equal(in.Shape) {
			return m.step - 1
		}
	}
	if c, ok := source.Op.(ir.Constant); ok {
		step = Step{Kind: Literal, Value: c.Value}
	} else {
		k.inputs = append(k.inputs, in)
	}
	op.Steps = append(op.Steps, step)
	m.step = len(op.Steps)
	return m.step - 1
}

// addKernels appends the node of one launch.
func (r *rewriter) addKernels(kernels []kernel) {
	k := kernels[0]
	if len(kernels) == 1 && k.group.alone {
		r.keep(k.results[0])
		return
	}
	if len(kernels) > 1 {
		multi := &MultiTensor{Parts: make([]Part, 0, len(kernels))}
		for _, part := range kernels {
			multi.Add(part.op, len(part.inputs), len(part.results))
		}
		last := multi.Parts[len(kernels)-1]
		k.op, k.inputs, k.results = multi, make([]*ir.Node, 0, last.In.To), make([]*ir.Node, 0, last.Out.To)
		for _, part := range kernels {
			k.inputs, k.results, k.owner = append(k.inputs, part.inputs...), append(k.results, part.results...), commonScope(k.owner, part.owner)
		}
	}
	first, sides := k.results[0], k.results[1:]
	launch := r.add(ir.Node{Op: k.op, Inputs: r.values(k.inputs), Shape: first.Shape, DType: first.DType, Owner: k.owner})
	r.image[first.ID] = launch
	launch.Sides, launch.SideTypes = ir.Shapes(sides), make([]ir.DType, len(sides))
	for i, n := range sides {
		launch.SideTypes[i] = n.DType
		r.image[n.ID] = r.side(launch, i)
	}
}

// commonScope returns the innermost scope that is or encloses both.
func commonScope(a, b string) string {
	for a != "" && a != b && (!strings.HasPrefix(b, a) || b[len(a)] != '/') {
		a = a[:max(strings.LastIndexByte(a, '/'), 0)]
	}
	return a
}
