package chunk_test

import (
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/chunk"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

const batch, time, dim, classes = 5, 13, 3, 37

var small = chunk.Limits{Classes: classes, Elements: 1, Rows: 1, Chunks: 4}

// A head is the end of a model.
type head struct {
	*graphtest.Graph
	x, w, bias, labels, mask *ir.Node
}

func newHead() head {
	g := &graphtest.Graph{}
	labels, mask := make([]float32, batch*time), make([]float32, batch*time)
	for i := range labels {
		labels[i], mask[i] = float32(i*i%classes), float32(min(i%4, 1))
	}
	return head{g, g.Random(batch, time, dim), g.Random(dim, classes), g.Random(classes), g.Given(labels, batch, time), g.Given(mask, batch, time)}
}

func sum(x *ir.Node) *ir.Node {
	return x.ReduceTo(ir.Add, slices.Repeat(ir.Shape{1}, len(x.Shape))).Reshape(nil)
}

func (h head) logits() *ir.Node { return ir.Add.Of(ir.AB.Of(ir.Tanh.Of(h.x), h.w), h.bias) }

func (h head) losses(logits *ir.Node) *ir.Node {
	return ir.Where.Of(h.mask, ir.Apply(ir.CrossEntropy{}, logits, h.labels), h.Const(0))
}

func (h head) mean(logits *ir.Node) *ir.Node { return ir.Div.Of(sum(h.losses(logits)), sum(h.mask)) }

func logSoftmax(x *ir.Node) *ir.Node {
	column := ir.Shape{batch, time, 1}
	x = ir.Sub.Of(x, ir.Apply(ir.StopGradient{}, x.ReduceTo(ir.Max, column)))
	return ir.Sub.Of(x, ir.Log.Of(ir.Exp.Of(x).ReduceTo(ir.Add, column)))
}

func (h head) trained(loss *ir.Node, more ...*ir.Node) []*ir.Node {
	wrt := []*ir.Node{h.x, h.w, h.bias}
	return slices.Concat([]*ir.Node{loss}, more, ir.OrZeros(ir.Gradients(loss, wrt), wrt))
}

func matmulFLOPs(p *plan.Plan) (flops int64) {
	for _, l := range p.Launches {
		if op, ok := l.Op.(ir.MatMul); ok {
			flops += op.FLOPs([]ir.Shape{l.In[0].Shape}, l.Out[0].Shape)
		}
	}
	return flops
}

func TestChunksGiveWhatWholeLogitsDo(t *testing.T) {
	for name, c := range map[string]struct {
		build       func(h head) []*ir.Node
		projections int64 // beyond those of the whole logits
	}{
		"evaluation with accuracy": {build: func(h head) []*ir.Node {
			logits := h.logits()
			return []*ir.Node{h.mean(logits), ir.Equal.Of(ir.Apply(ir.ArgMax{}, logits), h.labels)}
		}},
		"a mean over tokens": {build: func(h head) []*ir.Node { return h.trained(h.mean(h.logits())) }},
		"a tied table": {build: func(h head) []*ir.Node {
			h.w = h.Random(classes, dim)
			return h.trained(h.mean(ir.ABt.Of(ir.Add.Of(h.x, ir.Apply(ir.Gather{}, h.w, h.labels)), h.w)))
		}},
		"a smoothed loss beside a plain one": {build: func(h head) []*ir.Node {
			logits := h.logits()
			return h.trained(sum(ir.Apply(ir.CrossEntropy{Smoothing: 0.1}, logits, h.labels)), h.mean(logits))
		}},
		"an adapter, a cap and a temperature for each sequence": {build: func(h head) []*ir.Node {
			adapted := ir.Add.Of(h.logits(), ir.AB.Of(ir.AB.Of(h.x, h.Random(dim, 2)), h.Random(2, classes)))
			return h.trained(h.mean(ir.Mul.Of(ir.Tanh.Of(adapted), h.Random(batch, 1, 1))))
		}},
		"flattened rows": {build: func(h head) []*ir.Node {
			logits := h.logits().Reshape(ir.Shape{batch * time, classes})
			return h.trained(sum(ir.Apply(ir.CrossEntropy{}, logits, h.labels.Reshape(ir.Shape{batch * time}))))
		}},
		"log-probabilities": {build: func(h head) []*ir.Node {
			return h.trained(sum(ir.Apply(ir.Take{}, logSoftmax(h.logits()), h.labels.Reshape(ir.Shape{batch, time, 1}))))
		}},
		"a teacher": {build: func(h head) []*ir.Node {
			teacher := ir.Exp.Of(logSoftmax(ir.AB.Of(h.Random(batch, time, 4), h.Random(4, classes))))
			return h.trained(sum(ir.Mul.Of(teacher, logSoftmax(h.logits()))))
		}},
		"a function of the total": {build: func(h head) []*ir.Node { return h.trained(ir.Sqrt.Of(h.mean(h.logits()))) }},
		"a function of each sequence's loss": {projections: 1, build: func(h head) []*ir.Node {
			return h.trained(sum(ir.Log.Of(h.losses(h.logits()).ReduceTo(ir.Add, ir.Shape{batch, 1}))))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHead()
			outputs := c.build(h)
			g, copies, cut := chunk.Logits(&h.Graph.Graph, outputs, small)
			whole, chunked := plan.Compile(&h.Graph.Graph, outputs), plan.Compile(g, copies)
			graphtest.Expect(t, h.Run(t, chunked), h.Run(t, whole), 1e-4)
			if cut.Chunks != small.Chunks || slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool { return n.Shape.Size() >= batch*time*classes }) {
				t.Errorf("got %d chunks, want %d and no tensor as large as the logits", cut.Chunks, small.Chunks)
			}
			if got := (matmulFLOPs(chunked) - matmulFLOPs(whole)) / (2 * batch * time * dim * classes); got != c.projections {
				t.Errorf("got %d more projections, want %d", got, c.projections)
			}
		})
	}
}

func TestSomeLogitsStayWhole(t *testing.T) {
	for name, c := range map[string]struct {
		limits chunk.Limits
		more   func(logits *ir.Node) *ir.Node
	}{
		"small ones":       {chunk.Default, sum},
		"an output":        {small, func(logits *ir.Node) *ir.Node { return logits }},
		"a sum along time": {small, func(logits *ir.Node) *ir.Node { return ir.Apply(ir.CumSum{Axis: 1}, logits) }},
	} {
		h := newHead()
		logits := h.logits()
		if g, _, cut := chunk.Logits(&h.Graph.Graph, h.trained(h.mean(logits), c.more(logits)), c.limits); g != &h.Graph.Graph || cut.Chunks != 1 {
			t.Errorf("%s: got %d chunks, want the graph as it was", name, cut.Chunks)
		}
	}
}
