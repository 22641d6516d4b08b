package inputs

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/npy"
	"github.com/lingo/lingo/runtime/internal/data/seen"
)

// Npy reads samples and their labels from a pair of NumPy files.
type Npy struct {
	input.PortionBase `doc:"Samples and their labels in two files from numpy.save, for a Classifier or a Regressor."`
	Features          registry.File `param:"features,required" doc:"File of booleans, integers or floats: [count], followed by shape."`
	Labels            registry.File `param:"labels,required" doc:"File of [count] or [count, 1]: each sample's class, from 0, or its target value. With label_shape, [count] followed by that."`
	Shape             []int         `param:"shape,required" minlen:"1" maxlen:"3" min:"1" max:"1048576" doc:"Shape of one sample. The file must agree, apart from trailing sizes of 1."`
	LabelShape        []int         `param:"label_shape" minlen:"1" maxlen:"3" min:"1" max:"1048576" doc:"Shape of one sample's labels, if it has several. The file must agree, apart from trailing sizes of 1."`
	namedClasses
	BatchSize         int     `param:"batch_size,required" min:"1" doc:"Samples in a batch. The last batch of an epoch may have fewer."`
	Scale             float64 `param:"scale" doc:"Multiplies every feature: 1 / 255 brings pixels to 0-1."`
	NumBatcherThreads int     `param:"num_batcher_threads,operational" min:"1" max:"256" doc:"Threads that fill and augment batches. The batches are the same for any number."`
	augment.Pipeline

	facts npyFacts
}

type npyFacts struct {
	LabelMean      float64 `json:"label_mean,omitempty"`
	LabelDeviation float64 `json:"label_deviation,omitempty"`
}

func init() { registry.Register(Npy{Scale: 1, NumBatcherThreads: 1}) }

// Validate checks the names of the classes, the portion and the pipeline.
func (m *Npy) Validate() error {
	if m.Pipelines() != nil {
		if err := m.PlanStored(&m.Node, pictureShape(m.Shape)); err != nil {
			return cmp.Or(m.CheckChannelsLast(), err)
		}
	} else if len(m.Preprocess)+len(m.Augment) > 0 {
		return m.Errorf("shape", "got %s, want [height, width, channels], since preprocess and augment are for images", list(m.Shape))
	}
	return cmp.Or(checkClasses(&m.Node, m.Classes), m.PortionBase.Validate())
}

// Suits implements [input.Input].
func (m *Npy) Suits(limits input.Limits) error {
	return cmp.Or(checkClassCount(&m.Node, m.Classes, limits), checkPipelines(m.Pipelines(), m.stored(), limits))
}

// Pipelines implements [augment.Input].
func (m *Npy) Pipelines() map[string]*augment.Pipeline {
	if len(m.Shape) != 3 {
		return nil
	}
	return map[string]*augment.Pipeline{input.Inputs: &m.Pipeline}
}

// Layouts implements [input.Input].
func (m *Npy) Layouts(limits input.Limits) [][]input.Feature {
	return [][]input.Feature{augmented(m.Pipelines(), m.stored(), limits)}
}

// stored returns the layout of a batch before its pipeline.
func (m *Npy) stored() []input.Feature {
	layout := labelledLayouts(m.BatchSize, m.Shape)[0]
	layout[1].Shape = append(layout[1].Shape, m.LabelShape...)
	return layout
}

// labelsEach returns how many labels a sample has.
func (m *Npy) labelsEach() int { return rowSize(&m.stored()[1]) }

