package inputs

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/idx"
)

func weighted(t *testing.T, in *params.Params, weight params.Float, filter params.String) params.Value {
	t.Helper()
	return node(t, "WeightedInput", config{"input": in, "weight": weight, "bprop_variable_filter": filter})
}

// imagesFrom returns an input of n images, whose labels count up from first.
func imagesFrom(t *testing.T, first, n, batchSize int) *params.Params {
	t.Helper()
	labels := make([][]byte, n)
	for i := range labels {
		labels[i] = []byte{byte(first + i)}
	}
	return build(t, config{
		"images":     write(t, "pictures", idx.Encode(numbered(n, 51, 255), 1, 3)),
		"labels":     write(t, "classes", idx.Encode(labels)),
		"batch_size": params.Int(batchSize),
	}).InputBase().Params()
}

func openMix(t *testing.T, within bool, sources ...params.Value) input.Source {
	t.Helper()
	in, err := registry.Build[input.Input](node(t, "MixedInput", config{"sources": params.NewList(sources...), "use_within_batch_mixing": params.Bool(within)}))
	must(t, err)
	must(t, in.Suits(input.Limits{}))
	s, err := in.Open(input.Limits{})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// imageMix draws the labels 0 to 9 three times as often as 100 to 106, and never 200.
func imageMix(t *testing.T, within bool, batchSize int) input.Source {
	t.Helper()
	return openMix(t, within,
		weighted(t, imagesFrom(t, 0, 10, batchSize), 3, ""),
		weighted(t, imagesFrom(t, 100, 7, batchSize), 1, ""),
		weighted(t, imagesFrom(t, 200, 1, batchSize), 0, ""))
}

// readLabels returns those of the next n batches, or of as many as there are.
func readLabels(t *testing.T, s input.Source, n int) (batches [][]float32) {
	t.Helper()
	for b := new(input.Batch); len(batches) < n; {
		err := s.Read(b)
		if err == io.EOF { //nolint:errorlint // it is never wrapped
			break
		}
		must(t, err)
		batches = append(batches, slices.Clone(feature(b.Features, input.Labels).Data))
	}
	return batches
}

func bothWays(t *testing.T, test func(t *testing.T, within bool)) {
	t.Run("across", func(t *testing.T) { test(t, false) })
	t.Run("within", func(t *testing.T) { test(t, true) })
}

func TestMixFollowsTheWeightsAndEachSourceHasItsEpochs(t *testing.T) {
	bothWays(t, func(t *testing.T, within bool) {
		s := imageMix(t, within, 3)
		must(t, s.Start(input.Pass{Training: true, Seed: 1}))
		var (
			seen  [3][]float32
			draws [3]float64
			mixed bool
		)
		for _, batch := range readLabels(t, s, 4000) {
			for row, label := range batch {
				source := int(label) / 100
				seen[source] = append(seen[source], label)
				mixed = mixed || source != int(batch[0])/100
				if within || row == 0 {
					draws[source]++
				}
			}
		}
		if share := draws[0] / (draws[0] + draws[1]); math.Abs(share-0.75) > 0.025 || draws[2] > 0 || mixed != within {
			t.Errorf("got the draws %v, and mixed batches: %v; want 3:1:0, and %v", draws, mixed, within)
		}
		for source, size := range []int{10, 7} {
			epochs := slices.Collect(slices.Chunk(seen[source], size))
			if slices.Equal(epochs[0], epochs[1]) {
				t.Errorf("source %d has the order %v twice", source, epochs[0])
			}
			for _, epoch := range epochs[:len(epochs)-1] {
				if len(slices.Compact(slices.Sorted(slices.Values(epoch)))) != size {
					t.Fatalf("source %d: got the epoch %v, want each sample once", source, epoch)
				}
			}
		}
	})
}

func TestTheSeedDecidesAMixAndSeekingLandsInIt(t *testing.T) {
	bothWays(t, func(t *testing.T, within bool) {
		s, pass := imageMix(t, within, 3), input.Pass{Training: true, Seed: 1}
		must(t, s.Start(pass))
		want := readLabels(t, s, 70)
		for skip := range 60 {
			must(t, s.Start(pass))
			must(t, s.(input.Seeker).Seek(skip))
			if diff := cmp.Diff(want[skip:skip+10], readLabels(t, s, 10)); diff != "" {
				t.Fatalf("after %d batches (-want +got):\n%s", skip, diff)
			}
		}
		must(t, s.Start(input.Pass{Training: true, Seed: 2}))
		if cmp.Equal(want, readLabels(t, s, 70)) {
			t.Error("two seeds give one order")
		}
	})
}

func TestEvaluatingAMixTakesEachShareWhateverTheBatchSize(t *testing.T) {
	want := []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 100, 101, 102, 103}
	bothWays(t, func(t *testing.T, within bool) {
		for _, batchSize := range []int{1, 3, 50} {
			s := imageMix(t, within, batchSize)
			must(t, s.Start(input.Pass{Limit: len(want)}))
			if got := slices.Concat(readLabels(t, s, 100)...); !slices.Equal(got, want) {
				t.Errorf("batches of %d: got %v, want %v", batchSize, got, want)
			}
		}
	})
}

func TestAFilteredBatchNamesItsSource(t *testing.T) {
	s := openMix(t, false, weighted(t, imagesFrom(t, 0, 10, 3), 1, "a"), weighted(t, imagesFrom(t, 100, 7, 2), 1, ""))
	must(t, s.Start(input.Pass{Training: true}))
	var b input.Batch
	for range 20 {
		must(t, s.Read(&b))
		want := make([]float32, 2)
		want[int(feature(b.Features, input.Labels).Data[0])/100] = 1
		if got := feature(b.Features, input.SourceSelected).Data; !slices.Equal(got, slices.Repeat(want, b.Samples)) {
			t.Fatalf("got %v, want %v in each of %d rows", got, want, b.Samples)
		}
	}
	if n := testing.AllocsPerRun(100, func() { _ = s.Read(&b) }); n > 0 {
		t.Errorf("got %v allocations for each batch, want none", n)
	}
}

func TestMixingLinesWithAStream(t *testing.T) {
	bothWays(t, func(t *testing.T, within bool) {
		bytes := node(t, "ByteTokenizer", nil)
		lines := node(t, "TextLines", config{
			"file_pattern": files(t, "A\nTOO LONG\nBCDE\n"), "tokenizer": bytes, "bucket_upper_bound": ints(2, 6), "bucket_batch_limit": ints(4, 2),
		})
		stream := node(t, "TextStream", config{"file_pattern": files(t, "abcdefgh\n"), "tokenizer": bytes, "batch_size": params.Int(2), "seq_len": params.Int(3)})
		batches, skipped := readPass(t, openMix(t, within, weighted(t, lines, 1, ""), weighted(t, stream, 1, "")), input.Pass{Limit: 6})
		var got []string
		for _, b := range batches {
			for _, r := range b.Rows {
				if got = append(got, r.Inputs+">"+r.Labels); r.Continues {
					t.Errorf("%q continues a row", r.Inputs)
				}
			}
		}
		slices.Sort(got)
		if want := "\nA>A\n \nBCDE>BCDE\n abc>bcd def>efg gh>h\n"; strings.Join(got, " ") != want || skipped != 1 {
			t.Errorf("got %q and %d skipped, want %q and 1", got, skipped, want)
		}
	})
}
