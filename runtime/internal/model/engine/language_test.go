package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/task"
)

const twice = `Twice = layer(doc = "Calls twice.", fields = {"inner": field([layer], doc = "In turn.")}, forward = lambda p, scope, x: scope.call(p.inner, scope.call(p.inner, x)))`

// languageModel returns a task on 3 rows of 8 tokens out of 11. Its layers are on line 3.
func languageModel(t testing.TB, layers string, sets ...string) task.Task {
	t.Helper()
	return load(t, fmt.Sprintf(twice+`; text = TextStream(file_pattern = "x", tokenizer = WordTokenizer(vocab_size = 11), batch_size = 3, seq_len = 8)
experiment = LanguageModel(
    layers = [%s],
    input = {"train": text}, embedding = Embedding(dim = 12), train = Train(max_steps = 1, learning_rate = 0.01),
)`, layers), sets)
}

// textBatch holds the tokens of one row, with the others empty.
func textBatch(tk task.Task, tokens []float32, continues float32) *input.Batch {
	b, layout := &input.Batch{}, tk.TaskBase().Input[task.TrainSplit].Layouts(input.Limits{})[0]
	b.Resize(layout, layout[0].Shape[0])
	for _, f := range b.Features {
		copy(f.Data, map[string][]float32{
			input.Inputs: tokens[:len(tokens)-1], input.Labels: tokens[1:],
			input.Lengths: {float32(len(tokens) - 1)}, input.Continues: {continues},
		}[f.Name])
	}
	return b
}

const transformer = `PositionEmbedding(max_len = 8), Residual(layers = [LayerNorm(), SelfAttention(heads = 3, causal = True)]),
	Residual(layers = [RMSNorm(), SelfAttention(heads = 2, causal = True, rotary = True)]), Dropout()`

var someTokens = []float32{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7}

// The decoder sees no later token, so agreeing with it also shows that a model is causal.
func TestDecodingAgreesWithEvaluation(t *testing.T) {
	for _, c := range []struct {
		layers, set string
		context     int
	}{
		{transformer, "tie_embedding=True", 8},
		{"GRU(units = 7), GRU(units = 5)", "tie_embedding=False", 0},
		{"LSTM(units = 7), LSTM(units = 5)", "tie_embedding=False", 0},
		{`Conv1D(filters = 6, kernel = 3, dilation = 2, padding = "causal"), Conv1D(filters = 6, kernel = 2, groups = 6, padding = "causal"), PositionEmbedding(max_len = 8)`, "tie_embedding=False", 8},
		// Each call of a shared layer keeps a past of its own.
		{"Twice(inner = [SelfAttention(heads = 2, causal = True, rotary = True), LSTM(units = 12)])", "output=Sequential(layers = [LayerNorm(), Projection()])", 8},
		{"Twice(inner = [LSTM(units = 12)]), Dense(units = 11)", "output=None", 0},
	} {
		tk := languageModel(t, c.layers, c.set)
		e := start(t, tk)
		d, err := e.Decoder("", Progress{})
		if err != nil || d.Traits().Positional != (c.context > 0) {
			t.Fatalf("got %v, %v; want a context of %d", d, err, c.context)
		}
		// A recurrent model goes on into a second, short batch.
		batches := [][]float32{someTokens[:9], someTokens[8:]}[:2-min(c.context, 1)]
		for range 2 {
			if err := d.Begin(Batch{Texts: 1, Beams: 1, Tokens: 8}); err != nil {
				t.Fatal(err)
			}
			for i, tokens := range batches {
				metrics, err := e.Eval(textBatch(tk, tokens, float32(i)), Progress{})
				if err != nil {
					t.Fatal(err)
				}
				if want := decodedLoss(t, d, tokens); math.Abs(metrics[0].Sum-want) > 1e-5*want || metrics[2].Value() != float64(len(tokens)-1) {
					t.Errorf("%s, batch %d: got %+v, want a loss of %g over %d tokens", c.layers, i, metrics, want, len(tokens)-1)
				}
			}
		}
		if _, err := d.Feed(t.Context(), [][]int32{{0}}); (err != nil) != (c.context > 0) {
			t.Errorf("%s: one token more gave the error %v", c.layers, err)
		}
	}
}

