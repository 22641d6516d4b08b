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
	"github.com/lingo/lingo/params"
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
		`model_type is "mamba", for which there is no family`:    config(`{"model_type": "mamba"}`),
		"config.json is cut short":                               config(bigramConfig[:20]),
		"gated = True, which lingo does not implement":           config(`{"model_type": "bigram", "gated": true}`),
		"quantization_config = {":                                config(`{"model_type": "llama", "quantization_config": {"bits": 4}}`),
		`rope_scaling.rope_type = "dynamic"`:                     config(`{"model_type": "llama", "rope_scaling": {"type": "dynamic", "factor": 2}}`),
		"rope_scaling.mscale = 2":                                config(`{"model_type": "qwen2", "rope_scaling": {"type": "yarn", "factor": 2, "mscale": 2}}`),
		`position_embedding_type = "relative_key"`:               config(`{"model_type": "bert", "position_embedding_type": "relative_key"}`),
		`activation_function = "mish"`:                           config(`{"model_type": "gpt2", "activation_function": "mish"}`),
		`["BertForQuestionAnswering"]`:                           config(`{"model_type": "bert", "architectures": ["BertForQuestionAnswering"]}`),
		`n_embd = "wide", want a value such as 768`:              config(`{"model_type": "gpt2", "n_embd": "wide"}`),
		"gives no sound model":                                   config(`{"model_type": "gpt2", "n_head": 0, "n_layer": 1}`),
		"has no preprocessor_config.json":                        config(`{"model_type": "vit"}`),
		"is_causal = False":                                      config(`{"model_type": "qwen3", "is_causal": false}`),
		`transformers_weights = "other.safetensors"`:             config(`{"model_type": "bigram", "transformers_weights": "other.safetensors"}`),
		"num_labels = 9000000000, want from 1":                   config(`{"model_type": "bert", "architectures": ["BertForSequenceClassification"], "num_labels": 9000000000}`),
		"has an adapter of PEFT":                                 {"adapter_config.json": "{}"},
		`default_prompt_name = "query"`:                          {"config.json": `{"model_type": "bert"}`, "modules.json": "[]", "config_sentence_transformers.json": `{"prompts": {"query": "q: "}, "default_prompt_name": "query"}`},
		`"../config.json", want one inside the model's folder`:   {"modules.json": `[{"path": ".."}]`},
		`"../a.safetensors", want one inside the model's folder`: {weightsFile: "", "model.safetensors.index.json": `{"weight_map": {"a": "../a.safetensors"}}`},
		"lacks ln.bias":                                          tensors(map[string][]int{"ln.bias": nil}),
		"has gate.weight, for which there is no rule":            tensors(map[string][]int{"gate.weight": {2}}),
		"has lm_head.weight with shape [4, 7], want [7, 4]":      tensors(map[string][]int{"lm_head.weight": {4, 7}}),
		"as I32, want float32":                                   {weightsFile: strings.Replace(whole, "F32", "I32", 1)},
		"model.safetensors is cut short":                         {weightsFile: whole[:len(whole)-4]},
		"git lfs pull":                                           {weightsFile: "version https://git-lfs.github.com/spec/v1\n"},
		"only pickled weights (pytorch_model.bin)":               {weightsFile: "", "pytorch_model.bin": "PK"},
		"has no second.safetensors":                              {weightsFile: "", "model.safetensors.index.json": `{"weight_map": {"a": "second.safetensors"}}`},
	} {
		_, err := predictor(saved(t, files), runtime.Options{})
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "<model>") {
			t.Errorf("got the error %v, want none that shows a file that the user has not named", err)
		}
	}
	_, err := predictor("distilbert/distilgpt2", runtime.Options{})
	wantError(t, err, "hf://distilbert/distilgpt2")
}

func TestAnUnknownSettingIsNamed(t *testing.T) {
	var log strings.Builder
	folder := saved(t, map[string]string{"config.json": `{"model_type": "bigram", "softcap": 30}`})
	must[*runtime.Experiment](t)(runtime.OpenTrained(folder, runtime.Options{Log: &log}))
	if !strings.Contains(log.String(), "softcap = 30") {
		t.Errorf("got the log %q, want a warning of softcap", &log)
	}
}