// Fit implements [input.Fitter]. Only quantities have facts: their scale within the portion.
func (m *Npy) Fit(limits input.Limits) ([]byte, error) {
	var facts npyFacts
	if limits.Regression {
		labels, _, _, err := m.readLabels(limits)
		if err != nil {
			return nil, err
		}
		var sum, squares float64
		for _, label := range labels {
			sum += float64(label)
		}
		facts.LabelMean = sum / float64(len(labels))
		for _, label := range labels {
			squares += math.Pow(float64(label)-facts.LabelMean, 2)
		}
		facts.LabelDeviation = math.Sqrt(squares / float64(len(labels)))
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
	labels, chosen, count, err := m.readLabels(limits)
	if err != nil {
		return nil, err
	}
	file, features, err := m.openFeatures(m.Features.Path())
	if err != nil {
		return nil, m.Errorf("features", "%v", err)
	}
	defer closeOnError(file, &err)
	if features.Len() != count {
		return nil, m.Errorf("labels", "%s has %d labels, but %s has %d samples; are they of the same split?", m.Labels.Path(), count, m.Features.Path(), features.Len())
	}
	source, err := m.source(file, features, chosen, labels, limits)
	if err != nil {
		return nil, m.Errorf("features", "%v", err)
	}
	return source, nil
}

// OpenUnlabelled implements [input.UnlabelledOpener].
func (m *Npy) OpenUnlabelled(path string, limits input.Limits) (_ input.Source, err error) {
	file, features, err := m.openFeatures(path)
	if err != nil {
		return nil, err
	}
	defer closeOnError(file, &err)
	all, _ := new(input.PortionBase).Select(features.Len()) // only a portion can fail
	return m.source(file, features, all, nil, limits)
}

// source serves the chosen samples of a file, with their labels unless those are nil.
func (m *Npy) source(file *dataset.File, features *npy.File, chosen []int, labels []float32, limits input.Limits) (input.Source, error) {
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
		return 0
	}
	all := samples{count: len(chosen), fingerprint: spellCRC(crc.Sum32()), fill: fill, key: func(i int) uint64 { return keys[i] }}
	each := m.labelsEach()
	zeros := make([]float32, each)
	all.labels = func(sample int) []float32 {
		if labels == nil {
			return zeros
		}
		return labels[sample*each:][:each]
	}
	return blockSource{newMemorySource(m.stored(), all, 0, m.NumBatcherThreads), stored, newAugmenter(m.Pipelines(), limits, m.NumBatcherThreads)}, nil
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
		advice := ""
		if s := a.Shape; len(s) == 4 && slices.Equal([]int{s[2], s[3], s[1]}, m.Shape) {
			advice = "; " + augment.MoveChannelsLast
		}
		return nil, nil, fmt.Errorf("%s has the shape %s, want [count] followed by the param shape, %s%s", path, list(a.Shape), list(m.Shape), advice)
	}
	return file, a, err
}

// readLabels returns the labels of the samples in the portion, which those are, and how many the file has.
func (m *Npy) readLabels(limits input.Limits) (labels []float32, chosen []int, count int, err error) {
	path := m.Labels.Path()
	file, a, err := openNpy(path)
	if err != nil {
		return nil, nil, 0, m.Errorf("labels", "%v", err)
	}
	defer func() { _ = file.Close() }() // It was only read.
	if !hasSamplesOf(a, m.LabelShape) {
		want := "[count]; for several labels to a sample, set label_shape, and for one-hot rows, save their argmax"
		if m.LabelShape != nil {
			want = "[count] followed by label_shape, " + list(m.LabelShape)
		}
		return nil, nil, 0, m.Errorf("labels", "%s has the shape %s, want %s", path, list(a.Shape), want)
	}
	if labels, err = a.ReadAll(); err != nil {
		return nil, nil, 0, m.Errorf("labels", "%s %v", file.Name, err)
	}
	if i, want := findBadLabel(labels, limits); i >= 0 {
		if m.LabelShape != nil {
			want += ignoreAdvice(float64(labels[i]), limits)
		}
		return nil, nil, 0, m.Errorf("labels", "%s has %v at %s, want %s", path, labels[i], indexIn(append([]int{a.Len()}, m.LabelShape...), i), want)
	}
	chosen, err = m.Select(a.Len())
	each := m.labelsEach()
	for i, sample := range chosen { // in place, since they ascend
		copy(labels[i*each:], labels[sample*each:][:each])
	}
	return labels[:len(chosen)*each], chosen, a.Len(), err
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
