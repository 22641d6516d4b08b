package augment

import (
	"encoding/json"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

// reference is what testdata/reference.py prints.
type reference struct {
	File  []byte
	Image []float32
	Files map[string][]byte
	Edits map[string][]float32
	Draws map[string][][]float64
}

var photo = picture.Shape{Height: 13, Width: 22, Channels: 3}

func TestAgainstTorchvision(t *testing.T) {
	cmd := exec.Command(testenv.Python(t, "torchvision", "PIL"), "testdata/reference.py")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var r reference
	if err := json.Unmarshal(output, &r); err != nil {
		t.Fatal(err)
	}
	t.Run("files", r.testFiles)
	t.Run("edits", r.testEdits)
	t.Run("draws", r.testDraws)
}

func (r *reference) testFiles(t *testing.T) {
	for name, f := range map[string]picture.Fit{
		"shrunk":         {Size: image.Pt(9, 5), Filter: picture.Bilinear},
		"shrunk bicubic": {Size: image.Pt(9, 5), Filter: picture.Bicubic},
		"grown bicubic":  {Size: image.Pt(22, 31), Filter: picture.Bicubic},
		"shorter":        {Shorter: 8, Filter: picture.Bicubic, Crop: image.Pt(6, 5)},
		"rounded down":   {Shorter: 8, Filter: picture.Bilinear, Crop: image.Pt(6, 5), RoundDown: true},
		"cropped":        {Crop: image.Pt(17, 10)},
	} {
		got, err := picture.DecodeFitted(r.File, 3, f)
		if diff := cmp.Diff(r.Files[name], got.Bytes); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func (r *reference) testEdits(t *testing.T) {
	box, size := image.Rect(3, 2, 18, 9), image.Pt(6, 9)
	edits := map[string]edit{
		"mirrored":             (&RandomHorizontalFlip{flip{P: 1}}).draw(rand.Float64, photo),
		"upside down":          (&RandomVerticalFlip{flip{P: 1}}).draw(rand.Float64, photo),
		"resized crop":         view{from: box, size: size, kept: image.Rectangle{Max: size}, filter: picture.Bilinear},
		"resized crop bicubic": view{from: box, size: size, kept: image.Rectangle{Max: size}, filter: picture.Bicubic},
		"brightness":           jitter{{adjustBrightness, 1.3}},
		"contrast":             jitter{{adjustContrast, 1.4}},
		"saturation":           jitter{{adjustSaturation, 1.5}},
		"hue":                  jitter{{adjustHue, -0.3}},
		"erased":               erasure{box: image.Rect(3, 2, 8, 6), value: 0.5},
	}
	for _, mode := range []padding{constant, edge, reflect, symmetric} {
		edits[string(mode)] = view{from: whole(photo).Inset(-3), padding: mode, fill: 0.25}
	}
	n := &Normalize{Mean: []float64{0.5, 0.4, 0.3}, Std: []float64{0.2, 0.3, 0.4}}
	for name, e := range edits {
		got := e.apply(Image{Shape: photo, Values: slices.Clone(r.Image)}, n)
		if diff := cmp.Diff(r.Edits[name], got.Values, cmpopts.EquateApprox(0, 1e-5)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// byDefault builds a class with none of its params set.
func byDefault[T any](t *testing.T, name string) T {
	t.Helper()
	class, _ := registry.Lookup(name)
	built, err := registry.Build[T](params.New(class, params.Origin{}))
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func (r *reference) testDraws(t *testing.T) {
	d, grey := Dice(rand.New(rand.NewPCG(1, 2)).Float64), picture.Shape{Height: 13, Width: 22, Channels: 1}
	boxOf := func(e editor, padding int) func() []float64 {
		return func() []float64 {
			box := e.draw(d, photo).(view).from
			return []float64{float64(box.Min.Y + padding), float64(box.Min.X + padding), float64(box.Dy()), float64(box.Dx())}
		}
	}
	mixed := func(m mixer) func() []float64 {
		return func() []float64 {
			mix, own, labels, sum := m.mix(d, grey), picture.NewImage[float32](grey), []float32{1}, 0.0
			mix.Images(own, Image{Shape: grey, Values: slices.Repeat([]float32{1}, grey.Size())})
			mix.Labels(labels, []float32{0})
			for _, x := range own.Values {
				sum += float64(x)
			}
			return []float64{float64(labels[0]), sum / float64(grey.Size()), float64(own.Values[0])}
		}
	}
	erasing := byDefault[editor](t, "RandomErasing")
	for name, draw := range map[string]func() []float64{
		"crop":         boxOf(&RandomCrop{Size: []int{11, 22}, Padding: 2}, 2),
		"resized crop": boxOf(byDefault[editor](t, "RandomResizedCrop"), 0),
		"fallback":     boxOf(&RandomResizedCrop{Scale: []float64{1, 1}, Ratio: []float64{0.5, 1}}, 0),
		"mixup":        mixed(&MixUp{mixing{Alpha: 0.3}}),
		"cutmix":       mixed(byDefault[mixer](t, "CutMix")),
		"erasing": func() []float64 {
			box := erasing.draw(d, grey).(erasure).box
			return []float64{float64(box.Dy()), float64(box.Dx())}
		},
		"jitter": func() []float64 {
			j := (&ColorJitter{Brightness: 1.5, Contrast: 0.3, Hue: 0.1}).draw(d, photo).(jitter)
			return []float64{j[0].by, j[2].by}
		},
	} {
		want, got := r.Draws[name], make([][]float64, 20_000)
		for i := range got {
			got[i] = draw()
		}
		// The two-sample test of Kolmogorov and Smirnov, at a level of 1 in 10,000.
		limit := 2.23 * math.Sqrt(1/float64(len(got))+1/float64(len(want)))
		for i := range want[0] {
			if distance := stat.KolmogorovSmirnov(sortedColumn(got, i), nil, sortedColumn(want, i), nil); distance > limit {
				t.Errorf("%s: the distributions of number %d are %.3f apart, want at most %.3f", name, i, distance, limit)
			}
		}
	}
}

// sortedColumn rounds, so that values that float32 blurs count as equal.
func sortedColumn(rows [][]float64, i int) (column []float64) {
	for _, row := range rows {
		column = append(column, math.Round(row[i]*1e3))
	}
	slices.Sort(column)
	return column
}
