package tasks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Seq2Seq is the encoder-decoder of Sutskever et al. (2014) and Bahdanau et al. (2015).
type Seq2Seq struct {
	task.Base       `doc:"Writes a target text for a source text, as in translation. It reads Records whose text features inputs and labels are the source and the target."`
	Embedding       layers.Embedding  `param:"embedding,required" doc:"Turns the source's tokens into vectors, and the target's too unless there is a target_embedding."`
	TargetEmbedding *layers.Embedding `param:"target_embedding" doc:"Turns the target's tokens into vectors. None shares embedding, for which both texts need equal tokenizers."`
	Encoder         []layer.Layer     `param:"encoder" doc:"Make the memory of the source's vectors. Their variables are under encoder/."`
	Decoder         []layer.Layer     `param:"decoder,required" minlen:"1" doc:"Work on the vectors of the target so far. All must be causal, and each that takes a tensor named memory gets it. Their variables are under decoder/."`
	TieEmbedding    bool              `param:"tie_embedding" doc:"Uses the target's embedding as the output layer's weights too."`
	OutputBias      bool              `param:"output_bias" doc:"Whether the output layer adds a bias to the logits."`
	Output          *layer.Layer      `param:"output" doc:"Turns each of the decoder's vectors into logits. With None, the decoder must give the logits itself."`
	Loss            task.Loss         `param:"loss" doc:"Scores each position's logits against the target's next token. The perplexity is always that of the cross-entropy."`
	StartToken      *int              `param:"start_token" min:"0" doc:"The id that the decoder is given before the target. None means the token that ends a text."`
	QDomain         quant.Domain      `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() {
	registry.Register(Seq2Seq{Output: defaultOutput(), OutputBias: true, Loss: &CrossEntropy{}})
}

// Validate refuses an embedding that would serve two vocabularies.
func (m *Seq2Seq) Validate() error {
	source, target := m.Tokenizer(input.Inputs), m.Tokenizer(input.Labels)
	if m.TargetEmbedding == nil && source != nil && target != nil && !text.Equal(source, target) {
		return m.Errorf("target_embedding", "is None, but the source and the target have different tokenizers; give them the same, or write target_embedding = Embedding(dim = %d)", m.Embedding.Dim)
	}
	return cmp.Or(m.logitLayer().check(), refuseClassWeights(m.Loss, "Seq2Seq"), m.Base.Validate())
}

// InputLimits implements task.Task.
func (*Seq2Seq) InputLimits() input.Limits { return input.Limits{Translation: true} }

// A textual input has named texts.
type textual interface {
	TokenizerOf(feature string) text.Tokenizer
}

// Tokenizer returns that of the source, input.Inputs, or of the target, input.Labels. It is nil if the input has no such text.
func (m *Seq2Seq) Tokenizer(feature string) text.Tokenizer {
	for _, split := range slices.Sorted(maps.Keys(m.Input)) {
		if in, ok := input.Leaves(m.Input[split])[0].(textual); ok {
			return in.TokenizerOf(feature)
		}
	}
	return nil
}

// Translates implements task.Translator.
func (*Seq2Seq) Translates() bool { return true }

// Delimiters implements task.Translator. The end is 0 until the vocabulary has been learned.
func (m *Seq2Seq) Delimiters() (start, end int32) {
	if v := m.Tokenizer(input.Labels).Vocabulary(); v != nil {
		end = v.EndOfLine()
	}
	if m.StartToken != nil {
		return int32(*m.StartToken), end
	}
	return end, end
}

// Forward implements task.Task.
func (m *Seq2Seq) Forward(s *graph.Scope, batch task.Batch) task.Result {
	if m.Tokenizer(input.Labels) == nil {
		s.Fail(m.Errorf("input", "a Seq2Seq needs Records of its own, whose features inputs and labels are each a TextFeature"))
	}
	memory, target := m.encode(s, batch(input.Inputs)), batch(input.Labels)
	q := s.Sequence(target)
	if q.Decoding != nil { // The target is what has been written.
		return task.Result{Prediction: m.decode(s, target, q.Decoding.ForEachBeam(memory))}
	}
	logits := m.decode(s, m.shifted(s, target), memory)
	return tokenLoss{Loss: m.Loss}.score(s, batch, q, logits)
}

func (m *Seq2Seq) encode(s *graph.Scope, source graph.Tensor) (memory graph.Tensor) {
	x := layer.Call(s, &m.Embedding, source)
	s.Within("encoder", s.Settings(), func(s *graph.Scope) { memory = layer.Chain(s, m.Encoder, x) })
	return memory
}

// shifted returns what comes before each token of the target.
func (m *Seq2Seq) shifted(s *graph.Scope, target graph.Tensor) graph.Tensor {
	start, _ := m.Delimiters()
	rows, steps, vocabulary := target.Dim(0), target.Dim(1), s.Vocabulary(target)
	if size := m.Tokenizer(input.Labels).Size(); m.StartToken != nil && size != input.UnknownVocabulary && *m.StartToken >= size {
		s.Fail(m.Errorf("start_token", "got %d, want an id below the size of the target's vocabulary (%d)", *m.StartToken, size))
	}
	all := graph.Concat(1, s.Const(float64(start)).BroadcastTo(rows, 1), target)
	return all.Slice(1, 0, steps).AsSequence(s.Sequence(target)).AsTokens(vocabulary)
}

// decode returns the logits of the token after each of ids.
func (m *Seq2Seq) decode(s *graph.Scope, ids, memory graph.Tensor) (logits graph.Tensor) {
	settings := s.Settings()
	settings.Causal, settings.Sequence = true, s.Sequence(ids)
	s.Within("", settings, func(s *graph.Scope) {
		if sig := layer.ChainSignature(m.Decoder); !sig.MoreByName && !slices.Contains(sig.Keywords, "memory") {
			s.Fail(m.Errorf("decoder", "never reads the source, since none of its layers takes a tensor named memory; add a CrossAttention"))
		}
		out := m.logitLayer()
		x := layer.Call(s, out.embedding, ids)
		s.Within("decoder", settings, func(s *graph.Scope) {
			x = layer.Only(s, m.Decoder, layer.ApplyChain(s, m.Decoder, layer.List(x).With("memory", memory)))
		})
		logits = out.apply(s, x, s.Vocabulary(ids))
	})
	return logits
}

func (m *Seq2Seq) logitLayer() logitLayer {
	return logitLayer{&m.Base, m.Output, cmp.Or(m.TargetEmbedding, &m.Embedding), m.TieEmbedding, m.OutputBias}
}
