package inputs_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/idx"
	"github.com/lingo/lingo/runtime/internal/model"
)

// Each of these makes an input of the same seven grey images of 4 by 4, each its own class.
const imageInputs = `
def idx(**k): return IdxImages(images = "x.idx", labels = "y.idx", shape = [4, 4, 1], batch_size = 5, **k)
def npy(labels = "y.npy", scale = 1 / 255, **k): return Npy(features = "x.npy", labels = labels, shape = [4, 4, 1], batch_size = 5, scale = scale, **k)
def folder(shape = [4, 4, 1], **k): return ImageFolder(folder = "photos", shape = shape, batch_size = 5, **k)
def records(num_batcher_threads = 1, **k):
    features = {"inputs": ImageFeature(shape = [4, 4, 1], **k), "labels": ClassFeature()}
    return Records(file_pattern = "photos.csv", features = features, batch_size = 5, num_batcher_threads = num_batcher_threads)
def pairs(**k):
    features = {"inputs": ImageFeature(shape = [4, 4, 1], **k), "labels": ImageFeature(shape = [4, 4, 1])}
    return Regressor(input = {"train": Records(file_pattern = "pairs.csv", features = features, batch_size = 5)})
def masks(**k): return npy(labels = "x.npy", label_shape = [4, 4], **k)
def segment(mask = {}, num_classes = 200, ignore_index = None, **k):
    features = {"inputs": ImageFeature(**dict({"shape": [4, 4, 1]}, **k)), "labels": ImageFeature(**dict({"column": "inputs", "shape": k.get("shape", [4, 4, 1])}, **mask))}
    return Classifier(input = {"train": Records(file_pattern = "photos.csv", features = features, batch_size = 5)}, num_classes = num_classes, ignore_index = ignore_index)
def classify(train, num_classes = 7, **more): return Classifier(input = dict(train = train, **more), layers = [Flatten()], num_classes = num_classes)
`

func npyBytes(dims string, values []byte) []byte {
	header := "{'descr': '|u1', 'fortran_order': False, 'shape': (" + dims + ")}\n"
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), []byte(header), values)
}

// writeImages goes to a folder with the files of imageInputs. Pixel j of image i is 1 + 16i + j.
func writeImages(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	files, table, pairs := map[string][]byte{}, "inputs,labels\n", "inputs,labels\n"
	var images, labels [][]byte
	for i := range byte(7) {
		grey := image.NewGray(image.Rect(0, 0, 4, 4))
		for j := range grey.Pix {
			grey.Pix[j] = 1 + 16*i + byte(j)
		}
		var file bytes.Buffer
		check(t, png.Encode(&file, grey))
		name := fmt.Sprintf("photos/%d/a.png", i)
		files[name], table = file.Bytes(), table+fmt.Sprintf("%s,%d\n", name, i)
		pairs += name + "," + name + "\n"
		images, labels = append(images, grey.Pix), append(labels, []byte{i})
	}
	maps.Copy(files, map[string][]byte{
		"photos.csv": []byte(table), "pairs.csv": []byte(pairs), "x.idx": idx.Encode(images, 4, 4), "y.idx": idx.Encode(labels),
		"x.npy": npyBytes("7, 4, 4", slices.Concat(images...)), "y.npy": npyBytes("7,", slices.Concat(labels...)),
	})
	for name, content := range files {
		check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, content, 0o666)))
	}
}

// readImages returns the rows of each feature in a pass of an experiment's training input, as so many ranks read them.
func readImages(t *testing.T, experiment string, pass input.Pass, ranks int) (map[string][][]float32, error) {
	t.Helper()
	check(t, os.WriteFile("exp.star", []byte(imageInputs+"experiment = "+experiment), 0o666))
	c, err := model.Open("exp.star", model.Options{})
	check(t, err)
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	if m, err = m.Fit(); err != nil {
		return nil, err
	}
	in, limits := m.Tasks.Root.Input["train"], m.Root.InputLimits()
	if err := in.Suits(limits); err != nil {
		return nil, err
	}
	sources := make([]input.Source, ranks)
	for rank := range sources {
		if sources[rank], err = in.Open(limits); err != nil {
			return nil, err
		}
		t.Cleanup(func() { check(t, sources[rank].Close()) })
		check(t, sources[rank].Start(pass))
	}
	rows := map[string][][]float32{}
	for {
		for rank, source := range sources {
			var b input.Batch
			if err := source.(feed.ShardReader).ReadShard(&b, feed.Shard{Rank: rank, Ranks: ranks}); errors.Is(err, io.EOF) {
				return rows, nil
			} else if err != nil {
				return nil, err
			}
			for i, f := range b.Features {
				equal(t, f.Shape[1:], in.Layouts(limits)[0][i].Shape[1:])
				if !b.Share.StandIn {
					rows[f.Name] = slices.AppendSeq(rows[f.Name], slices.Chunk(f.Data, len(f.Data)/f.Shape[0]))
				}
			}
		}
	}
}

