package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
	"github.com/lingo/lingo/starlark"
)

const translation = `load("@lingo//models/transformer.star", "transformer")
load("@lingo//models/lstm_attention.star", "lstm_attention")

def pairs(target = TextFeature(tokenizer = CharTokenizer(vocab_size = 9), max_length = 5)):
    source = TextFeature(tokenizer = CharTokenizer(vocab_size = 9), max_length = 7)
    return {"train": Records(file_pattern = "pairs.tsv", features = {"inputs": source, "labels": target}, batch_size = 6)}

WORDS = TextFeature(tokenizer = WordTokenizer(vocab_size = 11), max_length = 5)
experiment = %s
experiment.train = Train(max_steps = 10, learning_rate = 0.5, optimizer = SGD())
`

// The translators are named after their twins in testdata/layers.py.
var translators = []struct{ name, call string }{
	{"pre_norm_transformer", "transformer(dim = 8, depth = 2, heads = 2, hidden = 6, dropout = 0, start_token = 3, input = pairs())"},
	{"post_norm_transformer", "transformer(dim = 8, depth = 1, heads = 2, hidden = 6, dropout = 0, start_token = 3, pre_norm = False, shared_vocabulary = False, input = pairs(WORDS))"},
	{"luong", "lstm_attention(dim = 6, depth = 1, dropout = 0, start_token = 3, input = pairs())"},
}

func translator(t *testing.T, call string) task.Task {
	t.Helper()
	return load(t, fmt.Sprintf(translation, call), nil)
}

// randomPairs has texts of any length, whose padding holds tokens too.
func randomPairs(tk task.Task, samples int, seed uint64) *input.Batch {
	b, random := &input.Batch{}, rand.New(rand.NewPCG(seed, 0))
	b.Resize(tk.TaskBase().Input[task.TrainSplit].Layouts(tk.InputLimits())[0], samples)
	for i := 0; i < len(b.Features); i += 2 {
		ids, lengths := b.Features[i], b.Features[i+1]
		for j := range ids.Data {
			ids.Data[j] = float32(random.IntN(ids.Vocabulary))
		}
		for row := range lengths.Data {
			lengths.Data[row] = float32(1 + random.IntN(ids.Shape[1]))
		}
	}
	return b
}

func TestSeq2SeqRefusesWhatCannotWork(t *testing.T) {
	const sizes = "transformer(dim = 8, depth = 1, heads = 2, "
	const plain = "Seq2Seq(embedding = Embedding(dim = 4), input = pairs(), decoder = "
	for call, want := range map[string]string{
		sizes + "input = pairs(WORDS))":                                  "target_embedding: is None, but the source and the target have different tokenizers",
		sizes + "input = pairs(NumberFeature()))":                        `features: want "labels" to be a TextFeature`,
		sizes + "input = pairs(), start_token = 9)":                      "start_token: got 9, want an id below the size of the target's vocabulary (9)",
		plain + "[LSTM(units = 4)])":                                     "decoder: never reads the source",
		plain + "[SelfAttention(heads = 1), CrossAttention(heads = 1)])": "decoder[0].causal: got False, want True",
		plain + "[CrossAttention(heads = 4, kv_heads = 3)])":             "kv_heads: got 3, want a divisor of heads (4)",
		plain + "[RoPE(dims = 6), CrossAttention(heads = 1)])":           "dims: got 6, want an even number that is at most the width of a head (4)",
		sizes + `input = {"train": TextStream(file_pattern = "x", tokenizer = ByteTokenizer(), batch_size = 2, seq_len = 4)})`: "input: a Seq2Seq needs Records",
	} {
		result, err := starlark.Load("exp.star", starlark.Options{ReadFile: func(string) ([]byte, error) { return fmt.Appendf(nil, translation, call), nil }})
		if err != nil {
			t.Fatal(err)
		}
		tk, err := registry.Build[task.Task](params.Inherit(result.Params, layer.RootDefaults()))
		if err == nil {
			_, err = Check(tk)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", call, err, want)
		}
	}
}
