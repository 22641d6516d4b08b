package inputs

import (
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/idx"
)

type config = map[string]params.Value

func shape(height, width, channels params.Int) params.Value {
	return params.NewList(height, width, channels)
}

func write(t *testing.T, name string, content []byte) params.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	return params.File{Name: path}
}

// numbered returns n records that start with their own number, and go on with rest.
func numbered(n int, rest ...byte) [][]byte {
	records := make([][]byte, n)
	for i := range records {
		records[i] = append([]byte{byte(i)}, rest...)
	}
	return records
}

// build makes an IdxImages of ten images, each its own class, but for the changes.
func build(t *testing.T, changes config) input.Input {
	t.Helper()
	values := config{
		"images":     write(t, "pictures", idx.Encode(numbered(10, 51, 255), 1, 3)),
		"labels":     write(t, "classes", idx.Encode(numbered(10))),
		"shape":      shape(1, 3, 1),
		"batch_size": params.Int(3),
	}
	maps.Copy(values, changes)
	in, err := registry.Build[input.Input](node(t, "IdxImages", values))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// node sets each param in a file of its name, which tells what an error points at.
func node(t *testing.T, className string, values config) *params.Params {
	t.Helper()
	class, _ := registry.Lookup(className)
	p := params.New(class, params.Origin{})
	for name, value := range values {
		if err := p.Set(name, value, params.Origin{Pos: params.Pos{File: name + ".star", Line: 1, Col: 1}}); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func open(t *testing.T, changes config) *feed.Feed {
	t.Helper()
	f, err := feed.Open(build(t, changes), input.Limits{NumClasses: 10})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

func next(t *testing.T, f *feed.Feed) *input.Batch {
	t.Helper()
	b, err := f.Next()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// epoch returns the labels of each batch up to the end of the epoch, and checks
// that the images are theirs.
func epoch(t *testing.T, f *feed.Feed) (batches [][]float32) {
	t.Helper()
	for {
		b := next(t, f)
		labels := b.Features[1].Data
		for row, label := range labels {
			if got, want := b.Features[0].Data[3*row:][:3], []float32{label / 255, 0.2, 1}; !slices.Equal(got, want) {
				t.Errorf("the image labelled %v is %v, want %v", label, got, want)
			}
		}
		if batches = append(batches, slices.Clone(labels)); b.EndsEpoch {
			return batches
		}
	}
}

func TestBatchHasTheLayout(t *testing.T) {
	changes := config{
		"images":     write(t, "colour", idx.Encode(numbered(10, 51, 255), 1, 1, 3)),
		"shape":      shape(1, 1, 3),
		"batch_size": params.Int(2),
	}
	want := []input.Feature{{Name: "inputs", Shape: []int{2, 1, 1, 3}}, {Name: "labels", Shape: []int{2}}}
	if diff := cmp.Diff([][]input.Feature{want}, build(t, changes).Layouts(input.Limits{})); diff != "" {
		t.Errorf("layouts (-want +got):\n%s", diff)
	}
	want[0].Data, want[1].Data = []float32{0, 0.2, 1, 1.0 / 255, 0.2, 1}, []float32{0, 1}
	f := open(t, changes)
	f.Eval(0)
	if diff := cmp.Diff(want, next(t, f).Features); diff != "" {
		t.Errorf("features (-want +got):\n%s", diff)
	}
}

func TestEvalIsExact(t *testing.T) {
	all := []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	for _, batchSize := range []params.Int{1, 3, 10, math.MaxInt32} {
		for _, threads := range []params.Int{1, 2, 5} {
			f := open(t, config{"batch_size": batchSize, "num_batcher_threads": threads, "num_samples": params.Int(10)})
			for samples, want := range map[int]int{0: 10, 1: 1, 7: 7, 10: 10, 11: 10} {
				f.Eval(samples)
				got := slices.Concat(epoch(t, f)...)
				if _, err := f.Next(); !slices.Equal(got, all[:want]) || !errors.Is(err, io.EOF) {
					t.Errorf("%d samples by %d on %d threads: got %v and then %v", samples, batchSize, threads, got, err)
				}
			}
		}
	}
}

func TestTrainingOrder(t *testing.T) {
	order := func(changes config, from input.Position) [][]float32 {
		f := open(t, changes)
		f.Train(from)
		return append(epoch(t, f), epoch(t, f)...)
	}
	unbroken := order(nil, input.Position{})
	first, second := slices.Concat(unbroken[:4]...), slices.Concat(unbroken[4:]...)
	if slices.IsSorted(first) || slices.Equal(first, second) {
		t.Errorf("the epochs %v and %v are not shuffled apart", first, second)
	}
	for _, labels := range [][]float32{first, second} {
		if slices.Sort(labels); !slices.Equal(labels, []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) {
			t.Errorf("an epoch has the images %v, want each once", labels)
		}
	}
	if got := order(config{"random_seed": params.Int(1)}, input.Position{}); cmp.Equal(got, unbroken) {
		t.Error("random_seed has no effect")
	}
	if got := order(config{"num_batcher_threads": params.Int(4)}, input.Position{}); !cmp.Equal(got, unbroken) {
		t.Errorf("4 threads give %v, and 1 gives %v", got, unbroken)
	}
	for i := range unbroken {
		if got := order(nil, input.Position{Epoch: i / 4, Batch: i % 4}); !cmp.Equal(got[:8-i], unbroken[i:]) {
			t.Errorf("resuming at batch %d gives %v, want %v", i, got, unbroken[i:])
		}
	}
}

func TestFlushEveryNCutsTrainingBatches(t *testing.T) {
	for flush, want := range map[params.Int][]int{0: {3, 3, 3, 1}, 4: {3, 1, 3, 1, 2}, 10: {3, 3, 3, 1}, 11: {3, 3, 3, 1}} {
		f := open(t, config{"flush_every_n": flush})
		f.Train(input.Position{})
		for range 2 {
			var got []int
			for _, labels := range epoch(t, f) {
				got = append(got, len(labels))
			}
			if size := f.Size(); !slices.Equal(got, want) || size.Samples != 10 || size.Batches != len(want) || size.Endless {
				t.Errorf("flush_every_n = %d: got batches of %v and %+v, want %v", flush, got, size, want)
			}
		}
	}
}

func TestTrainingAllocatesNothing(t *testing.T) {
	for _, threads := range []params.Int{1, 3} {
		f := open(t, config{"num_batcher_threads": threads})
		f.Train(input.Position{})
		// Each run spans epochs, and counts what the reading goroutines allocate too.
		allocations := testing.AllocsPerRun(50, func() {
			for range 20 {
				if _, err := f.Next(); err != nil {
					t.Fatal(err)
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%d threads: %v allocations in 20 steps", threads, allocations)
		}
	}
}

func TestBadData(t *testing.T) {
	images, labels := idx.Encode(numbered(10, 0, 0), 1, 3), idx.Encode(numbered(10))
	file := func(content []byte) params.File { return write(t, "bad", content) }
	for _, test := range []struct {
		changes     config
		field, want string
	}{
		{config{"images": params.File{Name: "absent"}}, "images", "cannot open absent"},
		{config{"labels": params.File{Name: "data://absent/file"}}, "labels", "cannot find data://absent/file"},
		{config{"images": file(images[:len(images)-1])}, "images", "bad is truncated: it ends after 9 of its 10 records"},
		{config{"labels": file(append(slices.Clone(labels), 0))}, "labels", "bad has more bytes"},
		{config{"labels": file([]byte("0,1,2\n"))}, "labels", "bad is not an IDX file"},
		{config{"images": file(idx.Encode(nil, 1, 3))}, "images", "bad holds no data"},
		{config{"images": file(labels), "labels": file(images)}, "images", "bad holds images; swap the two"},
		{config{"images": file(labels)}, "images", "bad has the dimensions [10], want [count, height, width]"},
		{config{"labels": file(images)}, "labels", "bad has the dimensions [10, 1, 3], want [count]"},
		{config{"labels": file(idx.Encode(numbered(9)))}, "labels", "bad has 9 labels, but"},
		{config{"shape": shape(3, 1, 1)}, "shape", "pictures are [1, 3, 1]"},
		{config{"num_samples": params.Int(9)}, "num_samples", "pictures has 10 images"},
		{config{"num_samples": params.Int(11)}, "num_samples", "pictures has 10 images"},
		{
			config{"labels": file(idx.Encode(append(numbered(8), []byte{10}, []byte{25})))}, "labels",
			"bad has the label 10 in record 8 (counting from 0), want less than num_classes (10); its labels need num_classes = 26",
		},
	} {
		_, err := feed.Open(build(t, test.changes), input.Limits{NumClasses: 10})
		got, ok := errors.AsType[*params.Error](err)
		if !ok || got.Path != test.field || got.Origin.Pos.File != test.field+".star" || !strings.Contains(got.Msg, test.want) {
			t.Errorf("got %v, want an error at %s with %q", err, test.field, test.want)
		}
	}
}

func fashion(folder, part string) config {
	return config{
		"images":     params.File{Name: folder + "/" + part + "-images-idx3-ubyte.gz"},
		"labels":     params.File{Name: folder + "/" + part + "-labels-idx1-ubyte.gz"},
		"shape":      shape(28, 28, 1),
		"batch_size": params.Int(256),
	}
}

func TestBuiltinSample(t *testing.T) {
	for part, want := range map[string]int{"train": 5000, "t10k": 1000} {
		if got, err := feed.Count(build(t, fashion("data://fashion-mnist-sample", part)), input.Limits{}); got != want || err != nil {
			t.Errorf("%s: got %d images and error %v, want %d", part, got, err, want)
		}
	}
}

func TestAllOfFashionMNIST(t *testing.T) {
	const pixels = 60000 * 28 * 28
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f := open(t, fashion(testenv.FashionMNIST(t), "train"))
	f.Train(input.Position{})
	sum := 0.0
	for range 235 {
		for _, pixel := range next(t, f).Features[0].Data {
			sum += float64(pixel)
		}
	}
	runtime.ReadMemStats(&after)
	// The mean that is commonly used to normalise this data.
	if mean := sum / pixels; math.Abs(mean-0.2860) > 1e-4 {
		t.Errorf("the mean pixel is %v, want 0.2860", mean)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > pixels*5/4 {
		t.Errorf("allocated %d bytes for %d pixels", used, pixels)
	}
}