func mustReadImages(t *testing.T, experiment string, pass input.Pass, ranks int) map[string][][]float32 {
	t.Helper()
	rows, err := readImages(t, experiment, pass, ranks)
	check(t, err)
	return rows
}

func levels(row []float32) (all []float32) {
	for _, x := range row {
		all = append(all, float32(math.Round(255*float64(x))))
	}
	return all
}

func TestAugmentationIsTheSameForAnyThreadsAndRanks(t *testing.T) {
	writeImages(t)
	const recipe = `classify(%s(num_batcher_threads = %d, augment = [RandomCrop(size = [2, 2], padding = 1), RandomResizedCrop(), RandomHorizontalFlip(),
		RandomVerticalFlip(), ColorJitter(brightness = 0.2), RandomErasing(noise = True), MixUp(), CutMix()]))`
	for _, kind := range []string{"idx", "npy", "folder", "records"} {
		read := func(pass input.Pass, threads, ranks int) map[string][][]float32 {
			return mustReadImages(t, fmt.Sprintf(recipe, kind, threads), pass, ranks)
		}
		var earlier [][]float32
		for epoch := range 3 {
			pass := input.Pass{Training: true, Seed: 3, Epoch: epoch}
			want := read(pass, 1, 1)
			equal(t, read(pass, 2, 3), want)
			if slices.ContainsFunc(earlier, func(row []float32) bool { return slices.Equal(row, want["inputs"][0]) }) {
				t.Errorf("%s repeats %v in another epoch", kind, want["inputs"][0])
			}
			earlier = append(earlier, want["inputs"]...)
		}
		steady := read(input.Pass{}, 1, 1)
		equal(t, levels(steady["inputs"][1]), []float32{22, 23, 26, 27})
		equal(t, steady[input.MixedLabels][1], []float32{0, 1, 0, 0, 0, 0, 0})
	}
}

func TestMixedLabelsSayWhatAnImageShows(t *testing.T) {
	writeImages(t)
	for _, mixer := range []string{"MixUp", "CutMix"} {
		blended := 0
		for epoch := range 4 {
			rows := mustReadImages(t, "classify(idx(augment = ["+mixer+"()]))", input.Pass{Training: true, Epoch: epoch}, 1)
			for i, shares := range rows[input.MixedLabels] {
				got, want := 0.0, 8.5 // the mean of image 0
				for _, x := range rows["inputs"][i] {
					got += 255 * float64(x) / 16
				}
				for class, share := range shares {
					want += 16 * float64(class) * float64(share)
				}
				if math.Abs(got-want) > 1e-3 {
					t.Errorf("%s: the mean pixel is %v, but the labels %v make it %v", mixer, got, shares, want)
				}
				if slices.Max(shares) < 1 {
					blended++
				}
			}
		}
		if blended == 0 {
			t.Errorf("%s blended nothing", mixer)
		}
	}
}

func TestLabelsMoveWithTheirPixels(t *testing.T) {
	writeImages(t)
	const moves = "preprocess = [CenterCrop(size = [3, 4])], augment = [RandomCrop(padding = 1), RandomHorizontalFlip(), %s]"
	pass := input.Pass{Training: true}
	rows := mustReadImages(t, "classify(masks("+fmt.Sprintf(moves, "RandomVerticalFlip()")+"), 200)", pass, 1)
	for i, labels := range rows["labels"] {
		equal(t, labels, levels(rows["inputs"][i]))
	}
	resized := fmt.Sprintf(moves, "RandomResizedCrop(size = [5, 5])")
	rows = mustReadImages(t, "Regressor(input = {'train': masks(scale = 1, "+resized+")})", pass, 1)
	equal(t, rows["labels"], rows["inputs"])
	for _, class := range slices.Concat(mustReadImages(t, "classify(masks("+resized+"), 200)", pass, 1)["labels"]...) {
		if class != float32(int(class)) {
			t.Fatalf("got the class %v, which was interpolated", class)
		}
	}
}

