package layer

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// LoRA is the low-rank adaptation of Hu et al. (2021), with the defaults of PEFT.
type LoRA struct {
	registry.Node `doc:"Freezes each matrix w of a layer, and trains two thin ones in its place: x·w becomes x·w + alpha/rank·(x·a)·b, where b starts at zero."`
	Rank          int     `param:"rank" min:"1" max:"65536" doc:"The width between a and b."`
	Alpha         float64 `param:"alpha" above:"0" doc:"Divided by the rank, multiplies what the adapter adds."`
	Dropout       float64 `param:"dropout" affects:"updates" min:"0" below:"1" doc:"The chance that training zeroes an element of the adapter's input."`
}

func init() { registry.Register(LoRA{Rank: 8, Alpha: 8}) }

// settings takes nil for no adaptation.
func (l *LoRA) settings() graph.LoRA {
	if l == nil {
		return graph.LoRA{}
	}
	return graph.LoRA{Rank: l.Rank, Alpha: l.Alpha, Dropout: l.Dropout}
}

// checkEffect refuses an l that has done nothing in the layer of s.
func (l *LoRA) checkEffect(s *graph.Scope) {
	switch matrices, multiplied := s.Adapted(); {
	case l == nil:
	case matrices == 0:
		s.Fail(l.Errorf("", "has no effect, since this layer has no matrix of its own; set it on the layers within, such as each of select(Projection)"))
	case l.Dropout > 0 && multiplied == 0:
		s.Fail(l.Errorf("dropout", "has no effect, since no matmul reads this layer's matrix as it is; leave it out"))
	}
}
