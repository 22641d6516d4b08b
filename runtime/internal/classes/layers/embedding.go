package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/layer"
)

// Embedding turns token ids into vectors.
type Embedding struct {
	layer.Base `doc:"Turns each token into a learned vector. The tokenizer decides how many there are."`
	Dim        int          `param:"dim,required" min:"1" doc:"Width of the vectors."`
	QDomain    quant.Domain `param:"qdomain,inherit" doc:"Quantizes the vectors. None means as the task."`
}

func init() { registry.Register(Embedding{}) }

// Forward implements layer.Layer.
func (e *Embedding) Forward(s *graph.Scope, ids graph.Tensor) graph.Tensor {
	vocabulary := s.Vocabulary(ids)
	if vocabulary == 0 {
		s.Fail(e.Errorf("", "takes tokens, so it must be the first layer after a text input"))
	}
	return quant.Weight(s, e.QDomain, s.NamedWeight("w", []string{cluster.Vocab, cluster.Out}, vocabulary, e.Dim)).Gather(ids)
}
