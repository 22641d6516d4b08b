package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// ExportHF writes a model that started from published weights as a folder that transformers
// loads. It refuses one that has been changed so that transformers would compute something else.
func (p *Predictor) ExportHF(ctx context.Context, dir string) error {
	if p.closed {
		return errClosed
	}
	mapping, err := p.mapping()
	if err != nil {
		return err
	}
	source, err := hub.Open(ctx, mapping.From.Source.Path())
	if err != nil {
		return mapping.From.Errorf("source", "%v", err)
	}
	if err := checkFolder(ctx, dir, source); err != nil {
		return err
	}
	files, err := p.describeForHF(ctx, source, mapping)
	if err != nil {
		return err
	}
	if err := checkLeftovers(dir, files); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	err = atomicfile.Stream(filepath.Join(dir, published.WeightsFile), func(w io.Writer) error {
		return mapping.Write(ctx, w, engine.Averaged{Weights: p.trained.Weights})
	})
	if err != nil {
		return err
	}
	return writeFiles(dir, files)
}

func writeFiles(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), atomicfile.Write(path, files[name])); err != nil {
			return err
		}
	}
	return nil
}

// mapping returns the rules that give the variables that p reads.
func (p *Predictor) mapping() (published.Mapping, error) {
	for _, m := range p.trained.Published {
		if len(published.FitOf([]published.Mapping{m}, published.Shapes(p.variables)).Loaded) > 0 {
			return m, nil
		}
	}
	return published.Mapping{}, usage.Errorf("the model did not start from published weights, so transformers has no class for it; export it as ONNX or as a bundle")
}

// checkFolder refuses a folder in which the export would replace its own source, or be mixed with shards or an adapter.
func checkFolder(ctx context.Context, dir string, source *hub.Model) error {
	path, err := source.Path(ctx, family.ConfigFile)
	if err != nil {
		return err
	}
	theirs, _ := os.Stat(path)
	if ours, err := os.Stat(filepath.Join(dir, family.ConfigFile)); err == nil && os.SameFile(ours, theirs) {
		return usage.Errorf("--output would replace %s, which the model starts from; name another folder", source)
	}
	if _, err := os.Stat(filepath.Join(dir, published.IndexFile)); err == nil {
		return usage.Errorf("%s holds another model, in shards; name another folder", dir)
	}
	if _, err := os.Stat(filepath.Join(dir, family.AdapterFile)); err == nil {
		return usage.Errorf("%s holds an adapter, which transformers would add to the exported weights; name another folder", dir)
	}
	return nil
}

// checkLeftovers refuses a folder with another model's settings, which transformers would read with the export's files.
func checkLeftovers(dir string, files map[string][]byte) error {
	entries, _ := os.ReadDir(dir) // Writing reports what is wrong with it.
	for _, e := range entries {
		if ext := filepath.Ext(e.Name()); (ext == ".json" || ext == ".jinja") && files[e.Name()] == nil && hub.IsModel(dir) {
			return usage.Errorf("%s holds another model, whose %s would be left beside the export; name another folder", dir, e.Name())
		}
	}
	return nil
}

// describeForHF returns the files of an export, but for its weights.
func (p *Predictor) describeForHF(ctx context.Context, source *hub.Model, mapping published.Mapping) (map[string][]byte, error) {
	d, err := family.Describe(ctx, source)
	if err != nil {
		return nil, err
	}
	if name := mapping.From.Architecture; name != "" {
		d.Config["architectures"] = []any{name}
	}
	for _, stale := range []string{"torch_dtype", "num_labels", "_num_labels", "_name_or_path", "problem_type", "finetuning_task"} {
		delete(d.Config, stale)
	}
	d.Config["dtype"] = "float32"
	own := params.Parent(mapping.From.Params()).(*params.Params)
	if classes := p.Classes(); len(classes) > 0 {
		setLabels(d.Config, classes)
	} else if own.Class().Name == "Scorer" {
		setLabels(d.Config, []string{"LABEL_0"})
	}
	d.Tensors = map[string][]int{}
	for _, t := range mapping.Tensors {
		d.Tensors[t.Name] = t.Rule.Shape
	}
	call, err := d.Call(family.Want{}, nil)
	if err != nil {
		return nil, err
	}
	theirs, err := model.OpenCall(call, model.Options{})
	if err != nil {
		return nil, err
	}
	if err := checkSameModel(own, theirs.Resolved(), mapping.From.Under, d.Pools()); err != nil {
		return nil, err
	}
	built, err := theirs.Build()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.describeImages(d, built.Root), p.describeTexts(d, built.Root)); err != nil {
		return nil, err
	}

	files := map[string][]byte{}
	if v := model.Vocabulary(p.task); v != nil && v.Pretrained() != nil {
		maps.Copy(files, v.Pretrained().Files())
	}
	contents := d.FilesOf(call.Head)
	contents[family.ConfigFile] = d.Config
	for name, content := range contents {
		text, err := json.MarshalIndent(content, "", "  ")
		if err != nil {
			return nil, err
		}
		files[name] = append(text, '\n')
	}
	return files, nil
}

func setLabels(config map[string]any, classes []string) {
	names, ids := map[string]any{}, map[string]any{}
	for id, name := range classes {
		names[strconv.Itoa(id)], ids[name] = name, id
	}
	config["id2label"], config["label2id"] = names, ids
}
