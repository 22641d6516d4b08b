package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// LSTM is the long short-term memory of Hochreiter and Schmidhuber (1997).
type LSTM struct {
	layer.Base `doc:"A long short-term memory, with one bias for each gate. On a TextStream its state is carried from batch to batch."`
	Units      int `param:"units,required" min:"1" max:"16777216" doc:"Width of the state and of the output."`
}

func init() { registry.Register(LSTM{}) }

// Forward implements layer.Layer.
func (l *LSTM) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	continues, batch := sequence(s, x).Continues, x.Dim(0)
	gates := x.MatMul(s.Weight("wx", x.Dim(2), 4*l.Units)).Add(s.Bias("b", 4*l.Units))
	recurrent := s.Weight("wh", l.Units, 4*l.Units)
	if continues == nil {
		zero := x.Zeros(batch, l.Units)
		y, _, _ := gates.LSTM(recurrent, zero, zero)
		return y
	}
	h, c := s.Carried("h", batch, l.Units), s.Carried("c", batch, l.Units)
	keep, zero := continues.Reshape(batch, 1), s.Const(0)
	y, lastH, lastC := gates.LSTM(recurrent, graph.Where(keep, h, zero), graph.Where(keep, c, zero))
	s.Update(h, lastH)
	s.Update(c, lastC)
	return y
}
