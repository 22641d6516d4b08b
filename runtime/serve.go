package runtime

import (
	"context"

	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/model/decode"
	"github.com/lingo/lingo/runtime/internal/serve"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
)

type (
	// A Predictor is one trained task, which can Run a batch, Predict for a file, and
	// Export itself. It is not safe for concurrent use.
	Predictor = serve.Predictor
	// PredictorOptions configures [Experiment.Predictor].
	PredictorOptions = serve.PredictorOptions
	// A Tokenizer can Encode a text, or a file, as a model reads it. It is safe for concurrent use.
	Tokenizer = serve.Tokenizer
	// TokenizerOptions configures [OpenTokenizer].
	TokenizerOptions = serve.TokenizerOptions
	// A Port is a named input or output of a [Predictor]. Its Shape has -1 where the
	// caller chooses the size, and IDs marks whole numbers: tokens, or lengths.
	Port = bundle.Port
	// A Tensor is an array in row-major order, with a Shape and Data. Token ids are float32 too.
	Tensor = serve.Tensor
	// A Prediction is what a model makes of one sample.
	Prediction = serve.Prediction
	// An Output is one of the named results in a [Prediction], with a Name, a Shape and Data.
	Output = serve.Output
	// GenerateOptions configures [Experiment.Generate].
	GenerateOptions = serve.GenerateOptions
	// A Generator is a trained language model or Seq2Seq, which can Generate for one prompt,
	// GenerateAll for many, and Chat. It is not safe for concurrent use.
	Generator = serve.Generator
	// DecodeOptions say how a [Generator] chooses tokens, and when a text ends. The zero value is greedy.
	DecodeOptions = decode.Options
	// A Generation is the Text and the IDs that a [Generator] has written, and whether it Ended by itself.
	Generation = decode.Generation
	// A Message is one turn of a chat, with a Role such as "user", and its Content.
	Message = pretrained.Message
)

// OpenTokenizer reads the tokenizer of hf://ORG/NAME, a model's folder, a bundle or an experiment's run.
func OpenTokenizer(ctx context.Context, path string, opts TokenizerOptions) (*Tokenizer, error) {
	return serve.OpenTokenizer(ctx, path, opts)
}

// Predictor loads the experiment's bundle, or the newest checkpoint of its run,
// which it neither locks nor changes. The caller must close the result.
func (e *Experiment) Predictor(opts PredictorOptions) (*Predictor, error) {
	return serve.NewPredictor(e.config(), opts)
}

// Generator is [Experiment.Predictor] for writing text. The caller must close the result.
func (e *Experiment) Generator(opts PredictorOptions) (*Generator, error) {
	return serve.NewGenerator(e.config(), opts)
}

// Generate continues the prompt with the experiment's bundle, or the newest checkpoint of its
// run. For each token it gives emit the characters that this completes, which
// may be none. It opens no data, and neither locks the run folder nor changes it.
func (e *Experiment) Generate(ctx context.Context, opts GenerateOptions, emit func(text string) error) error {
	return serve.Generate(ctx, e.config(), opts, emit)
}
