package runtime

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/serve/onnx"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// Export writes the model as a bundle, which [OpenTrained] reads with nothing else.
func (p *Predictor) Export(w io.Writer) error {
	learned, err := p.experiment.learnedFiles()
	if err != nil {
		return err
	}
	weights := &checkpoint.Checkpoint{State: p.state}
	for _, name := range slices.Sorted(maps.Keys(p.weights)) {
		weights.Tensors = append(weights.Tensors, checkpoint.Tensor(p.weights[name]))
	}
	return bundle.Write(w, &bundle.Bundle{Manifest: p.manifest, Config: []byte(params.Star(p.experiment.Params)), Weights: weights, Learned: learned})
}

// learnedFiles returns the vocabularies and the facts, as a run folder has them.
func (e *Experiment) learnedFiles() (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for name, facts := range e.facts {
		files[rundir.FactsFileOf(name)] = facts
	}
	for name, vocabulary := range e.vocabularies {
		if files[rundir.VocabularyFileOf(name)], err = vocabulary.Marshal(); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// ExportONNX writes the model as ONNX. Its rows of text have length tokens or,
// for 0, as many as the longest in training.
func (p *Predictor) ExportONNX(w io.Writer, length int) error {
	inferrer := engine.NewInferrer(p.root, p.member.Name)
	switch {
	case length < 0 || length > ir.MaxID:
		return usagef("--length: got %d, want 1 to %d, or 0 for that of training", length, ir.MaxID)
	case length > 0 && inferrer.Time() == 0:
		return usagef("--length has no effect, since the model does not read text")
	}
	// Two sizes of batch show which axes follow it.
	graphs := [2]onnx.Graph{{Batch: 2}, {Batch: 3}}
	for i, g := range graphs {
		f, err := inferrer.Build(g.Batch, cmp.Or(length, inferrer.Time()))
		if err != nil {
			return err
		}
		graphs[i].Inputs, graphs[i].Outputs = onnxPorts(f.Inputs), onnxPorts(f.Outputs)
	}
	metadata, err := p.onnxMetadata()
	if err != nil {
		return err
	}
	dynamic, err := onnx.Write(w, onnx.Model{Graph: graphs[0], Other: &graphs[1], Values: p.values, Progress: p.at, Metadata: metadata})
	if err == nil && !dynamic {
		logf(p.opts.Log, "warning: the model depends on the size of its batch, so in ONNX it takes %d samples at a time", graphs[0].Batch)
	}
	return err
}

// values returns a weight, or else what a variable that no checkpoint holds begins as.
func (p *Predictor) values(v *ir.Variable) []float32 {
	if t, ok := p.weights[v.Path]; ok {
		return t.Data
	}
	values := make([]float32, v.Shape.Size())
	if v.Init != nil {
		v.Init(values)
	}
	return values
}

func onnxPorts(ports []engine.Port) (all []onnx.Port) {
	for _, p := range ports {
		all = append(all, onnx.Port{Name: p.Name, Node: p.Node, IDs: p.IDs})
	}
	return all
}

// onnxMetadata returns what a caller needs in order to prepare inputs and read outputs, each as JSON.
func (p *Predictor) onnxMetadata() (map[string]string, error) {
	learned, err := p.experiment.learnedFiles()
	if err != nil {
		return nil, err
	}
	metadata := map[string]string{
		"vocabulary": string(learned[rundir.VocabularyFileOf(p.member.Name)]),
		"facts":      string(learned[rundir.FactsFileOf(p.member.Name)]),
	}
	maps.DeleteFunc(metadata, func(_, value string) bool { return value == "" })
	if len(p.Classes()) > 0 {
		classes, err := json.Marshal(p.Classes())
		if err != nil {
			return nil, err
		}
		metadata["classes"] = string(classes)
	}
	return metadata, nil
}
