package inputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/picture"
	"github.com/lingo/lingo/runtime/internal/data/seen"
)

// ImageFolder reads images from a folder for each class.
type ImageFolder struct {
	input.PortionBase `doc:"PNG, JPEG, WebP, GIF, BMP and TIFF images, in a folder for each class. They are resized, and pixels are scaled to 0-1."`
	Folder            registry.File `param:"folder,required" doc:"Holds a folder for each class or, for a task without classes, the images themselves."`
	Classes           []string      `param:"classes" minlen:"1" doc:"The folders' names, in the order of their classes. None means those of the training split, sorted."`
	Shape             []int         `param:"shape,required" minlen:"3" maxlen:"3" min:"1" max:"4096" doc:"Height and width to stretch each image to, unless preprocess brings it there, and channels: 1 for grey, or 3 for colour."`
	BatchSize         int           `param:"batch_size,required" min:"1" doc:"Images in a batch. The last batch of an epoch may have fewer."`
	Flip              bool          `param:"flip" doc:"In training, mirror half of the images from left to right."`
	CropPadding       int           `param:"crop_padding" min:"0" doc:"In training, pad each side with this many black pixels, and crop back to shape at a random place."`
	NumBatcherThreads int           `param:"num_batcher_threads,operational" min:"1" max:"256" doc:"Threads that fill and augment batches. The batches are the same for any number."`
	augment.Pipeline

	facts imageFacts
}

type imageFacts struct {
	Classes []string `json:"classes"`
}

func init() { registry.Register(ImageFolder{NumBatcherThreads: 1}) }

// Validate checks the channels, the padding, the portion and the pipeline.
func (m *ImageFolder) Validate() error {
	s := pictureShape(m.Shape)
	if err := checkChannels(&m.Node, m.Shape); err != nil {
		return err
	}
	if side := min(s.Height, s.Width); m.CropPadding >= side {
		return m.Errorf("crop_padding", "got %d, want less than the image's shorter side (%d)", m.CropPadding, side)
	}
	return cmp.Or(checkClasses(&m.Node, m.Classes), m.PortionBase.Validate(), m.PlanFiles(&m.Node, s))
}

// Suits implements [input.Input].
func (m *ImageFolder) Suits(limits input.Limits) error {
	if limits.Regression {
		return m.Errorf("", "an ImageFolder's labels are classes, so it cannot feed a Regressor; use a Classifier, or Npy")
	}
	return cmp.Or(checkClassCount(&m.Node, m.Classes, limits), checkPipelines(m.Pipelines(), m.stored(), limits))
}

// Pipelines implements [augment.Input].
func (m *ImageFolder) Pipelines() map[string]*augment.Pipeline {
	return map[string]*augment.Pipeline{input.Inputs: &m.Pipeline}
}

// Layouts implements [input.Input].
func (m *ImageFolder) Layouts(limits input.Limits) [][]input.Feature {
	return [][]input.Feature{augmented(m.Pipelines(), m.stored(), limits)}
}

// stored returns the layout of a batch before its pipeline.
func (m *ImageFolder) stored() []input.Feature {
	return labelledLayouts(m.BatchSize, m.Shape)[0]
}

// Fit implements [input.Fitter].
func (m *ImageFolder) Fit(limits input.Limits) ([]byte, error) {
	if m.Classes != nil {
		return json.Marshal(imageFacts{m.Classes})
	}
	classes, err := m.classes(limits)
	if err != nil {
		return nil, err
	}
	return json.Marshal(imageFacts{m.namesOf(classes)})
}

// namesOf returns the param classes, or else the names of the folders.
func (m *ImageFolder) namesOf(folders []picture.Class) (names []string) {
	if m.Classes != nil {
		return m.Classes
	}
	for _, class := range folders {
		names = append(names, class.Name)
	}
	return names
}

// Adopt implements [input.Fitter].
func (m *ImageFolder) Adopt(facts []byte) error {
	m.facts = imageFacts{}
	if err := json.Unmarshal(facts, &m.facts); err != nil || len(m.facts.Classes) == 0 {
		return m.Errorf("", "the training split names no classes; make it an ImageFolder too")
	}
	if m.Classes != nil && !slices.Equal(m.Classes, m.facts.Classes) {
		return m.Errorf("classes", "got %q, but training has %q; keep those in every split, so that a class means the same in each", m.Classes, m.facts.Classes)
	}
	return nil
}

// ClassNames implements [input.ClassNamer].
func (m *ImageFolder) ClassNames() []string {
	if m.Classes != nil {
		return m.Classes
	}
	return m.facts.Classes
}

// classes lists the folders. For a task without classes, a folder of images alone counts as one.
func (m *ImageFolder) classes(limits input.Limits) ([]picture.Class, error) {
	root, err := dataset.Folder(m.Folder.Path())
	if err != nil {
		return nil, m.Errorf("folder", "%v", err)
	}
	if limits.NumClasses == 0 && m.Classes == nil {
		if files := picture.Flat(root); files != nil {
			return []picture.Class{{Name: "images", Files: files}}, nil
		}
	}
	classes, err := picture.Classes(root)
	if err != nil {
		return nil, m.Errorf("folder", "%v", err)
	}
	return classes, nil
}

