package onnx_test

import (
	"bytes"
	"image"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/internal/data/picture"
	"github.com/lingo/lingo/runtime/internal/serve/onnx/onnxtest"
)

// The model gives back what its layers would see. Only the evaluated split has the first crop.
const seeingModel = `
def images(*preprocess, **more):
    stem = "data://fashion-mnist-sample/t10k-"
    preprocess = list(preprocess) + [Normalize(mean = [0.25], std = [0.5])]
    return IdxImages(images = stem + "images-idx3-ubyte.gz", labels = stem + "labels-idx1-ubyte.gz", shape = [28, 28, 1], batch_size = 2, preprocess = preprocess, **more)

See = task(forward = lambda p, scope, batch: {"loss": scope.weight("w", [1]) * batch["labels"], "seen": batch["inputs"]})
shrink = [RandomResizedCrop(size = [5, 7])]
experiment = See(train = Train(max_steps = 1, learning_rate = 0.1), input = {
    "train": images(augment = shrink),
    "test": images(Resize(shorter = 19, interpolation = "bicubic"), CenterCrop(size = [12, 16]), augment = shrink),
})
`

func TestTheModelResizesCropsAndNormalizes(t *testing.T) {
	python := testenv.Python(t, "onnxruntime")
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("see.star", []byte(seeingModel), 0o666))
	var file bytes.Buffer
	must(t, brieflyTrained(t, "see").ExportONNX(&file, 0))

	var cases []onnxtest.Case
	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range []picture.Shape{{Height: 28, Width: 28, Channels: 1}, {Height: 61, Width: 47, Channels: 1}, {Height: 9, Width: 14, Channels: 1}} {
		x := picture.NewImage[float32](s)
		for i := range x.Values {
			x.Values[i] = random.Float32()
		}
		want := x
		for _, f := range []picture.Fit{{Shorter: 19, Filter: picture.Bicubic, Crop: image.Pt(16, 12)}, {Size: image.Pt(7, 5), Filter: picture.Bilinear}} {
			size, kept, err := f.Plan(want.Shape)
			must(t, err)
			want = picture.Resize(want, size, kept, f.Filter)
		}
		for i, pixel := range want.Values {
			want.Values[i] = (pixel - 0.25) / 0.5
		}
		cases = append(cases, onnxtest.Case{
			Inputs: map[string]onnxtest.Tensor{"inputs": {Shape: []int{1, s.Height, s.Width, 1}, Data: x.Values}},
			Want:   map[string]onnxtest.Tensor{"seen": {Shape: []int{1, 5, 7, 1}, Data: want.Values}},
		})
	}
	onnxtest.Check(t, python, file.Bytes(), cases...)
}
