package serve

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/serve/onnx"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// Export writes the model as a bundle, which OpenTrained reads with nothing else.
func (p *Predictor) Export(w io.Writer) error {
	if p.closed {
		return errClosed
	}
	var names []string
	for _, v := range p.variables {
		names = append(names, v.Path)
	}
	slices.Sort(names)
	if p.unmerged.Tasks.Root.RoundsFrozen() && p.trained != p.unmerged {
		usage.Logf(p.opts.Log, "note: the bundle leaves out frozen_dtype, since rounding a merged matrix can lose what its adapter has learned")
	}
	b := &bundle.Bundle{Manifest: p.manifest, Config: []byte(params.Star(p.trained.Params)), Assets: p.trained.Assets}
	return bundle.Write(w, b, p.trained.Select(names))
}

// ExportONNX writes the model as ONNX. Its rows of text have length tokens or,
// for 0, as many as the longest in training.
func (p *Predictor) ExportONNX(w io.Writer, length int) error {
	if p.closed {
		return errClosed
	}
	inferrer := p.inferrer()
	switch {
	case length < 0 || length > ir.MaxID:
		return usage.Errorf("--length: got %d, want 1 to %d, or 0 for that of training", length, ir.MaxID)
	case length > 0 && inferrer.Time() == 0:
		return usage.Errorf("--length has no effect, since the model does not read text")
	}
	// Two sizes of batch show which axes follow it.
	graphs := [2]onnx.Graph{{Batch: 2}, {Batch: 3}}
	for i, g := range graphs {
		f, err := inferrer.Build(g.Batch, cmp.Or(length, inferrer.Time()))
		if err != nil {
			return err
		}
		graphs[i].Inputs, graphs[i].Outputs = onnxPorts(f.Inputs), onnxPorts(f.Outputs)
		p.addFits(graphs[i].Inputs)
	}
	metadata, err := p.onnxMetadata()
	if err != nil {
		return err
	}
	dynamic, err := onnx.Write(w, onnx.Model{Graph: graphs[0], Other: &graphs[1], Values: p.values, Progress: p.trained.Progress(p.task.Name), Metadata: metadata})
	if err == nil && !dynamic {
		usage.Logf(p.opts.Log, "warning: the model depends on the size of its batch, so in ONNX it takes %d samples at a time", graphs[0].Batch)
	}
	return err
}

// values returns a weight, or else what a variable that no checkpoint holds begins as.
func (p *Predictor) values(v *ir.Variable) ([]float32, error) {
	return engine.Values(engine.Overlay{p.trained.Weights, engine.Initial([]*ir.Variable{v})}, v.Path)
}

func onnxPorts(ports []engine.Port) (all []onnx.Port) {
	for _, p := range ports {
		all = append(all, onnx.Port{Name: p.Name, Node: p.Node, IDs: p.IDs})
	}
	return all
}

// addFits has the model resize and crop the images among its inputs.
func (p *Predictor) addFits(inputs []onnx.Port) {
	images := p.imageInput()
	for i, port := range inputs {
		if pipeline := augment.PipelineOf(images, port.Name); pipeline != nil {
			inputs[i].Fits, inputs[i].Clipped = pipeline.Fits()
		}
	}
}

// onnxMetadata returns what a caller needs in order to prepare inputs and read outputs, each as JSON.
func (p *Predictor) onnxMetadata() (map[string]string, error) {
	metadata := map[string]string{}
	for _, kind := range []string{model.VocabularyAsset, model.StatisticsAsset} {
		if content := p.trained.Assets.Of(kind, p.task.Name); content != nil {
			metadata[kind] = string(content)
		}
	}
	if len(p.Classes()) > 0 {
		classes, err := json.Marshal(p.Classes())
		if err != nil {
			return nil, err
		}
		metadata["classes"] = string(classes)
	}
	return metadata, nil
}
