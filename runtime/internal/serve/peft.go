package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
	"github.com/lingo/lingo/runtime/internal/usage"
)

const adapterWeightsFile = "adapter_model.safetensors"

// ExportPEFT writes the model's adapters, and any other layers that it has trained, as a folder
// that PEFT lays over the published model. It refuses what [Predictor.ExportHF] does.
func (p *Predictor) ExportPEFT(ctx context.Context, dir string) error {
	if p.closed {
		return errClosed
	}
	if p.unmerged == p.trained {
		return usage.Errorf("the model has no adapters, or they were merged when it became a bundle; export a run that has a lora, or use --format hf")
	}
	mapping, err := p.mapping()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, family.ConfigFile)); err == nil {
		return usage.Errorf("%s holds a whole model; name another folder", dir)
	}
	source, err := hub.Open(ctx, mapping.From.Source.Path())
	if err != nil {
		return mapping.From.Errorf("source", "%v", err)
	}
	whole, err := p.describeForHF(ctx, source, mapping)
	if err != nil {
		return err
	}
	adapter, err := p.adapter(mapping)
	if err != nil {
		return usage.Errorf("%w; export the whole model, with --format hf", err)
	}
	if adapter.Config.Base, adapter.Config.Revision, err = baseOf(source); err != nil {
		return err
	}
	config, err := json.MarshalIndent(adapter.Config, "", "  ")
	if err != nil {
		return err
	}
	var weights bytes.Buffer
	if err := safetensors.Write(&weights, adapter.Entries, func(i int) ([]float32, error) { return adapter.Values[i], nil }); err != nil {
		return err
	}
	files := map[string][]byte{family.AdapterFile: append(config, '\n'), adapterWeightsFile: weights.Bytes()}
	if v := model.Vocabulary(p.task); v != nil && v.Pretrained() != nil {
		maps.Copy(files, v.Pretrained().Files())
	}
	if images, ok := whole[family.ImagesFile]; ok {
		files[family.ImagesFile] = images
	}
	return writeFiles(dir, files)
}

// baseOf returns the name and the revision by which transformers finds a model.
func baseOf(m *hub.Model) (name, revision string, err error) {
	if m.Commit == "" {
		name, err = filepath.Abs(m.Pinned())
		return name, "", err
	}
	return strings.TrimSuffix(strings.TrimPrefix(m.Pinned(), "hf://"), "@"+m.Commit), m.Commit, nil
}

func (p *Predictor) adapter(mapping published.Mapping) (*published.Adapter, error) {
	variables, err := engine.Variables(p.unmerged.Root)
	if err != nil {
		return nil, err
	}
	original, err := p.unmerged.OpenPretrained()
	if err != nil {
		return nil, err
	}
	defer original.Close()
	own, adapters := p.unmerged.Weights, map[string]*ir.Adapter{}
	for _, v := range variables {
		adapters[v.Path] = v.Adapter
	}
	return mapping.Adapter(published.Tuned{Adapters: adapters, Read: engine.Averaged{Weights: own}.Read, Changed: func(name string) (bool, error) {
		if _, exists := own.Shape(name); !exists {
			return false, nil
		}
		if _, loaded := slices.BinarySearch(original.Loaded, name); !loaded {
			return true, nil
		}
		same, err := engine.Equal(own, original, name)
		return !same, err
	}})
}