// Open implements [input.Input]. It decodes and resizes every image once.
func (m *ImageFolder) Open(limits input.Limits) (input.Source, error) {
	files, labels, err := m.labelledFiles(limits)
	if err != nil {
		return nil, err
	}
	chosen, err := m.Select(len(files))
	if err != nil {
		return nil, err
	}
	for i, sample := range chosen { // in place, since they ascend
		files[i], labels[i] = files[sample], labels[sample]
	}
	source, err := m.load(files[:len(chosen)], labels, limits)
	if err != nil {
		return nil, m.Errorf("folder", "%v", err)
	}
	return source, nil
}

// labelledFiles numbers the classes as the adopted facts do, or else as its own folders do.
func (m *ImageFolder) labelledFiles(limits input.Limits) (files []string, labels []int, err error) {
	classes, err := m.classes(limits)
	if err != nil {
		return nil, nil, err
	}
	names := m.facts.Classes
	if names == nil {
		names = m.namesOf(classes)
	}
	if limits.NumClasses > 0 && len(names) != limits.NumClasses {
		return nil, nil, m.Errorf("folder", "has %d classes in training (%s), but num_classes is %d", len(names), strings.Join(names, ", "), limits.NumClasses)
	}
	for _, class := range classes {
		label := slices.Index(names, class.Name)
		if label < 0 {
			return nil, nil, m.Errorf("folder", "has the class %q, but those of training are %s", class.Name, strings.Join(names, ", "))
		}
		files = append(files, class.Files...)
		labels = append(labels, slices.Repeat([]int{label}, len(class.Files))...)
	}
	return files, labels, nil
}

// OpenUnlabelled implements [input.UnlabelledOpener], for one image or all beneath a folder.
func (m *ImageFolder) OpenUnlabelled(path string, limits input.Limits) (input.Source, error) {
	files, err := picture.Files(path)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no images", path)
	}
	return m.load(files, make([]int, len(files)), limits)
}

// pictureSource is a source that knows the file of each sample.
type pictureSource struct {
	blockSource
	files []string
}

// SampleNames implements [input.SampleNamer].
func (s pictureSource) SampleNames() []string { return s.files }

func (m *ImageFolder) load(files []string, labels []int, limits input.Limits) (input.Source, error) {
	const chunkFiles = 64
	shape, first := pictureShape(m.Shape), 0
	size := shape.Size()
	pixels, sums, keys, faults := make([]picture.Pixels, len(files)), make([]uint32, len(files)), make([]uint64, len(files)), make([]error, len(files))
	threads := batcher.NewThreads(runtime.GOMAXPROCS(0), func(i int) {
		i += first
		content, err := os.ReadFile(files[i])
		if faults[i] = err; err != nil {
			return
		}
		sums[i], keys[i] = crc32.ChecksumIEEE(content), seen.Key(content)
		if pixels[i], err = m.Decode(content); err != nil {
			faults[i] = fmt.Errorf("%s %w", files[i], err)
		}
	})
	defer threads.Close()
	stored, err := readBlocks(nil, -1, len(files), size, func(keep func([]byte)) error {
		for block := make([]byte, size); first < len(files); first += chunkFiles {
			count := min(chunkFiles, len(files)-first)
			threads.Decode(count)
			for i := first; i < first+count; i++ { // Only deep pixels stay where they are.
				copy(block, pixels[i].Bytes)
				pixels[i].Bytes = nil
				keep(block)
			}
		}
		if cmp.Or(faults...) != nil {
			return summarize(faults)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	fingerprint := spellCRC(crc32.ChecksumIEEE(fmt.Append(nil, sums, labels[:len(files)])))
	fill := func(pass input.Pass, sample int, inputs []float32) float32 {
		stored.use(sample, func(block []byte) {
			m.viewOf(pass, sample).draw(inputs, picture.Pixels{Bytes: block, Deep: pixels[sample].Deep}, shape)
		})
		return float32(labels[sample])
	}
	all := samples{count: len(files), fingerprint: fingerprint, fill: fill, key: func(i int) uint64 { return keys[i] }}
	images := newAugmenter(m.Pipelines(), limits, m.NumBatcherThreads)
	return pictureSource{blockSource{newMemorySource(m.stored(), all, 0, m.NumBatcherThreads), stored, images}, files}, nil
}

// summarize names the first few bad images, so that they need not be found one run at a time.
func summarize(faults []error) error {
	const most = 10
	var lines []string
	for _, fault := range faults {
		if fault != nil {
			lines = append(lines, fault.Error())
		}
	}
	if more := len(lines) - most; more > 0 {
		lines = append(lines[:most], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n  "))
}

// viewOf depends on the seed, the epoch and the sample alone, so a resumed run and every rank draw alike.
func (m *ImageFolder) viewOf(pass input.Pass, sample int) view {
	if !pass.Training {
		return view{}
	}
	var d dice
	d.seed(pass, sample)
	shift := func() int { return d.below(2*m.CropPadding+1) - m.CropPadding }
	return view{down: shift(), right: shift(), mirrored: m.Flip && d.below(2) == 1}
}
