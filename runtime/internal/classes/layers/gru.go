package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// GRU is the gated recurrent unit of Cho et al. (2014), in PyTorch's form: the
// reset gate multiplies the recurrent product, and not the state.
type GRU struct {
	layer.Base `doc:"A gated recurrent unit, with PyTorch's formula. On a TextStream its state is carried from batch to batch."`
	Units      int          `param:"units,required" min:"1" max:"16777216" doc:"Width of the state and of the output."`
	QDomain    quant.Domain `param:"qdomain,inherit" doc:"Quantizes the weights, both parts of the gates before their activations, and the state. None means as the task."`
}

func init() { registry.Register(GRU{}) }

// Forward implements layer.Layer.
func (g *GRU) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	continues, batch := sequence(s, x).Continues, x.Dim(0)
	if continues == nil {
		y, _ := g.run(s, x, x.Zeros(batch, g.Units))
		return y
	}
	h := s.Carried("h", batch, g.Units)
	y, last := g.run(s, x, graph.Where(continues.Reshape(batch, 1), h, s.Const(0)))
	s.Update(h, last)
	return y
}

// run returns the state at each time, and the last. To quantize what lies within,
// or to give the weights new noise at each time, it spells the cell out.
func (g *GRU) run(s *graph.Scope, x, h graph.Tensor) (y, last graph.Tensor) {
	type weights struct{ wx, b, wh, bh graph.Tensor }
	width := 3 * g.Units
	w := weights{
		quant.Weight(s, g.QDomain, s.Weight("wx", x.Dim(2), width)), s.Bias("b", width),
		quant.Weight(s, g.QDomain, s.Weight("wh", g.Units, width)), s.Bias("bh", width),
	}
	if !quant.Active(g.QDomain) && !s.NoisePerUse() {
		return x.MatMul(w.wx).Add(w.b).GRU(w.wh, w.bh, h)
	}
	quantizer := func(name string) quant.Quantizer { return quant.Activation(s, g.QDomain, name) }
	quantizeInput, quantizeRecurrent, quantizeH := quantizer("gates"), quantizer("recurrent"), quantizer("h")
	masks := s.Sequence(x).Mask(x).Reshape(x.Dim(0), x.Dim(1), 1)
	third := func(all graph.Tensor, i int) graph.Tensor { return all.Slice(1, i*g.Units, (i+1)*g.Units) }
	return graph.Scan(s, x.Dim(1), h, func(_ *graph.Scope, t graph.Time, old graph.Tensor) (graph.Tensor, graph.Tensor) {
		if s.NoisePerUse() {
			w = weights{quant.Weight(s, g.QDomain, s.Variable("wx")), s.Variable("b"), quant.Weight(s, g.QDomain, s.Variable("wh")), s.Variable("bh")}
		}
		mask := t.Of(masks)
		ofX, ofH := quantizeInput(t.Of(x).MatMul(w.wx).Add(w.b), mask), quantizeRecurrent(old.MatMul(w.wh).Add(w.bh), mask)
		reset, update := third(ofX, 0).Add(third(ofH, 0)).Sigmoid(), third(ofX, 1).Add(third(ofH, 1)).Sigmoid()
		candidate := third(ofX, 2).Add(reset.Mul(third(ofH, 2))).Tanh()
		h := quantizeH(candidate.Add(update.Mul(old.Sub(candidate))), mask)
		return h, h
	})
}
