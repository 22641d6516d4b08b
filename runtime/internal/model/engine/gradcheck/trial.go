package gradcheck

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// What a trial is fed, besides the batch.
const (
	feedInput     = "gradcheck:input"
	feedDirection = "gradcheck:direction"
	feedCotangent = "gradcheck:cotangent"
	feedStep      = "gradcheck:step"
)

// The outputs of a trial of y = f(x), in the direction v and with the cotangent u.
const (
	outValue     = iota // y
	outForward          // J·v
	outReverse          // (Jᵀ·u)∘v
	outAbove            // f(x + step·v), with what takes no gradient held as it is at x
	outBelow            // f(x - step·v), likewise
	outFreeAbove        // the same two with nothing held
	outFreeBelow
)

// A trial is a copy of one layer's part of a graph, with its derivatives.
type trial struct {
	graph   *ir.Graph
	outputs []*ir.Node
}

func newTrial(c ir.Call, primal *ir.Node, onNoise bool) (*trial, error) {
	t := &trial{graph: &ir.Graph{}}
	return t, ir.Catch(func() {
		copies := t.extract(c, onNoise)
		x, y := copies[primal], copies[c.Out]
		if x == nil { // The layer ignores its input.
			x = t.feed(feedInput, primal.Shape)
		}
		// The direction has the size of x, so that a step is a share of it.
		size := ir.Sqrt.Of(ir.Div.Of(ir.Apply(ir.SumSquares{}, x), t.graph.Const(float64(x.Shape.Size()))))
		v := ir.Mul.Of(t.feed(feedDirection, x.Shape), ir.Where.Of(size, size, t.graph.Const(1)))
		xs, ys := []*ir.Node{x}, []*ir.Node{y}
		forward := ir.OrZeros(ir.Tangents(ys, xs, []*ir.Node{v}), ys)[0]
		weighted := ir.Mul.Of(y, t.feed(feedCotangent, y.Shape)).Reshape(ir.Shape{y.Shape.Size()})
		reverse := ir.OrZeros(ir.Gradients(weighted.ReduceTo(ir.Add, ir.Shape{1}), xs), xs)[0]
		t.outputs = []*ir.Node{y, forward, ir.Mul.Of(reverse, v)}

		step := ir.Mul.Of(v, t.feed(feedStep, ir.Shape{}))
		above, below := ir.Add.Of(x, step), ir.Sub.Of(x, step)
		t.outputs = append(t.outputs, replay(y, x, above, true), replay(y, x, below, true))
		if slices.ContainsFunc(ancestors(y, x), takesNoGradient) {
			t.outputs = append(t.outputs, replay(y, x, above, false), replay(y, x, below, false))
		}
	})
}

func (t *trial) feed(name string, shape ir.Shape) *ir.Node {
	return t.graph.Add(ir.Input{Feature: name, Shape: shape})
}

// extract copies what c's output needs, and returns the copies by their originals.
func (t *trial) extract(c ir.Call, onNoise bool) map[*ir.Node]*ir.Node {
	var cut *ir.Node
	if onNoise {
		cut = c.In
	}
	copies := map[*ir.Node]*ir.Node{}
	for _, n := range ancestors(c.Out, cut) {
		switch v, isVariable := n.Op.(*ir.Variable); {
		case n == cut:
			copies[n] = t.feed(feedInput, n.Shape)
		case isVariable && v.Trainable:
			copies[n] = t.graph.Add(jittered(*v))
		default:
			copies[n] = t.graph.Add(n.Op, substitute(n.Inputs, copies)...)
		}
	}
	return copies
}

// jittered moves a variable that starts as a constant off it, since zeros and ones hide mistakes.
func jittered(v ir.Variable) *ir.Variable {
	const spread = 0.2
	initial := v.Init
	v.Init = func(values []float32) {
		if initial != nil {
			initial(values)
		}
		if slices.Min(values) == slices.Max(values) {
			random := rand.New(rand.NewPCG(uint64(len(values)), uint64(len(v.Path))))
			for i := range values {
				values[i] += float32(spread * random.NormFloat64())
			}
		}
	}
	return &v
}

// feeds returns the batch, and random values for the trial's own inputs.
func (t *trial) feeds(batch map[string][]float32, random *rand.Rand) map[string][]float32 {
	feeds := maps.Clone(batch)
	for _, n := range t.graph.Nodes {
		in, ok := n.Op.(ir.Input)
		if !ok || feeds[in.Feature] != nil {
			continue
		}
		values := make([]float32, in.Shape.Size())
		for i := range values {
			value := random.NormFloat64()
			if in.Feature == feedCotangent {
				value = math.Copysign(1, value)
			}
			values[i] = float32(value)
		}
		feeds[in.Feature] = values
	}
	return feeds
}

// replay computes y again with moved in the place of x. With hold, what takes no
// gradient keeps its first value, which is the function that both modes differentiate.
func replay(y, x, moved *ir.Node, hold bool) *ir.Node {
	again := map[*ir.Node]*ir.Node{x: moved}
	for _, n := range ancestors(y, x) {
		if inputs := substitute(n.Inputs, again); !slices.Equal(inputs, n.Inputs) && (!hold || !takesNoGradient(n)) {
			again[n] = ir.Apply(n.Op, inputs...)
		}
	}
	return substitute([]*ir.Node{y}, again)[0]
}

func takesNoGradient(n *ir.Node) bool {
	switch op := n.Op.(type) {
	case ir.StopGradient, ir.ArgMax:
		return true
	case ir.Func:
		return op == ir.Sign || op == ir.Floor || op == ir.Greater || op == ir.Equal
	}
	return false
}

// ancestors returns, in order, y and all that it is computed from, going no further back than cut.
func ancestors(y, cut *ir.Node) (nodes []*ir.Node) {
	needed := map[*ir.Node]bool{y: true}
	for _, n := range slices.Backward(y.Graph().Nodes[:y.ID+1]) {
		if !needed[n] {
			continue
		}
		if nodes = append(nodes, n); n != cut {
			for _, in := range n.Inputs {
				needed[in] = true
			}
		}
	}
	slices.Reverse(nodes)
	return nodes
}

func substitute(nodes []*ir.Node, with map[*ir.Node]*ir.Node) []*ir.Node {
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		if other, ok := with[n]; ok {
			nodes[i] = other
		}
	}
	return nodes
}