func TestPairsOfImagesAreCroppedTogether(t *testing.T) {
	writeImages(t)
	for epoch := range 8 { // The features are in a map, whose order varies.
		rows := mustReadImages(t, "pairs(augment = [RandomCrop(size = [2, 3])])", input.Pass{Training: true, Epoch: epoch}, 1)
		equal(t, rows["labels"], rows["inputs"])
	}
}

func TestAMaskFollowsItsImageAndIsNeverInterpolated(t *testing.T) {
	writeImages(t)
	first := func(experiment string) []float32 { return mustReadImages(t, experiment, input.Pass{}, 1)["labels"][0] }
	equal(t, first("segment(shape = [2, 2, 1])"), []float32{6, 8, 14, 16})
	equal(t, first("segment(shape = [2, 2, 1], preprocess = [CenterCrop(size = [2, 2])])"), []float32{6, 7, 10, 11})

	rows, void := mustReadImages(t, "segment(ignore_index = 255, augment = [RandomCrop(size = [3, 3], padding = 3, fill = 1)])", input.Pass{Training: true}, 1), 0
	for i, labels := range rows["labels"] {
		equal(t, labels, levels(rows["inputs"][i]))
		if slices.Contains(labels, 255) {
			void++
		}
	}
	if void == 0 {
		t.Error("no crop reached the padding")
	}
}

func TestPipelinesNameTheirFaults(t *testing.T) {
	writeImages(t)
	for experiment, want := range map[string]string{
		"segment(num_classes = 7)":                                                                                "a.png has 7 at [1, 2], want a whole number from 0 and below num_classes (7)",
		"segment({'shape': [2, 2, 1]})":                                                                           "labels.shape: got [2, 2, 1], want the height and width of the feature inputs",
		"segment({'preprocess': [Resize(size = [4, 4])]})":                                                        "a mask is resized and cropped as the feature inputs is",
		"classify(idx(augment = [RandomCrop(size = [7, 4], padding = 1)]))":                                       "input.train.augment[0].size: got [7, 4], but the image with its padding is [6, 6]",
		"classify(npy(preprocess = [Resize(shorter = 3), CenterCrop(size = [4, 3])]))":                            "preprocess[1].size: each image is [3, 3] before its crop",
		"classify(folder(preprocess = [Resize(shorter = 3), CenterCrop(size = [4, 4])]))":                         "preprocess[1].size: got [4, 4], but Resize makes the shorter side 3",
		"classify(folder(shape = [5, 5, 1], preprocess = [CenterCrop(size = [5, 5])]))":                           "a.png is [4, 4] before its crop",
		"classify(records(preprocess = [Resize(shorter = 4)]))":                                                   "must bring every image to shape",
		"classify(idx(preprocess = [CenterCrop(size = [2, 2]), Resize(shorter = 4)]))":                            "preprocess[1]: is out of place",
		"classify(idx(preprocess = [Normalize(mean = [0, 0, 0], std = [1])]))":                                    "mean: has 3 numbers",
		"classify(idx(preprocess = [Normalize(mean = [0], std = [2])]), test = idx())":                            "input.test.preprocess: does not normalize as input.train does",
		"pairs(preprocess = [Resize(shorter = 6), CenterCrop(size = [4, 4])])":                                    "features.labels.preprocess: shows another part of each file",
		"classify(idx(augment = [MixUp(), RandomErasing()]))":                                                     "put those last",
		"classify(idx(augment = [ColorJitter(hue = 0.1)]))":                                                       "hue: has no effect on grey",
		"classify(npy(scale = 1, augment = [ColorJitter(contrast = 0.1)]))":                                       "needs pixels from 0 to 1",
		"classify(masks(augment = [CutMix()]), 200)":                                                              "need labels for a whole image",
		"classify(npy(label_shape = [2, 2], augment = [RandomVerticalFlip()]))":                                   "cannot move the labels of shape [2, 2]",
		"Regressor(input = {'train': idx(augment = [MixUp()])})":                                                  "only the inputs of a Classifier",
		"classify(idx(classes = list('abcdefg'.elems())), test = npy(classes = list('bacdefg'.elems())))":         "input.test.classes: got",
		"classify(Npy(features = 'x.npy', labels = 'y.npy', shape = [16], batch_size = 1, augment = [CutMix()]))": "want [height, width, channels]",
	} {
		if _, err := readImages(t, experiment, input.Pass{Training: true}, 1); !strings.Contains(cmp.Or(err, io.EOF).Error(), want) {
			t.Errorf("%s: got %v, want %q", experiment, err, want)
		}
	}
}