func TestTheNamesOfClassesStayText(t *testing.T) {
	names := []string{"\"]) + fail('ran') #", "a\nb \\ é\u2028%s"}
	config := fmt.Sprintf(`{"model_type": "bert", "num_hidden_layers": 1, "architectures": ["BertForSequenceClassification"], "id2label": {"0": %q, "1": %q}}`, names[0], names[1])
	e := must[*runtime.Experiment](t)(runtime.OpenTrained(saved(t, map[string]string{"config.json": config}), runtime.Options{}))
	got := must[params.Value](t)(e.Params.Get("input.test.features.labels.classes"))
	if want := fmt.Sprintf("[%s, %s]", params.Format(params.String(names[0])), params.Format(params.String(names[1]))); params.Format(got) != want {
		t.Errorf("got the classes %s, want %s", params.Format(got), want)
	}
}

func TestGenerationEndsAsTheConfigSaysAndNamesOtherSettings(t *testing.T) {
	generate := func(files map[string]string) (tokens int, log string) {
		var b strings.Builder
		e := must[*runtime.Experiment](t)(runtime.OpenTrained(saved(t, files), runtime.Options{}))
		opts := runtime.GenerateOptions{RunOptions: onCPU, Prompt: "a", MaxTokens: 5}
		opts.Log = &b
		check(t, e.Generate(t.Context(), opts, func(text string) error { tokens += len(strings.Fields(text)); return nil }))
		return tokens, b.String()
	}
	// Its bias makes the model say "b" for ever.
	var file bytes.Buffer
	var entries []safetensors.Entry
	for name, shape := range bigramShapes {
		entries = append(entries, safetensors.Entry{Name: name, DType: safetensors.Float32, Shape: shape})
	}
	check(t, safetensors.Write(&file, entries, func(i int) ([]float32, error) {
		if entries[i].Name == "lm_head.bias" {
			return []float32{6: 1}, nil
		}
		return make([]float32, entries[i].Size()), nil
	}))
	files := map[string]string{weightsFile: file.String(), "config.json": strings.Replace(bigramConfig, "{", `{"eos_token_id": 6, `, 1)}
	if tokens, log := generate(files); tokens > 1 || log != "" {
		t.Errorf("got %d tokens and the log %q, want an end at the first token", tokens, log)
	}
	files["generation_config.json"] = `{"eos_token_id": [3], "repetition_penalty": 1.1, "use_cache": true}`
	if tokens, log := generate(files); tokens != 5 || !strings.Contains(log, "has repetition_penalty = 1.1, which") {
		t.Errorf("got %d tokens and the log %q, want 5 and a warning", tokens, log)
	}
}

func TestAnExportOfAChatModelEndsWithItsAnswer(t *testing.T) {
	folder, export := saved(t, map[string]string{
		"generation_config.json": `{"eos_token_id": 3}`,
		"chat_template.jinja":    "{% for m in messages %}[CLS]{{ m.content }}[MASK]{% endfor %}",
	}), t.TempDir()
	p := must[*runtime.Predictor](t)(predictor(folder, runtime.Options{Sets: []string{"input.test.features.inputs.chat=True"}}))
	defer p.Close()
	check(t, p.ExportHF(t.Context(), export))
	got := strings.Join(strings.Fields(string(must[[]byte](t)(os.ReadFile(filepath.Join(export, "generation_config.json"))))), "")
	if want := `{"eos_token_id":[3,4]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnExportOfAUsersFamilyIsItsSource(t *testing.T) {
	folder, export := saved(t, nil), t.TempDir()
	p := must[*runtime.Predictor](t)(predictor(folder, runtime.Options{}))
	defer p.Close()
	wantError(t, p.ExportHF(t.Context(), folder), "which the model starts from")
	wantError(t, p.ExportHF(t.Context(), saved(t, map[string]string{"chat_template.jinja": "a"})), "chat_template.jinja would be left")
	check(t, p.ExportHF(t.Context(), export)) // An earlier export may be replaced.
	wantError(t, p.ExportHF(t.Context(), saved(t, map[string]string{"adapter_config.json": "{}"})), "holds an adapter")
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