func decodedLoss(t *testing.T, d *Decoder, tokens []float32) (loss float64) {
	for i, next := range tokens[1:] {
		logits, err := d.Feed(t.Context(), [][]int32{{int32(tokens[i])}})
		if err != nil {
			t.Fatal(err)
		}
		loss += float64(logits[0].LogTotal - logits[0].Values[int(next)])
	}
	return loss
}

func TestEvaluationLeavesTrainingsStateAlone(t *testing.T) {
	tk := languageModel(t, "LSTM(units = 7)")
	e := start(t, tk)
	if _, err := e.Train(textBatch(tk, someTokens[:9], 0), Progress{}); err != nil {
		t.Fatal(err)
	}
	before := snapshot(t, e)
	if _, err := e.Eval(textBatch(tk, someTokens[8:], 1), Progress{}); err != nil {
		t.Fatal(err)
	}
	after, h := snapshot(t, e), before["lstm_0/h"].Data
	if len(after) != len(before) || !slices.Equal(after["lstm_0/h"].Data, h) || slices.Max(h) == 0 {
		t.Errorf("the state was %v of %d variables, and is %v of %d", h, len(before), after["lstm_0/h"].Data, len(after))
	}
}

func TestACheckpointLoadsWithOtherTrainingBatches(t *testing.T) {
	small, large := start(t, languageModel(t, "LSTM(units = 7)", "random_seed=1")), start(t, languageModel(t, "LSTM(units = 7)", "input.train.batch_size=4"))
	if err := large.Restore(state(t, small)); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(snapshot(t, large)["lstm_0/wh"].Data, snapshot(t, small)["lstm_0/wh"].Data) {
		t.Error("the weights were not restored")
	}
}

func TestLossPerSequenceScalesOnlyTheGradient(t *testing.T) {
	var results []StepResult
	for _, per := range []string{"token", "sequence"} {
		tk := languageModel(t, "", "loss_per="+per)
		result, err := start(t, tk).Train(textBatch(tk, someTokens[:6], 0), Progress{})
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, result)
	}
	if a, b := results[0], results[1]; a.Loss != b.Loss || a.Weight != 5 || math.Abs(b.Learners[0].GradNorm/a.Learners[0].GradNorm-5) > 1e-5 {
		t.Errorf("for one sequence of 5 tokens, got %+v", results)
	}
}

func TestLanguageModelsThatDoNotFit(t *testing.T) {
	for layers, want := range map[string]string{
		"SelfAttention(heads = 5, causal = True)":                "exp.star:3:29: layers[0].heads: got 5, want a divisor of the input width (12)",
		"SelfAttention(heads = 4, causal = True, rotary = True)": "layers[0].rotary: needs heads of even width, but theirs is 3",
		"SelfAttention(heads = 2)":                               "layers[0].causal: got False, want True",
		"Residual(layers = [MaxPool()])":                         "layers[0].layers[0]: is not causal",
		"Residual(layers = [BatchNorm()])":                       "layers[0].layers[0]: is not causal",
		"SequencePool()":                                         "layers[0]: is not causal",
		"Bidirectional(layer = GRU(units = 6))":                  "layers[0]: is not causal",
		"ConvTranspose1D(filters = 12, kernel = 3)":              "layers[0]: is not causal",
		"Flatten()":                                    "layers[0]: is not causal",
		"PositionEmbedding(max_len = 7)":               "layers[0].max_len: got 7, want at least the length of the input's sequences (8)",
		"Embedding(dim = 3)":                           "layers[0]: takes tokens",
		"Dense(units = 5)":                             "tie_embedding: needs the last layer's width (5) to be the embedding's dim (12)",
		`Conv1D(filters = 12, kernel = 2)`:             `padding: must be "causal"`,
		`Conv1D(filters = 12, kernel = 1, stride = 2)`: "stride: got 2, want 1",
		`GroupNorm(groups = 2)`:                        "is not causal",
	} {
		if _, err := Check(languageModel(t, layers, "tie_embedding=True")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", layers, err, want)
		}
	}
	images := "input.test=IdxImages(images = 'x', labels = 'y', shape = [2, 2, 1], batch_size = 5)"
	if _, err := Check(languageModel(t, "", images)); err == nil || !strings.Contains(err.Error(), "of shape [5, 2, 2, 1] from input.test") {
		t.Errorf("a split of images for a LanguageModel: got %v", err)
	}
	stream := "input.train=TextStream(file_pattern = 'x', tokenizer = ByteTokenizer(), batch_size = 1, seq_len = 1)"
	if _, err := Check(classifier(t, "", stream)); err == nil || !strings.Contains(err.Error(), "cannot feed a Classifier") {
		t.Errorf("a TextStream for a Classifier: got %v", err)
	}
	if _, err := Check(classifier(t, "LSTM(units = 2)")); err == nil || !strings.Contains(err.Error(), "want [batch, time, width]; Patches") {
		t.Errorf("an LSTM on images: got %v", err)
	}
}

