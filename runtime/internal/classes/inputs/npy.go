package inputs

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/npy"
	"github.com/lingo/lingo/runtime/internal/data/seen"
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

// Open implements [input.Input].
func (m *Npy) Open(limits input.Limits) (_ input.Source, err error) {
	labels, chosen, err := m.readLabels(limits)
	if err != nil {
		return nil, err
	}
	file, features, err := m.openFeatures(m.Features.Path())
	if err != nil {
		return nil, m.Errorf("features", "%v", err)
	}
	defer closeOnError(file, &err)
	if features.Len() != len(labels) {
		return nil, m.Errorf("labels", "%s has %d labels, but %s has %d samples; are they of the same split?", m.Labels.Path(), len(labels), m.Features.Path(), features.Len())
	}
	for i, sample := range chosen { // in place, since they ascend
		labels[i] = labels[sample]
	}
	source, err := m.source(file, features, chosen, labels[:len(chosen)])
	if err != nil {
		return nil, m.Errorf("features", "%v", err)
	}
	return source, nil
}

// OpenUnlabelled implements [input.UnlabelledOpener].
func (m *Npy) OpenUnlabelled(path string, _ input.Limits) (_ input.Source, err error) {
	file, features, err := m.openFeatures(path)
	if err != nil {
		return nil, err
	}
	defer closeOnError(file, &err)
	all, _ := new(input.PortionBase).Select(features.Len()) // only a portion can fail
	return m.source(file, features, all, make([]float32, len(all)))
}

// source serves the chosen samples of a file, each with a label.
func (m *Npy) source(file *dataset.File, features *npy.File, chosen []int, labels []float32) (input.Source, error) {
	crc, keys := crc32.NewIEEE(), make([]uint64, 0, len(chosen))
	stored, err := readBlocks(file, features.Offset, features.Len(), features.SampleBytes, func(keep func([]byte)) error {
		var sample int
		var encoded []byte
		return features.Each(func(block []byte, values []float32) {
			if keep(block); len(keys) < len(chosen) && chosen[len(keys)] == sample {
				encoded = appendFloats(encoded[:0], values)
				_, _ = crc.Write(encoded) // a hash takes all that it is given
				keys = append(keys, seen.Key(encoded))
			}
			sample++
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%s %w", file.Name, err)
	}
	_, _ = crc.Write(appendFloats(nil, labels))
	scale := float32(m.Scale)
	fill := func(_ input.Pass, sample int, inputs []float32) float32 {
		stored.use(chosen[sample], func(block []byte) { features.Decode(inputs, block) })
		for i := range inputs {
			inputs[i] *= scale
		}
		return labels[sample]
	}
	all := samples{count: len(chosen), fingerprint: spellCRC(crc.Sum32()), fill: fill, key: func(i int) uint64 { return keys[i] }}
	return blockSource{newMemorySource(m.Layouts(input.Limits{})[0], all, 0, 1), stored}, nil
}

func appendFloats(encoded []byte, values []float32) []byte {
	for _, x := range values {
		encoded = binary.LittleEndian.AppendUint32(encoded, math.Float32bits(x))
	}
	return encoded
}

func (m *Npy) openFeatures(path string) (*dataset.File, *npy.File, error) {
	file, a, err := openNpy(path)
	if err == nil && !hasSamplesOf(a, m.Shape) {
		_ = file.Close() // It was only read.
		return nil, nil, fmt.Errorf("%s has the shape %s, want [count] followed by the param shape, %s", path, list(a.Shape), list(m.Shape))
	}
	return file, a, err
}

// readLabels returns all the labels, and which are in the portion.
func (m *Npy) readLabels(limits input.Limits) (labels []float32, chosen []int, err error) {
	path := m.Labels.Path()
	file, a, err := openNpy(path)
	if err != nil {
		return nil, nil, m.Errorf("labels", "%v", err)
	}
	defer func() { _ = file.Close() }() // It was only read.
	if !hasSamplesOf(a, nil) {
		return nil, nil, m.Errorf("labels", "%s has the shape %s, want [count]; for one-hot rows, save their argmax", path, list(a.Shape))
	}
	if labels, err = a.ReadAll(); err != nil {
		return nil, nil, m.Errorf("labels", "%s %v", file.Name, err)
	}
	for i, label := range labels {
		if n := limits.NumClasses; n > 0 && (label < 0 || label >= float32(n) || label != float32(int(label))) {
			return nil, nil, m.Errorf("labels", "%s has %v at [%d], want a whole number from 0 and below num_classes (%d)", path, label, i, n)
		}
	}
	chosen, err = m.Select(len(labels))
	return labels, chosen, err
}

func hasSamplesOf(a *npy.File, shape []int) bool {
	trim := func(dims []int) []int {
		for len(dims) > 0 && dims[len(dims)-1] == 1 {
			dims = dims[:len(dims)-1]
		}
		return dims
	}
	return len(a.Shape) > 0 && slices.Equal(trim(a.Shape[1:]), trim(shape))
}

func openNpy(name string) (_ *dataset.File, _ *npy.File, err error) {
	file, err := dataset.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer closeOnError(file, &err)
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	a, err := npy.Open(file, info.Size())
	if err != nil {
		return nil, nil, fmt.Errorf("%s %w", file.Name, err)
	}
	return file, a, nil
}
