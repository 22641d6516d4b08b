package inputs

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/npy"
)

// Npy reads samples and their labels from a pair of NumPy files.
type Npy struct {
	input.PortionBase `doc:"Samples and their labels in two files from numpy.save, for a Classifier or a Regressor."`
	Features          registry.File `param:"features,required" doc:"File of booleans, integers or floats: [count], followed by shape."`
	Labels            registry.File `param:"labels,required" doc:"File of [count] or [count, 1]: each sample's class, from 0, or its target value."`
	Shape             []int         `param:"shape,required" minlen:"1" maxlen:"3" min:"1" max:"1048576" doc:"Shape of one sample. The file must agree, apart from trailing sizes of 1."`
	BatchSize         int           `param:"batch_size,required" min:"1" doc:"Samples in a batch. The last batch of an epoch may have fewer."`
	Scale             float64       `param:"scale" doc:"Multiplies every feature: 1 / 255 brings pixels to 0-1."`

	facts npyFacts
}

type npyFacts struct {
	LabelMean      float64 `json:"label_mean,omitempty"`
	LabelDeviation float64 `json:"label_deviation,omitempty"`
}

func init() { registry.Register(Npy{Scale: 1}) }

// Layouts implements [input.Input].
func (m *Npy) Layouts(input.Limits) [][]input.Feature { return labelledLayouts(m.BatchSize, m.Shape) }

// Fit implements [input.Fitter]. Only quantities have facts: their scale within the portion.
func (m *Npy) Fit(limits input.Limits) ([]byte, error) {
	var facts npyFacts
	if limits.Regression {
		labels, chosen, err := m.readLabels(limits)
		if err != nil {
			return nil, err
		}
		var sum, squares float64
		for _, i := range chosen {
			sum += float64(labels[i])
		}
		facts.LabelMean = sum / float64(len(chosen))
		for _, i := range chosen {
			squares += math.Pow(float64(labels[i])-facts.LabelMean, 2)
		}
		facts.LabelDeviation = math.Sqrt(squares / float64(len(chosen)))
	}
	return json.Marshal(facts)
}

// Adopt implements [input.Fitter].
func (m *Npy) Adopt(facts []byte) error {
	if err := json.Unmarshal(facts, &m.facts); err != nil {
		return m.Errorf("", "cannot use the facts of the training split: %v", err)
	}
	return nil
}

// LabelScale implements [input.LabelScaler].
func (m *Npy) LabelScale() (mean, deviation float64) {
	if m.facts.LabelDeviation <= 0 {
		return m.facts.LabelMean, 1
	}
	return m.facts.LabelMean, m.facts.LabelDeviation
}

// Open implements [input.Input]. It holds both files in memory, as float32.
func (m *Npy) Open(limits input.Limits) (input.Source, error) {
	labels, chosen, err := m.readLabels(limits)
	if err != nil {
		return nil, err
	}
	features, err := m.readFeatures(m.Features.Path())
	if err != nil {
		return nil, m.Errorf("features", "%v", err)
	}
	if len(features) != len(labels) {
		return nil, m.Errorf("labels", "%s has %d labels, but %s has %d samples; are they of the same split?", m.Labels.Path(), len(labels), m.Features.Path(), len(features))
	}
	for i, sample := range chosen { // in place, since they ascend
		features[i], labels[i] = features[sample], labels[sample]
	}
	return m.source(features[:len(chosen)], labels[:len(chosen)]), nil
}

// OpenUnlabelled implements [input.UnlabelledOpener].
func (m *Npy) OpenUnlabelled(path string, _ input.Limits) (input.Source, error) {
	features, err := m.readFeatures(path)
	if err != nil {
		return nil, err
	}
	return m.source(features, make([]float32, len(features))), nil
}

func (m *Npy) source(features [][]float32, labels []float32) input.Source {
	crc := crc32.NewIEEE()
	for _, values := range append(slices.Clip(features), labels) {
		_ = binary.Write(crc, binary.LittleEndian, values) // a hash takes all that it is given
	}
	scale := float32(m.Scale)
	fill := func(_ input.Pass, sample int, inputs []float32) float32 {
		for i, value := range features[sample] {
			inputs[i] = value * scale
		}
		return labels[sample]
	}
	return newMemorySource(m.Layouts(input.Limits{})[0], len(features), spellCRC(crc.Sum32()), 0, 1, fill)
}

// readFeatures returns the values of each sample.
func (m *Npy) readFeatures(path string) ([][]float32, error) {
	a, err := readNpy(path)
	if err != nil {
		return nil, err
	}
	if !hasSamplesOf(a, m.Shape) {
		return nil, fmt.Errorf("%s has the shape %s, want [count] followed by the param shape, %s", path, list(a.Shape), list(m.Shape))
	}
	return slices.Collect(slices.Chunk(a.Data, len(a.Data)/a.Shape[0])), nil
}

// readLabels returns all the labels, and which are in the portion.
func (m *Npy) readLabels(limits input.Limits) (labels []float32, chosen []int, err error) {
	path := m.Labels.Path()
	a, err := readNpy(path)
	if err != nil {
		return nil, nil, m.Errorf("labels", "%v", err)
	}
	if !hasSamplesOf(a, nil) {
		return nil, nil, m.Errorf("labels", "%s has the shape %s, want [count]; for one-hot rows, save their argmax", path, list(a.Shape))
	}
	for i, label := range a.Data {
		if n := limits.NumClasses; n > 0 && (label < 0 || label >= float32(n) || label != float32(int(label))) {
			return nil, nil, m.Errorf("labels", "%s has %v at [%d], want a whole number from 0 and below num_classes (%d)", path, label, i, n)
		}
	}
	chosen, err = m.Select(len(a.Data))
	return a.Data, chosen, err
}

func hasSamplesOf(a npy.Array, shape []int) bool {
	trim := func(dims []int) []int {
		for len(dims) > 0 && dims[len(dims)-1] == 1 {
			dims = dims[:len(dims)-1]
		}
		return dims
	}
	return len(a.Shape) > 0 && slices.Equal(trim(a.Shape[1:]), trim(shape))
}

func readNpy(name string) (npy.Array, error) {
	file, err := dataset.Open(name)
	if err != nil {
		return npy.Array{}, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(file)
	if err != nil {
		return npy.Array{}, err
	}
	a, err := npy.Parse(content)
	if err != nil {
		return npy.Array{}, fmt.Errorf("%s %w", file.Name, err)
	}
	return a, nil
}
