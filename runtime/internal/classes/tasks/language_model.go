package tasks

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// LanguageModel predicts each next token.
type LanguageModel struct {
	task.Base    `doc:"Predicts each token from those before it. It adds a layer named output, and minimises the loss."`
	Embedding    layers.Embedding `param:"embedding,required" doc:"Turns tokens into vectors."`
	TieEmbedding bool             `param:"tie_embedding" doc:"Uses the embedding's vectors as the output layer's weights too."`
	OutputBias   bool             `param:"output_bias" doc:"Whether the output layer adds a bias to the logits."`
	Layers       []layer.Layer    `param:"layers" doc:"Work on the sequence of vectors. All must be causal."`
	Loss         task.Loss        `param:"loss" doc:"Scores each position's logits against the next token. The perplexity is always that of the cross-entropy."`
	LossPer      string           `param:"loss_per" choices:"token,sequence" doc:"Whether training minimises the mean loss of a token, or of a sequence, which sums its tokens. The logged loss is always per token."`
	QDomain      quant.Domain     `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() {
	registry.Register(LanguageModel{OutputBias: true, Loss: &CrossEntropy{}, LossPer: "token"})
}

// InputLimits implements task.Task.
func (*LanguageModel) InputLimits() input.Limits { return input.Limits{} }

// Generates implements task.Generator.
func (*LanguageModel) Generates() bool { return true }

// Forward implements task.Task.
func (m *LanguageModel) Forward(s *graph.Scope, batch task.Batch) task.Result {
	settings := s.Settings()
	q := settings.Sequence
	if q == nil {
		s.Fail(m.Errorf("input", "a LanguageModel needs text: a TextStream or TextLines"))
	}
	var logits graph.Tensor
	settings.Causal = true
	s.Within("", settings, func(s *graph.Scope) {
		x := layer.Chain(s, m.Layers, layer.Call(s, &m.Embedding, q.Tokens))
		logits = layer.Call(s, m.output(s, x, q.Vocabulary), x)
	})

	total := func(s *graph.Scope, l task.Loss) graph.Tensor {
		return graph.Where(q.Mask(logits), losses(s, l, logits, batch(input.Labels)), s.Const(0)).Sum()
	}
	entropy, tokens := total(s, &CrossEntropy{}), q.Lengths.Sum()
	sum := entropy
	if !isCrossEntropy(m.Loss) && q.Decoding == nil {
		s.Within("", settings, func(s *graph.Scope) { sum = total(s, m.Loss) })
	}
	count := tokens
	if m.LossPer == "sequence" {
		count = q.Lengths.Sign().Sum()
	}
	return task.Result{
		Objective:       sum.Div(count),
		ObjectiveWeight: count,
		Prediction:      logits,
		Loss:            task.Metric{Name: "loss", Sum: sum, Weight: tokens},
		Metrics: []task.Metric{
			{Name: "perplexity", Sum: entropy, Weight: tokens, Report: task.ReportExpMean},
			{Name: "num_predictions", Sum: tokens, Weight: tokens, Report: task.ReportSum},
		},
	}
}

func (m *LanguageModel) output(s *graph.Scope, x graph.Tensor, vocabulary int) layer.Layer {
	if !m.TieEmbedding {
		return outputLayer(vocabulary, m.OutputBias, m.QDomain)
	}
	if x.Dim(-1) != m.Embedding.Dim {
		s.Fail(m.Errorf("tie_embedding", "needs the last layer's width (%d) to be the embedding's dim (%d)", x.Dim(-1), m.Embedding.Dim))
	}
	return &TiedOutput{layer.Base{Name: "output"}, s.Variable(m.Embedding.DefaultedName() + "/w"), m.OutputBias, m.QDomain}
}

// TiedOutput scores each token against its own embedding, as in Press and Wolf (2017).
type TiedOutput struct {
	layer.Base
	table   graph.Tensor
	bias    bool
	qdomain quant.Domain
}

// Forward implements layer.Layer.
func (t *TiedOutput) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	y := x.MatMulT(quant.Weight(s, t.qdomain, t.table))
	if t.bias {
		y = y.Add(s.Bias("b", t.table.Dim(0)))
	}
	return quant.Output(s, t.qdomain, y)
}
