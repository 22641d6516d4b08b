package family_test

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/internal/model/family"
)

const tolerance = 1e-4

// published has a model of each family that is served. The small random models are in the twin's table.
var published = []string{
	"openai-community/gpt2",
	"HuggingFaceTB/SmolLM2-135M-Instruct",
	"sentence-transformers/all-MiniLM-L6-v2",
	"distilbert/distilbert-base-uncased-finetuned-sst-2-english",
	"FacebookAI/roberta-base",
	"google-t5/t5-small",
	"google/vit-base-patch16-224",
	"microsoft/resnet-50",
}

// unexportable has changes to the input of small models, after which transformers would get other values.
var unexportable = map[string]struct {
	sets   []string
	reason string
}{
	"bert_bare":  {[]string{"input.test.features.inputs.special_tokens=False"}, "special_tokens = False"},
	"bert_pairs": {[]string{"input.test.features.inputs.pair=second", "input.test.features.inputs.token_types=False"}, "token_types = False"},
	"resnet":     {[]string{"input.test.preprocess[1].round_down=False"}, "as none of its processors does"},
}

// An expectation is what transformers makes of a model.
type expectation struct {
	Name, Source         string
	Small, Pairs         bool
	Masked               bool   // It trains with every token masked, which no export has.
	LogSoftmax           bool   // The outputs are logits, which are compared as log-probabilities.
	Preprocess           string // with which a small model of images trains, in the place of its own
	Inputs, Outputs      map[string]stored
	Losses               []float64 // of a small model's steps, or the one of a published model's evaluation
	Prompt, Continuation string
}

type stored struct {
	Shape []int
	File  string
}

func (s stored) read(t *testing.T) runtime.Tensor {
	raw := must[[]byte](t)(os.ReadFile(s.File))
	values := make([]float32, len(raw)/4)
	must[int](t)(binary.Decode(raw, binary.LittleEndian, values))
	return runtime.Tensor{Shape: s.Shape, Data: values}
}

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var onCPU = runtime.RunOptions{Device: runtime.DeviceCPU, Threads: 1}

func TestFamiliesFollowTransformers(t *testing.T) {
	root := t.TempDir()
	twin := exec.CommandContext(t.Context(), testenv.Python(t, "torch", "transformers"), "testdata/transformers_twin.py", root)
	for _, name := range published {
		t.Run("find "+name, func(t *testing.T) {
			twin.Args = append(twin.Args, strings.ReplaceAll(name, "/", "_")+"="+testenv.Published(t, name))
		})
	}
	twin.Stderr = os.Stderr
	questions, answers := must[io.WriteCloser](t)(twin.StdinPipe()), bufio.NewReader(must[io.ReadCloser](t)(twin.StdoutPipe()))
	check(t, twin.Start())
	var cases []expectation
	check(t, json.Unmarshal(must[[]byte](t)(answers.ReadBytes('\n')), &cases))

	for _, want := range cases {
		t.Run(want.Name, func(t *testing.T) {
			folder := filepath.Join(root, want.Name)
			e := must[*runtime.Experiment](t)(runtime.OpenTrained(want.Source, runtime.Options{Log: strictLog{t}}))
			compareOutputs(t, e, want)
			if want.Prompt != "" {
				compareText(t, e, want)
			}
			if len(want.Losses) > 0 {
				if trained := compareLosses(t, folder, want); !want.Masked {
					e = trained
				}
			}
			if !want.Small {
				return
			}
			if change, ok := unexportable[want.Name]; ok {
				changed := must[*runtime.Predictor](t)(predictor(want.Source, runtime.Options{Sets: change.sets}))
				defer changed.Close()
				wantError(t, changed.ExportHF(t.Context(), t.TempDir()), change.reason)
			}
			p := must[*runtime.Predictor](t)(e.Predictor(runtime.PredictorOptions{RunOptions: onCPU}))
			defer p.Close()
			check(t, p.ExportHF(t.Context(), filepath.Join(folder, "export")))
			fmt.Fprintln(questions, want.Name)
			if fault := must[string](t)(answers.ReadString('\n')); strings.TrimSpace(fault) != "" {
				t.Errorf("transformers, on the export: %s", fault)
			}
		})
	}
	check(t, questions.Close())
	check(t, twin.Wait())
}

// A strictLog fails a test at any warning.
type strictLog struct{ t *testing.T }

func (l strictLog) Write(line []byte) (int, error) {
	l.t.Errorf("%s", line)
	return len(line), nil
}

func compareOutputs(t *testing.T, e *runtime.Experiment, want expectation) {
	opts := runtime.PredictorOptions{RunOptions: onCPU}
	opts.Log = strictLog{t}
	p := must[*runtime.Predictor](t)(e.Predictor(opts))
	defer p.Close()
	inputs := map[string]runtime.Tensor{}
	for _, port := range p.Inputs() {
		inputs[port.Name] = want.Inputs[port.Name].read(t)
	}
	outputs := must[map[string]runtime.Tensor](t)(p.Run(inputs))
	for name, file := range want.Outputs {
		got, theirs := outputs[name], file.read(t)
		if !slices.Equal(got.Shape, theirs.Shape) {
			t.Fatalf("%s has shape %v, want %v", name, got.Shape, theirs.Shape)
		}
		if want.LogSoftmax {
			t.Logf("the logits are off by %.3g at most", worstMiss(t, got, theirs))
			got, theirs = logSoftmax(got), logSoftmax(theirs)
		}
		worst := worstMiss(t, got, theirs)
		if t.Logf("%s is off by %.3g at most", name, worst); !(worst <= tolerance) {
			t.Errorf("want %g at most", tolerance)
		}
	}
}

