package inputs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

func byteArray(t *testing.T, dims string, values ...byte) params.File {
	t.Helper()
	header := "{'descr': '|i1', 'fortran_order': False, 'shape': (" + dims + ")}\n"
	return write(t, "array.npy", slices.Concat([]byte("\x93NUMPY\x01\x00"), []byte{byte(len(header)), 0}, []byte(header), values))
}

func arrays(t *testing.T, changes config) input.Fitter {
	t.Helper()
	return buildFitter(t, "Npy", config{
		"features": byteArray(t, "4, 2", 1, 2, 3, 4, 5, 6, 7, 8), "labels": byteArray(t, "4, 1", 0, 4, 4, 0),
		"shape": params.NewList(params.Int(2)), "batch_size": params.Int(2), "scale": params.Float(1.0 / 255),
	}, changes)
}

func TestNpyPortionsShareNothingAndLoseNothing(t *testing.T) {
	portion := func(from, to params.Float) []string {
		return spellPass(t, arrays(t, config{"portion": params.NewList(from, to)}), input.Pass{}, feed.Shard{})
	}
	train, test := portion(0, 0.75), portion(0.75, 1)
	got := slices.Sorted(slices.Values(slices.Concat(train, test)))
	if want := []string{"[1 2] 0", "[3 4] 4", "[5 6] 4", "[7 8] 0"}; len(test) != 1 || !slices.Equal(got, want) {
		t.Errorf("got %q and %q, want %q between them", train, test, want)
	}
}

func TestNpyLearnsTheScaleOfQuantities(t *testing.T) {
	in := arrays(t, nil)
	facts, err := in.Fit(input.Limits{Regression: true})
	err = errors.Join(err, in.Adopt(facts))
	if mean, deviation := in.(input.LabelScaler).LabelScale(); err != nil || mean != 2 || deviation != 2 {
		t.Errorf("got %v ± %v, %v; want 2 ± 2", mean, deviation, err)
	}
}

func TestNpyNamesFaults(t *testing.T) {
	for want, changes := range map[string]config{
		"has -1 at [1], want a whole number": {"labels": byteArray(t, "4,", 0, 255, 0, 0)},
		"has 5 at [0], want a whole number":  {"labels": byteArray(t, "4,", 5, 0, 0, 0)},
		"has 2 labels, but":                  {"labels": byteArray(t, "2,", 0, 1)},
		"save their argmax":                  {"labels": byteArray(t, "1, 2", 0, 1)},
		"has the shape [4, 2], want":         {"shape": shape(1, 2, 1)},
		"array.npy is cut short":             {"features": byteArray(t, "4, 2", 1)},
	} {
		if _, err := arrays(t, changes).Open(input.Limits{NumClasses: 5}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNpyKeepsSeveralLabelsWithTheirSample(t *testing.T) {
	in := arrays(t, config{
		"labels": byteArray(t, "4, 2", 11, 12, 13, 14, 15, 16, 17, 18), "label_shape": params.NewList(params.Int(2)),
		"scale": params.Float(1), "portion": params.NewList(params.Float(0.5), params.Float(1)),
	})
	source, err := in.Open(input.Limits{})
	must(t, err)
	var b input.Batch
	must(t, errors.Join(source.Start(input.Pass{Training: true}), source.Read(&b), source.Close()))
	var want []float32
	for _, x := range b.Features[0].Data {
		want = append(want, x+10)
	}
	if got := b.Features[1].Data; len(got) != 4 || !slices.Equal(got, want) {
		t.Errorf("got the labels %v, want %v", got, want)
	}
	if _, err := in.Open(input.Limits{NumClasses: 14}); !strings.Contains(fmt.Sprint(err), "has 14 at [1, 1]") {
		t.Errorf("got %v, want the place of the label 14", err)
	}
}

func TestNpyNamesItsClasses(t *testing.T) {
	in := arrays(t, config{"classes": params.NewList(params.String("cat"), params.String("dog"))})
	if got := in.(input.ClassNamer).ClassNames(); !slices.Equal(got, []string{"cat", "dog"}) {
		t.Errorf("got %q", got)
	}
	if err := in.Suits(input.Limits{NumClasses: 3}); !strings.Contains(fmt.Sprint(err), "has 2 names, want num_classes (3)") {
		t.Errorf("got %v, want the names to be counted", err)
	}
}