func TestDescribingAnUnknownVocabulary(t *testing.T) {
	d, err := Describe(languageModel(t, "LSTM(units = 2)", "input.train.tokenizer=CharTokenizer()"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, l := range d.Layers {
		got = append(got, fmt.Sprint(l.Name, l.Shape, l.Parameters))
	}
	if want := []string{"embedding[3 8 12] -1", "lstm_0[3 8 2] 120", "output[3 8 -1] -1"}; !slices.Equal(got, want) || !d.Unknown {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALanguageModelsStepAllocatesNothing(t *testing.T) {
	tk := languageModel(t, transformer+", LSTM(units = 3)")
	e, b := start(t, tk), textBatch(tk, someTokens[:9], 1)
	if n := testing.AllocsPerRun(5, func() { _, _ = e.Train(b, Progress{}) }); n != 0 {
		t.Errorf("a step allocates %v times", n)
	}
}

func BenchmarkLanguageModelStep(b *testing.B) {
	const stream = "input.train=TextStream(file_pattern='x', tokenizer=WordTokenizer(vocab_size=%d), batch_size=%d, seq_len=%d)"
	for name, tk := range map[string]task.Task{
		"gru": languageModel(b, "GRU(units = 200), GRU(units = 200)",
			fmt.Sprintf(stream, 10000, 20, 20), "embedding.dim=200", "train.optimizer=SGD()", "train.clip_gradient_norm_to_value=5"),
		"lstm": languageModel(b, "LSTM(units = 200), LSTM(units = 200)",
			fmt.Sprintf(stream, 10000, 20, 20), "embedding.dim=200", "train.optimizer=SGD()", "train.clip_gradient_norm_to_value=5"),
		"transformer": languageModel(b, "PositionEmbedding(max_len = 64), "+strings.Repeat(`
			Residual(layers = [LayerNorm(), SelfAttention(heads = 4, causal = True)]),
			Residual(layers = [LayerNorm(), Dense(units = 512, activation = "gelu"), Dense(units = 128)]),`, 4)+"LayerNorm()",
			fmt.Sprintf(stream, 65, 12, 64), "embedding.dim=128", "tie_embedding=True", "train.learning_rate=1e-5", "train.clip_gradient_norm_to_value=1"),
	} {
		b.Run(name, func(b *testing.B) {
			e, batch := start(b, tk), textBatch(tk, someTokens, 1)
			for _, f := range batch.Features {
				for i := range f.Data {
					if f.Data[i] = float32(rand.IntN(65)); f.Name == input.Lengths {
						f.Data[i] = float32(batch.Features[0].Shape[1])
					}
				}
			}
			for b.Loop() {
				if _, err := e.Train(batch, Progress{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
