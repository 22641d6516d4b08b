// Package inputs holds the input classes that come with lingo.
package inputs

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/idx"
	"github.com/lingo/lingo/runtime/internal/data/seen"
)

// IdxImages reads labelled images from a pair of IDX files.
type IdxImages struct {
	portionedFiles `doc:"Labelled images in MNIST's IDX format, plain or gzip. Pixels are scaled to 0-1, and training shuffles the images each epoch."`
	Images         registry.File `param:"images,required" doc:"File of unsigned bytes, [count, height, width] or [count, height, width, channels]."`
	Labels         registry.File `param:"labels,required" doc:"File of unsigned bytes, [count]: the class of each image, from 0."`
	Shape          []int         `param:"shape,required" minlen:"3" maxlen:"3" min:"1" max:"65536" doc:"Height, width and channels of an image, which the file must agree with."`
	BatchSize      int           `param:"batch_size,required" min:"1" doc:"Images in a batch. The last batch of an epoch may have fewer."`
	namedClasses
	augment.Pipeline
}

func init() { registry.Register(IdxImages{portionedFiles: portionedFiles{NumBatcherThreads: 1}}) }

// Validate checks the names of the classes, the portion and the pipeline.
func (m *IdxImages) Validate() error {
	return cmp.Or(checkClasses(&m.Node, m.Classes), m.PortionBase.Validate(), m.PlanStored(&m.Node, pictureShape(m.Shape)))
}

// Suits implements [input.Input].
func (m *IdxImages) Suits(limits input.Limits) error {
	return cmp.Or(checkClassCount(&m.Node, m.Classes, limits), checkPipelines(m.Pipelines(), m.stored(), limits))
}

// Pipelines implements [augment.Input].
func (m *IdxImages) Pipelines() map[string]*augment.Pipeline {
	return map[string]*augment.Pipeline{input.Inputs: &m.Pipeline}
}

// Layouts implements [input.Input].
func (m *IdxImages) Layouts(limits input.Limits) [][]input.Feature {
	return [][]input.Feature{augmented(m.Pipelines(), m.stored(), limits)}
}

// stored returns the layout of a batch before its pipeline.
func (m *IdxImages) stored() []input.Feature {
	return labelledLayouts(m.BatchSize, m.Shape)[0]
}

// Open implements [input.Input].
func (m *IdxImages) Open(limits input.Limits) (_ input.Source, err error) {
	imageFile, err := openIdx(&m.Node, "images", m.Images)
	if err != nil {
		return nil, err
	}
	defer closeOnError(imageFile.file, &err)
	labelFile, err := openIdx(&m.Node, "labels", m.Labels)
	if err != nil {
		return nil, err
	}
	defer labelFile.close()
	if err := m.checkHeaders(imageFile, labelFile); err != nil {
		return nil, err
	}

	labels, err := labelFile.readAll()
	if err != nil {
		return nil, err
	}
	if err := checkLabels(labelFile, labels, limits.NumClasses); err != nil {
		return nil, err
	}
	chosen, err := m.Select(labels.Len())
	if err != nil {
		return nil, err
	}
	if m.NumSamples != 0 && m.NumSamples != len(chosen) {
		return nil, m.Errorf("num_samples", "got %d, but %s has %d images; write that, or 0 to have them counted", m.NumSamples, portionOf(m.Portion, imageFile.file.Name), len(chosen))
	}
	source, err := m.source(imageFile.file, imageFile.Reader, chosen, labels, m.FlushEveryN, limits)
	if err != nil {
		return nil, imageFile.errorf("%v", err)
	}
	return source, nil
}

// source reads the chosen images of a file, whose name its error's message follows. labels may be nil.
func (m *IdxImages) source(file *dataset.File, r *idx.Reader, chosen []int, labels *idx.Records, flushEveryN int, limits input.Limits) (input.Source, error) {
	var crc uint32 // of the records alone, so that compressing a file changes nothing
	var keys []uint64
	images, err := readBlocks(file, r.Offset, r.Dims[0], r.RecordSize(), func(keep func([]byte)) error {
		return r.Each(func(image []byte) {
			keep(image)
			crc, keys = crc32.Update(crc, crc32.IEEETable, image), append(keys, seen.Key(image))
		})
	})
	if err != nil {
		return nil, err
	}
	for i := 0; labels != nil && i < labels.Len(); i++ {
		crc = crc32.Update(crc, crc32.IEEETable, labels.At(i))
	}
	fill := func(_ input.Pass, sample int, inputs []float32) float32 {
		sample = chosen[sample]
		images.use(sample, func(image []byte) { scalePixels(inputs, image) })
		if labels == nil {
			return 0
		}
		return float32(labels.At(sample)[0])
	}
	all := samples{count: len(chosen), fingerprint: spellCRC(crc), fill: fill, key: func(i int) uint64 { return keys[chosen[i]] }}
	return blockSource{newMemorySource(m.stored(), all, flushEveryN, m.NumBatcherThreads), images, newAugmenter(m.Pipelines(), limits, m.NumBatcherThreads)}, nil
}

func (m *IdxImages) checkHeaders(images, labels *idxFile) error {
	isImages := func(f *idxFile) bool { return len(f.Dims) == 3 || len(f.Dims) == 4 }
	isLabels := func(f *idxFile) bool { return len(f.Dims) == 1 }
	switch {
	case isLabels(images) && isImages(labels):
		return images.errorf("holds labels, and %s holds images; swap the two", labels.file.Name)
	case !isImages(images):
		return images.errorf("has the dimensions %s, want [count, height, width] or [count, height, width, channels]", list(images.Dims))
	case !isLabels(labels):
		return labels.errorf("has the dimensions %s, want [count]", list(labels.Dims))
	}
	count, shape := images.Dims[0], slices.Concat(images.Dims[1:], []int{1})[:3]
	switch {
	case labels.Dims[0] != count:
		return labels.errorf("has %d labels, but %s has %d images; are they of the same split?", labels.Dims[0], images.file.Name, count)
	case !slices.Equal(m.Shape, shape):
		return m.Errorf("shape", "got %s, but the images in %s are %s", list(m.Shape), images.file.Name, list(shape))
	}
	return nil
}

func checkLabels(f *idxFile, labels *idx.Records, numClasses int) error {
	first, largest := -1, 0
	for i := range labels.Len() {
		label := int(labels.At(i)[0])
		if largest = max(largest, label); first < 0 && label >= numClasses {
			first = i
		}
	}
	if numClasses == 0 || first < 0 {
		return nil
	}
	return f.errorf("has the label %d in record %d (counting from 0), want less than num_classes (%d); its labels need num_classes = %d",
		labels.At(first)[0], first, numClasses, largest+1)
}
