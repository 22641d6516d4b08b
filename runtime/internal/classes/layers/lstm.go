package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// LSTM is the long short-term memory of Hochreiter and Schmidhuber (1997).
type LSTM struct {
	layer.Base `doc:"A long short-term memory, with one bias for each gate. On a TextStream its state is carried from batch to batch."`
	Units      int          `param:"units,required" min:"1" max:"16777216" doc:"Width of the state and of the output."`
	QDomain    quant.Domain `param:"qdomain,inherit" doc:"Quantizes the weights, the gates before their activations, and both states. None means as the task."`
}

func init() { registry.Register(LSTM{}) }

// Forward implements layer.Layer.
func (l *LSTM) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	continues, batch := sequence(s, x).Continues, x.Dim(0)
	gates := x.MatMul(quant.Weight(s, l.QDomain, s.Weight("wx", x.Dim(2), 4*l.Units))).Add(s.Bias("b", 4*l.Units))
	recurrent := quant.Weight(s, l.QDomain, s.Weight("wh", l.Units, 4*l.Units))
	if continues == nil {
		zero := x.Zeros(batch, l.Units)
		y, _, _ := l.run(s, x, gates, recurrent, zero, zero)
		return y
	}
	h, c := s.Carried("h", batch, l.Units), s.Carried("c", batch, l.Units)
	keep, zero := continues.Reshape(batch, 1), s.Const(0)
	y, lastH, lastC := l.run(s, x, gates, recurrent, graph.Where(keep, h, zero), graph.Where(keep, c, zero))
	s.Update(h, lastH)
	s.Update(c, lastC)
	return y
}

// run is gates.LSTM. To quantize what lies within, or to give the weights new noise
// at each time, it spells the cell out.
func (l *LSTM) run(s *graph.Scope, x, gates, w, h, c graph.Tensor) (y, lastH, lastC graph.Tensor) {
	if !quant.Active(l.QDomain) && !s.NoisePerUse() {
		return gates.LSTM(w, h, c)
	}
	project := func(t graph.Time, h graph.Tensor) graph.Tensor {
		if !s.NoisePerUse() {
			return t.Of(gates).Add(h.MatMul(w))
		}
		wx, wh := quant.Weight(s, l.QDomain, s.Variable("wx")), quant.Weight(s, l.QDomain, s.Variable("wh"))
		return t.Of(x).MatMul(wx).Add(s.Variable("b")).Add(h.MatMul(wh))
	}
	type state struct{ h, c graph.Tensor }
	quantizer := func(name string) quant.Quantizer { return quant.Activation(s, l.QDomain, name) }
	quantizeGates, quantizeC, quantizeH := quantizer("gates"), quantizer("c"), quantizer("h")
	masks := s.Sequence(gates).Mask(gates).Reshape(gates.Dim(0), gates.Dim(1), 1)
	y, last := graph.Scan(s, gates.Dim(1), state{h, c}, func(_ *graph.Scope, t graph.Time, old state) (graph.Tensor, state) {
		mask := t.Of(masks)
		all := quantizeGates(project(t, old.h), mask)
		gate := func(i int) graph.Tensor { return all.Slice(1, i*l.Units, (i+1)*l.Units) }
		input, forget, candidate, output := gate(0), gate(1), gate(2), gate(3)
		c := quantizeC(forget.Sigmoid().Mul(old.c).Add(input.Sigmoid().Mul(candidate.Tanh())), mask)
		h := quantizeH(output.Sigmoid().Mul(c.Tanh()), mask)
		return h, state{h, c}
	})
	return y, last.h, last.c
}
