package run

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

const textExperiments = `
_INPUTS = {
    "stream": TextStream(batch_size = 3, seq_len = 16),
    "windows": TextStream(batch_size = 3, seq_len = 16, random_windows = True),
    "lines": TextLines(bucket_upper_bound = [4, 10], bucket_batch_limit = [7, 5], file_buffer_size = 8),
}

def experiment(data = "stream", model = "lstm"):
    common = dict(
        input = {
            split: _INPUTS[data].copy(file_pattern = "text.txt", tokenizer = WordTokenizer())
            for split in ["train", "valid"]
        },
        train = Train(max_epochs = 2, learning_rate = 0.03),
    )
    if model == "classifier":
        return Classifier(
            layers = [Embedding(dim = 8), PositionEmbedding(max_len = 32), SelfAttention(heads = 2, causal = False), SequencePool()],
            num_classes = 2,
            **common
        )
    layers = {
        "lstm": [LSTM(units = 8)],
        "transformer": [PositionEmbedding(max_len = 16), Residual(layers = [LayerNorm(), SelfAttention(heads = 2, causal = True)])],
    }
    return LanguageModel(embedding = Embedding(dim = 8), layers = layers[model], **common)
`

const proseLines = 41

// prose returns lines of 1 to 9 words. A label, if any, is the parity of their number.
func prose(labelled bool) string {
	words := strings.Fields("the a tide ebbs flows naïve gull 🌊 over stones")
	random := rand.NewPCG(3, 4)
	var text strings.Builder
	for range proseLines {
		line := make([]string, 1+random.Uint64()%9)
		for i := range line {
			line[i] = words[random.Uint64()%uint64(len(words))]
		}
		if labelled {
			fmt.Fprintf(&text, "%d\t", len(line)%2)
		}
		fmt.Fprintln(&text, strings.Join(line, " "))
	}
	return text.String()
}

// enterText makes the working directory a new one, with an experiment on the text.
func enterText(t *testing.T, data, kind string) model.Config {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("text.star", []byte(textExperiments), 0o666))
	must(t, os.WriteFile("text.txt", []byte(prose(kind == "classifier")), 0o666))
	e, err := model.Open("text.star", model.Options{Args: []string{"data=" + data, "model=" + kind}})
	must(t, err)
	return e
}

// evaluateValid evaluates the run with other params of its valid split.
func evaluateValid(t *testing.T, sets ...string) (result summary.Record) {
	t.Helper()
	var full []string
	for _, set := range sets {
		full = append(full, "input.valid."+set)
	}
	must(t, Evaluate(t.Context(), open(t, "run", full...), EvalOptions{}, func(r summary.Record) error {
		result = r
		return nil
	}))
	return result
}

func wantCount(t *testing.T, r summary.Record, name string, want int) {
	t.Helper()
	for _, m := range r.Metrics {
		if m.Name == name && m.Value == float64(want) {
			return
		}
	}
	t.Errorf("got %v, want %s = %d", r.Metrics, name, want)
}

func sameLoss(a, b summary.Record) bool { return math.Abs(a.Loss-b.Loss) <= 1e-6*a.Loss }

func TestBucketsAndThreadsDoNotChangeAnEvaluation(t *testing.T) {
	for _, model := range []string{"lstm", "classifier"} {
		t.Run(model, func(t *testing.T) {
			want := train(t, enterText(t, "lines", model), "run")[0]
			for i, layout := range [][2]string{{"[10]", "[1]"}, {"[32]", "[64]"}, {"[1, 2, 3, 7, 19]", "[2, 9, 1, 4, 3]"}} {
				got := evaluateValid(t, "bucket_upper_bound="+layout[0], "bucket_batch_limit="+layout[1], fmt.Sprint("num_batcher_threads=", 1+2*i))
				if !sameLoss(want, got) {
					t.Errorf("%v: got the loss %v, want %v", layout, got.Loss, want.Loss)
				}
				wantCount(t, got, "num_samples", proseLines)
				if model == "lstm" {
					wantCount(t, got, "num_predictions", len(strings.Fields(prose(false)))+proseLines)
				}
			}
		})
	}
}

func TestStreamPredictsEachTokenOnceAtAnyBatchSize(t *testing.T) {
	predictions := len(strings.Fields(prose(false))) + proseLines - 1
	for _, model := range []string{"lstm", "transformer"} {
		t.Run(model, func(t *testing.T) {
			want := train(t, enterText(t, "stream", model), "run")[0]
			for _, size := range []int{1, 2, 7, 11} {
				got := evaluateValid(t, fmt.Sprint("batch_size=", size))
				wantCount(t, got, "num_predictions", predictions)
				wantCount(t, got, "num_samples", (predictions+15)/16)
				// The rows cut a recurrent model's context, if it really is carried.
				if sameLoss(want, got) != (model == "transformer") {
					t.Errorf("got the loss %v with %d rows, and %v with 3", got.Loss, size, want.Loss)
				}
			}
		})
	}
}

func TestEveryEncodingTrainsToTheSameBits(t *testing.T) {
	clean := prose(false)
	windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	wide := func(order binary.ByteOrder) []byte {
		encoded, err := binary.Append(nil, order, utf16.Encode([]rune(windows)))
		must(t, err)
		return encoded
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(clean))
	must(t, errors.Join(err, packer.Close()))
	forms := map[string][]byte{
		"bom-crlf":     []byte(windows),
		"utf-16le":     wide(binary.LittleEndian),
		"utf-16be":     wide(binary.BigEndian),
		"gzip":         packed.Bytes(),
		"unterminated": []byte(strings.TrimSuffix(clean, "\n")),
	}
	for _, data := range []string{"stream", "lines"} {
		t.Run(data, func(t *testing.T) {
			e := enterText(t, data, "lstm")
			train(t, e, "clean")
			for name, content := range forms {
				must(t, os.WriteFile("text.txt", content, 0o666))
				train(t, e, name)
				tinyrun.Same(t, "clean", name)
			}
		})
	}
}

func TestTextResumesAfterEveryStepToTheSameBits(t *testing.T) {
	for _, data := range []string{"stream", "windows", "lines"} {
		t.Run(data, func(t *testing.T) {
			e := enterText(t, data, "lstm")
			steps := train(t, e, "unbroken")[0].Step
			for stop := 1; stop < steps; stop++ {
				ctx, cancel := context.WithCancel(t.Context())
				opts := in("run")
				opts.OnStatus = func(s trainer.Status) {
					if s.Step == stop {
						cancel()
					}
				}
				_, err := Train(ctx, e, opts)
				cancel()
				if !errors.Is(err, context.Canceled) {
					t.Fatalf("step %d: got %v, want an interruption", stop, err)
				}
			}
			train(t, e, "run")
			tinyrun.Same(t, "unbroken", "run")
		})
	}
}
