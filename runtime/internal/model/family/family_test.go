package family_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/review"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

const (
	bigramConfig = `{"model_type": "bigram", "vocab_size": 7, "width": 4}`
	weightsFile  = "model.safetensors"
)

var bigramShapes = map[string][]int{"embed.weight": {7, 4}, "ln.weight": {4}, "ln.bias": {4}, "lm_head.weight": {7, 4}, "lm_head.bias": {7}}

// weights returns a file of the bigram model, with other shapes for some tensors, and without those that have none.
func weights(t *testing.T, changes map[string][]int) string {
	shapes := maps.Clone(bigramShapes)
	maps.Copy(shapes, changes)
	var entries []safetensors.Entry
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if shapes[name] != nil {
			entries = append(entries, safetensors.Entry{Name: name, DType: safetensors.Float32, Shape: shapes[name]})
		}
	}
	var file bytes.Buffer
	check(t, safetensors.Write(&file, entries, func(i int) ([]float32, error) {
		values := make([]float32, entries[i].Size())
		for j := range values {
			values[j] = float32((i+3*j)%7) / 7
		}
		return values, nil
	}))
	return file.String()
}

// saved returns a folder with the bigram model, with other content for some files, and without those that have none.
func saved(t *testing.T, changes map[string]string) string {
	t.Setenv("LINGO_FAMILIES", "testdata/families")
	folder := t.TempDir()
	files := map[string]string{"config.json": bigramConfig, weightsFile: weights(t, nil), "vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n"}
	maps.Copy(files, changes)
	for name, content := range files {
		if content != "" {
			check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
		}
	}
	return folder
}

