// Package inputs holds the input classes that come with lingo.
package inputs

import (
	"hash/crc32"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/idx"
)

// IdxImages reads labelled images from a pair of IDX files.
type IdxImages struct {
	input.FileBase `doc:"Labelled images in MNIST's IDX format, plain or gzip. Pixels are scaled to 0-1, and training shuffles the images each epoch."`
	Images         registry.File `param:"images,required" doc:"File of unsigned bytes, [count, height, width] or [count, height, width, channels]."`
	Labels         registry.File `param:"labels,required" doc:"File of unsigned bytes, [count]: the class of each image, from 0."`
	Shape          []int         `param:"shape,required" minlen:"3" maxlen:"3" min:"1" max:"65536" doc:"Height, width and channels of an image, which the file must agree with."`
	BatchSize      int           `param:"batch_size,required" min:"1" doc:"Images in a batch. The last batch of an epoch may have fewer."`
}

func init() { registry.Register(IdxImages{FileBase: input.FileBase{NumBatcherThreads: 1}}) }

// Layouts implements [input.Input].
func (m *IdxImages) Layouts(input.Limits) [][]input.Feature {
	return labelledLayouts(m.BatchSize, m.Shape)
}

// Open implements [input.Input]. It holds both files in memory, as bytes.
func (m *IdxImages) Open(limits input.Limits) (input.Source, error) {
	imageFile, err := openIdx(&m.Node, "images", m.Images)
	if err != nil {
		return nil, err
	}
	defer imageFile.close()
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
	images, err := imageFile.readAll()
	if err != nil {
		return nil, err
	}
	fill := func(_ input.Pass, sample int, inputs []float32) float32 {
		scalePixels(inputs, images.At(sample))
		return float32(labels.At(sample)[0])
	}
	return newMemorySource(m.Layouts(limits)[0], images.Len(), fingerprint(images, labels), m.FlushEveryN, m.NumBatcherThreads, fill), nil
}

// fingerprint covers the records alone, so that compressing a file changes nothing.
func fingerprint(files ...*idx.Records) string {
	var crc uint32
	for _, records := range files {
		for i := range records.Len() {
			crc = crc32.Update(crc, crc32.IEEETable, records.At(i))
		}
	}
	return spellCRC(crc)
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
	case m.NumSamples != 0 && m.NumSamples != count:
		return m.Errorf("num_samples", "got %d, but %s has %d images; write that, or 0 to have them counted", m.NumSamples, images.file.Name, count)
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