// worstMiss passes over padding, which want marks with NaN.
func worstMiss(t *testing.T, got, want runtime.Tensor) float64 {
	worst := -1.0
	for i, x := range want.Data {
		if !math.IsNaN(float64(x)) {
			worst = max(worst, math.Abs(float64(got.Data[i]-x)))
		}
	}
	if worst < 0 {
		t.Error("the output is all padding")
	}
	return worst
}

func logSoftmax(logits runtime.Tensor) runtime.Tensor {
	result := runtime.Tensor{Shape: logits.Shape}
	for row := range slices.Chunk(logits.Data, logits.Shape[len(logits.Shape)-1]) {
		most, sum := float64(slices.Max(row)), 0.0
		for _, x := range row {
			sum += math.Exp(float64(x) - most)
		}
		offset := most + math.Log(sum)
		for _, x := range row {
			result.Data = append(result.Data, float32(float64(x)-offset))
		}
	}
	return result
}

func compareText(t *testing.T, e *runtime.Experiment, want expectation) {
	var got strings.Builder
	check(t, e.Generate(t.Context(), runtime.GenerateOptions{RunOptions: onCPU, Prompt: want.Prompt, MaxTokens: 100}, func(text string) error {
		_, err := got.WriteString(text)
		return err
	}))
	if got.String() != want.Continuation {
		t.Errorf("got the text %q, want %q", &got, want.Continuation)
	}
}

// maskAll takes the chance out of a masked model's training: it reads only [MASK], and restores all but a text's ends.
const maskAll = `
def _mask_all(p, scope, x):
    return scope.call(p.words, nn.where(nn.less(x, 0), x, 4))

MaskAll = layer(fields = {"words": field(layer)}, forward = _mask_all)
experiment.set(rate = 1).encoder[0].words = MaskAll(words = experiment.encoder[0].words)
experiment.tie_to = "encoder/embeddings/words/words/w"
experiment.pretrained.rules[0].variables = [experiment.tie_to]
`

// compareLosses trains a small model on one batch, and returns its run. A published one is evaluated with no run.
func compareLosses(t *testing.T, folder string, want expectation) *runtime.Experiment {
	call := must[*family.Call](t)(family.Resolve(t.Context(), want.Source, family.Want{}, nil))
	features := `"inputs": ` + call.Inputs
	if want.Pairs {
		features += `.set(pair = "pair")`
	}
	if want.Preprocess != "" {
		features += ".set(" + want.Preprocess + ")"
	}
	classes := "classes = " + string(must[[]byte](t)(json.Marshal(call.Classes)))
	features += map[string]string{
		family.Classifier: `, "labels": ClassFeature(` + classes + ")",
		family.Tagger:     `, "labels": ClassFeature(per_word_of = "inputs", ` + classes + ")",
		family.Regressor:  `, "labels": NumberFeature()`,
		family.Seq2Seq:    `, "labels": ` + call.Inputs,
	}[call.Head]
	data := `Records(file_pattern = "data.csv", batch_size = 4, features = {` + features + "})"
	if call.Tokenizer != "" {
		data += ".set(bucket_upper_bound = [16])"
	}
	more := []family.Argument{{"input", `{"test": ` + data + "}"}}
	if want.Small {
		more = []family.Argument{{"input", `{"train": ` + data + "}"}, {"train", "Train(max_steps = 10, summary_interval_steps = 1, optimizer = SGD(), learning_rate = 0.02)"}}
	}
	edit := ""
	if want.Masked {
		edit = maskAll
	}
	file := filepath.Join(folder, "twin.star")
	check(t, os.WriteFile(file, []byte(call.Load()+"\nexperiment = "+call.Text(more...)+edit), 0o644))
	e := must[*runtime.Experiment](t)(runtime.Open(file, runtime.Options{}))

	var got []float64
	note := func(r runtime.Record) { got = append(got, r.Loss) }
	if want.Small {
		opts := runtime.TrainOptions{RunOptions: onCPU, OnRecord: note}
		opts.Logdir = filepath.Join(folder, "run")
		_, err := e.Train(t.Context(), opts)
		check(t, err)
		e = must[*runtime.Experiment](t)(runtime.Open(opts.Logdir, runtime.Options{}))
	} else {
		check(t, e.Evaluate(t.Context(), runtime.EvalOptions{RunOptions: onCPU}, func(r runtime.Record) error { note(r); return nil }))
	}
	if !slices.EqualFunc(got, want.Losses, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Errorf("got the losses %.5f, want %.5f", got, want.Losses)
	}
	return e
}