func predictor(name string, opts runtime.Options) (*runtime.Predictor, error) {
	e, err := runtime.OpenTrained(name, opts)
	if err != nil {
		return nil, err
	}
	return e.Predictor(runtime.PredictorOptions{RunOptions: onCPU})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestBadModelsAreRefusedByName(t *testing.T) {
	whole := weights(t, nil)
	config := func(json string) map[string]string { return map[string]string{"config.json": json} }
	tensors := func(changes map[string][]int) map[string]string {
		return map[string]string{weightsFile: weights(t, changes)}
	}
	for want, files := range map[string]map[string]string{
		`model_type is "mamba", for which there is no family`: config(`{"model_type": "mamba"}`),
		"config.json is cut short":                            config(bigramConfig[:20]),
		"gated = True, which lingo does not implement":        config(`{"model_type": "bigram", "gated": true}`),
		"quantization_config = {":                             config(`{"model_type": "llama", "quantization_config": {"bits": 4}}`),
		`rope_scaling.rope_type = "dynamic"`:                  config(`{"model_type": "llama", "rope_scaling": {"type": "dynamic", "factor": 2}}`),
		"rope_scaling.mscale = 2":                             config(`{"model_type": "qwen2", "rope_scaling": {"type": "yarn", "factor": 2, "mscale": 2}}`),
		`position_embedding_type = "relative_key"`:            config(`{"model_type": "bert", "position_embedding_type": "relative_key"}`),
		`activation_function = "mish"`:                        config(`{"model_type": "gpt2", "activation_function": "mish"}`),
		`["BertForQuestionAnswering"]`:                        config(`{"model_type": "bert", "architectures": ["BertForQuestionAnswering"]}`),
		`n_embd = "wide", want a value such as 768`:           config(`{"model_type": "gpt2", "n_embd": "wide"}`),
		"gives no sound model":                                config(`{"model_type": "gpt2", "n_head": 0, "n_layer": 1}`),
		"has no preprocessor_config.json":                     config(`{"model_type": "vit"}`),
		"lacks ln.bias":                                       tensors(map[string][]int{"ln.bias": nil}),
		"has gate.weight, for which there is no rule":         tensors(map[string][]int{"gate.weight": {2}}),
		"has lm_head.weight with shape [4, 7], want [7, 4]":   tensors(map[string][]int{"lm_head.weight": {4, 7}}),
		"as I32, want float32":                                {weightsFile: strings.Replace(whole, "F32", "I32", 1)},
		"model.safetensors is cut short":                      {weightsFile: whole[:len(whole)-4]},
		"git lfs pull":                                        {weightsFile: "version https://git-lfs.github.com/spec/v1\n"},
		"only pickled weights (pytorch_model.bin)":            {weightsFile: "", "pytorch_model.bin": "PK"},
		"has no second.safetensors":                           {weightsFile: "", "model.safetensors.index.json": `{"weight_map": {"a": "second.safetensors"}}`},
	} {
		_, err := predictor(saved(t, files), runtime.Options{})
		wantError(t, err, want)
	}
}

func TestAnUnknownSettingIsNamed(t *testing.T) {
	var log strings.Builder
	folder := saved(t, map[string]string{"config.json": `{"model_type": "bigram", "softcap": 30}`})
	must[*runtime.Experiment](t)(runtime.OpenTrained(folder, runtime.Options{Log: &log}))
	if !strings.Contains(log.String(), "softcap = 30") {
		t.Errorf("got the log %q, want a warning of softcap", &log)
	}
}

func TestAnExportOfAUsersFamilyIsItsSource(t *testing.T) {
	folder, export := saved(t, nil), t.TempDir()
	p := must[*runtime.Predictor](t)(predictor(folder, runtime.Options{}))
	defer p.Close()
	wantError(t, p.ExportHF(t.Context(), folder), "which the model starts from")
	check(t, p.ExportHF(t.Context(), export))
	var bundles [2]bytes.Buffer
	again := must[*runtime.Predictor](t)(predictor(export, runtime.Options{}))
	defer again.Close()
	check(t, p.ExportONNX(&bundles[0], 4))
	check(t, again.ExportONNX(&bundles[1], 4))
	if !bytes.Equal(bundles[0].Bytes(), bundles[1].Bytes()) {
		t.Error("the export is another model in ONNX")
	}

	changed := must[*runtime.Predictor](t)(predictor(folder, runtime.Options{Sets: []string{"layers.norm.epsilon=0.5"}}))
	defer changed.Close()
	wantError(t, changed.ExportHF(t.Context(), t.TempDir()), "layers[0].epsilon is not as its config.json says")
}

func TestTheManualShowsTheFamilyThatIsTested(t *testing.T) {
	manual := must[[]byte](t)(os.ReadFile("../../../../docs/published-models.md"))
	if !bytes.Contains(manual, must[[]byte](t)(os.ReadFile("testdata/families/bigram.star"))) {
		t.Error("docs/published-models.md does not have bigram.star")
	}
}

func TestAHeadIsNewUnlessThePublishedOneFits(t *testing.T) {
	const classifier = `{"model_type": "distilbert", "architectures": ["DistilBertForSequenceClassification"], "id2label": {"0": "a", "1": "b"}}`
	withInner := weights(t, map[string][]int{"pre_classifier.bias": {2}})
	for _, c := range []struct {
		config, weights string
		classes         int
		want            string
	}{
		{classifier, withInner, 2, ""},
		{classifier, withInner, 3, `["^classifier"]`},
		{`{"model_type": "distilbert", "architectures": ["DistilBertForMaskedLM"]}`, weights(t, nil), 2, `["pre_classifier", "^classifier"]`},
	} {
		folder := saved(t, map[string]string{"config.json": c.config, weightsFile: c.weights})
		call, got := must[*family.Call](t)(family.Resolve(t.Context(), folder, family.Want{Head: family.Classifier, Classes: c.classes}, nil)), ""
		if i := slices.IndexFunc(call.Arguments, func(a family.Argument) bool { return a.Name == "new" }); i >= 0 {
			got = call.Arguments[i].Value
		}
		if got != c.want {
			t.Errorf("%d classes on %s: got new = %s, want %s", c.classes, c.config, got, c.want)
		}
	}
}

func TestANewHeadIsAnnouncedAndPredictsNothing(t *testing.T) {
	folder, log := saved(t, nil), &strings.Builder{}
	e := must[*runtime.Experiment](t)(runtime.OpenTrained(folder, runtime.Options{Sets: []string{`pretrained.new=["lm_head"]`}}))
	_, err := e.Predictor(runtime.PredictorOptions{RunOptions: runtime.RunOptions{Log: log}})
	wantError(t, err, "train first")
	if want := "the output layer is new, and needs training: output/w, output/b"; !strings.Contains(log.String(), want) {
		t.Errorf("got the log %q, want %q", log, want)
	}
}

func TestDiffSaysWhichWeightsNoLongerLoad(t *testing.T) {
	side := func(edit string) (s review.Side) {
		text := fmt.Sprintf(`load("@lingo//models/gpt2.star", "gpt2")
text = TextStream(file_pattern = "a.txt", tokenizer = PretrainedTokenizer(model = "absent", vocab_size = 9), seq_len = 4, batch_size = 1)
experiment = gpt2(source = "absent", vocab_size = 9, dim = 12, depth = 3, input = {"test": text})
%s`, edit)
		s.Experiment = must[*runtime.Experiment](t)(runtime.Open("a.star", runtime.Options{Survey: &s.Survey, ReadFile: func(string) ([]byte, error) { return []byte(text), nil }}))
		return s
	}
	got := must[review.Comparison](t)(review.Compare(side(""), side("experiment.replace(LayerNorm, lambda n: RMSNorm(name = n.name))"))).Text("a", "b", review.Layout{})
	for _, want := range []string{"1 change\n", "33 of 40 tensors load", "no longer loaded: transformer.h.*.ln_*.bias (6), transformer.ln_f.bias\n"} {
		if !strings.Contains(got, want) || strings.Count(got, "~ ") != 1 {
			t.Errorf("got\n%s\nwant one change, and %q", got, want)
		}
	}
}
