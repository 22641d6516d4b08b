package tasks

import (
	"cmp"
	"slices"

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
	task.Base    `doc:"Predicts each token from those before it. Its output layer makes the logits, and it minimises the loss."`
	Embedding    layers.Embedding `param:"embedding,required" doc:"Turns tokens into vectors."`
	TieEmbedding bool             `param:"tie_embedding" doc:"Uses the embedding's vectors as the output layer's weights too."`
	OutputBias   bool             `param:"output_bias" doc:"Whether the output layer adds a bias to the logits."`
	Layers       []layer.Layer    `param:"layers" doc:"Work on the sequence of vectors. All must be causal."`
	Output       *layer.Layer     `param:"output" doc:"Turns each vector into logits. With None, the layers must give the logits themselves."`
	Loss         task.Loss        `param:"loss" doc:"Scores each position's logits against the next token. The perplexity is always that of the cross-entropy."`
	LossPer      string           `param:"loss_per" choices:"token,sequence" doc:"Whether training minimises the mean loss of a token, or of a sequence, which sums its tokens. The logged loss is always per token."`
	QDomain      quant.Domain     `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() {
	registry.Register(LanguageModel{Output: defaultOutput(), OutputBias: true, Loss: &CrossEntropy{}, LossPer: "token"})
}

// Validate refuses settings of the output layer that nothing would read.
func (m *LanguageModel) Validate() error {
	return cmp.Or(m.logitLayer().check(), refuseClassWeights(m.Loss, "LanguageModel"), m.Base.Validate())
}

// InputLimits implements task.Task.
func (*LanguageModel) InputLimits() input.Limits { return input.Limits{NextTokens: true} }

// Generates implements task.Generator.
func (*LanguageModel) Generates() bool { return true }

// Forward implements task.Task.
func (m *LanguageModel) Forward(s *graph.Scope, batch task.Batch) task.Result {
	settings, ids := s.Settings(), batch(input.Inputs)
	if s.Vocabulary(ids) == 0 {
		s.Fail(m.Errorf("input", "a LanguageModel needs text: a TextStream, TextLines or Records"))
	}
	q := s.Sequence(ids)
	var logits graph.Tensor
	settings.Causal = true
	s.Within("", settings, func(s *graph.Scope) {
		x := layer.Chain(s, m.Layers, layer.Call(s, &m.Embedding, ids))
		logits = m.logitLayer().apply(s, x, s.Vocabulary(ids))
	})
	return tokenLoss{m.Loss, m.LossPer}.score(s, batch, q, logits)
}

func (m *LanguageModel) logitLayer() logitLayer {
	return logitLayer{&m.Base, m.Output, &m.Embedding, m.TieEmbedding, m.OutputBias}
}

// A tokenLoss is the params of a task's loss on next tokens.
type tokenLoss struct {
	Loss    task.Loss
	LossPer string
}

// score compares the logits at each real position of q with the labels.
func (m tokenLoss) score(s *graph.Scope, batch task.Batch, q *graph.Sequence, logits graph.Tensor) task.Result {
	settings := s.Settings()
	settings.Causal, settings.Sequence = true, q
	counted, tokens := q.Mask(logits), q.Lengths.Sum()
	var answers graph.Tensor
	if weights := input.WeightsOf(input.Inputs); q.Decoding == nil && slices.Contains(s.Batch().Features, weights) {
		answers = batch(weights)
		counted, tokens = answers, answers.Sum()
	}
	total := func(s *graph.Scope, l task.Loss) graph.Tensor {
		return graph.Where(counted, losses(s, l, logits, batch(input.Labels)), s.Const(0)).Sum()
	}
	entropy := total(s, &CrossEntropy{})
	sum := entropy
	if !isPlainCrossEntropy(m.Loss) && q.Decoding == nil {
		s.Within("", settings, func(s *graph.Scope) { sum = total(s, m.Loss) })
	}
	count := tokens
	if m.LossPer == "sequence" {
		count = q.Examples()
	}
	return task.Result{
		Objective:       task.Metric{Sum: sum, Weight: count}.Mean(),
		ObjectiveWeight: count,
		Prediction:      logits,
		Weights:         answers,
		Loss:            task.Metric{Name: "loss", Sum: sum, Weight: tokens},
		Metrics: []task.Metric{
			{Name: "perplexity", Sum: entropy, Weight: tokens, Report: task.ReportExpMean},
			{Name: "num_predictions", Sum: tokens, Weight: tokens, Report: task.ReportSum},
		},
	}
}
