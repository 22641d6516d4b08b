package inputs

import (
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

func wantPartition(t *testing.T, all, first, second []string) {
	t.Helper()
	both := slices.Sorted(slices.Values(slices.Concat(first, second)))
	if len(first) <= len(second) || len(second) == 0 || !slices.Equal(both, slices.Sorted(slices.Values(all))) {
		t.Errorf("got %q and %q, want a larger and a smaller part of %q", first, second, all)
	}
}

func TestPortionsOfIdxImages(t *testing.T) {
	read := func(changes config) []string { return spellPass(t, build(t, changes), input.Pass{}, feed.Shard{}) }
	wantPartition(t, read(nil), read(portion(0, 0.7)), read(portion(0.7, 1)))
}

func TestPortionsOfTextLines(t *testing.T) {
	c := lines(counting(0, 50) + counting(0, 50))
	read := func(changes config) []string {
		batches, _ := readPass(t, lines(c.content).with(changes).open(t), input.Pass{})
		return texts(batches)
	}
	train, test := read(portion(0, 0.7)), read(portion(0.7, 1))
	wantPartition(t, read(nil), train, test)
	if slices.ContainsFunc(test, func(line string) bool { return slices.Contains(train, line) }) {
		t.Errorf("equal lines are on both sides: %q and %q", train, test)
	}

	in := TextLines{textBase: textBase{FilePattern: []registry.File{write(t, "lines", []byte(c.content))}}}
	in.Portion = []float64{0, 0.7}
	var learned []string
	must(t, in.Corpus(input.Limits{}, &in.Node).Each(func(p text.Piece) {
		if !p.HeldOut {
			learned = append(learned, string(p.Text))
		}
	}))
	if !slices.Equal(learned, train) {
		t.Errorf("a vocabulary is learned from %q, want %q", learned, train)
	}
}

func TestAMixTakesAPortionOfEachSource(t *testing.T) {
	mix := func(source *params.Params) (input.Input, error) {
		values := portion(0, 0.2)
		values["sources"] = params.NewList(weighted(t, source, 1, ""))
		return registry.Build[input.Input](node(t, "MixedInput", values))
	}
	in, err := mix(imagesFrom(t, 0, 10, 2))
	must(t, err)
	source, err := in.Open(input.Limits{})
	must(t, err)
	must(t, source.Start(input.Pass{Training: true}))
	if got := slices.Compact(slices.Sorted(slices.Values(slices.Concat(readLabels(t, source, 10)...)))); len(got) != 2 {
		t.Errorf("got the samples %v, want two of the ten", got)
	}
	must(t, source.Close())

	own := imagesFrom(t, 0, 10, 2)
	must(t, own.Set("portion", portion(0, 0.5)["portion"], params.Origin{}))
	if _, err := mix(own); err == nil || !strings.Contains(err.Error(), "is also set in") {
		t.Errorf("two portions gave %v", err)
	}
}
