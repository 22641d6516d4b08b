package inputs

import (
	"bytes"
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

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

// album writes files that hold the grey pixels 1 2 above 3 4, unless their names say otherwise.
func album(t *testing.T, names ...string) params.File {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, &image.Gray{Pix: []byte{1, 2, 3, 4}, Stride: 2, Rect: image.Rect(0, 0, 2, 2)}); err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	for _, name := range names {
		content, path := file.Bytes(), filepath.Join(root, name)
		if strings.Contains(name, "cut") {
			content = content[:40]
		} else if !strings.HasSuffix(name, ".png") {
			content = []byte("words")
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return params.File{Name: root}
}

func buildFitter(t *testing.T, class string, values, changes config) input.Fitter {
	t.Helper()
	maps.Copy(values, changes)
	in, err := registry.Build[input.Input](node(t, class, values))
	if err != nil {
		t.Fatal(err)
	}
	return in.(input.Fitter)
}

func imageFolder(t *testing.T, folder params.File, changes config) input.Fitter {
	t.Helper()
	return buildFitter(t, "ImageFolder", config{"folder": folder, "shape": shape(2, 2, 1), "batch_size": params.Int(64)}, changes)
}

// spellPass words each sample of a pass as its inputs, times 255, and its label.
func spellPass(t *testing.T, in input.Input, pass input.Pass, cut feed.Shard) (samples []string) {
	t.Helper()
	source, err := in.Open(input.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	var b input.Batch
	for err = source.Start(pass); err == nil; err = source.(feed.ShardReader).ReadShard(&b, cut) {
		if b.Features == nil {
			continue
		}
		inputs, labels := b.Features[0].Data, b.Features[1].Data
		for i, value := range inputs {
			inputs[i] = float32(math.Round(float64(value) * 255))
		}
		for row, values := range slices.Collect(slices.Chunk(inputs, len(inputs)/len(labels))) {
			samples = append(samples, fmt.Sprint(values, labels[row]))
		}
	}
	if failed := source.Close(); !errors.Is(err, io.EOF) || failed != nil {
		t.Fatal(err, failed)
	}
	return samples
}

func TestImageFolderNumbersClassesAsTrainingDoes(t *testing.T) {
	train := imageFolder(t, album(t, "dog/deep/a.png", "cat/b.png", "cat/.DS_Store", "README"), nil)
	test := imageFolder(t, album(t, "dog/c.png"), nil)
	facts, err := train.Fit(input.Limits{})
	if err := errors.Join(err, test.Adopt(facts)); err != nil {
		t.Fatal(err)
	}
	got := slices.Concat(spellPass(t, train, input.Pass{}, feed.Shard{}), spellPass(t, test, input.Pass{}, feed.Shard{}), test.(input.ClassNamer).ClassNames())
	if want := []string{"[1 2 3 4] 0", "[1 2 3 4] 1", "[1 2 3 4] 1", "cat", "dog"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAugmentationIsSeededAndOnlyInTraining(t *testing.T) {
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprintf("a/%d.png", i))
	}
	in := imageFolder(t, album(t, names...), config{"flip": params.Bool(true), "crop_padding": params.Int(1)})
	if got := slices.Compact(spellPass(t, in, input.Pass{}, feed.Shard{})); !slices.Equal(got, []string{"[1 2 3 4] 0"}) {
		t.Errorf("evaluation got %q", got)
	}
	seen := map[string]bool{}
	for epoch := range 5 {
		pass := input.Pass{Training: true, Seed: 7, Epoch: epoch}
		whole := spellPass(t, in, pass, feed.Shard{})
		if halves := slices.Concat(spellPass(t, in, pass, feed.Shard{Ranks: 2}), spellPass(t, in, pass, feed.Shard{Rank: 1, Ranks: 2})); !slices.Equal(whole, halves) {
			t.Errorf("two ranks got %q, want %q", halves, whole)
		}
		for _, sample := range whole {
			seen[strings.NewReplacer("] 0", "", "[", "", " ", "").Replace(sample)] = true
		}
	}
	want := strings.Fields("0001 0012 0020 0103 1234 2040 0300 3400 4000  0010 0021 0002 1030 2143 0204 3000 4300 0400")
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Errorf("got the views %q, want %q", got, want)
	}
}

func TestImageFolderNamesFaults(t *testing.T) {
	for files, want := range map[string]string{
		"a/1.png b/cut.png":       "cut.png cannot be decoded",
		"a/cut.png b/x.gif":       "x.gif is not a PNG, JPEG",
		"a/1.png b/1.png 2.png":   "2.png has no class",
		"a/1.png b/.keep":         "b has no images",
		"README":                  "has no folders",
		"a/1.png b/1.png c/1.png": "3 classes in training (a, b, c), but num_classes is 2",
	} {
		_, err := imageFolder(t, album(t, strings.Fields(files)...), nil).Open(input.Limits{NumClasses: 2})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", files, err, want)
		}
	}
}
