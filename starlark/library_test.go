package starlark_test

import (
	"fmt"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	config "github.com/lingo/lingo/starlark"
)

func TestTwoClassesMayShareAName(t *testing.T) {
	const lib = "Block = layer(forward = lambda p, x: x + 1)"
	const main = `
load("lib.star", Theirs = "Block")
Block = layer(forward = lambda p, x: x + 2)
User = layer(forward = lambda p, x: [Theirs, Block, LAST][x] == Block)
experiment = Task(layers = [Theirs(), Block(), User()])
`
	original := loadFiles(t, strings.Replace(main, "LAST", "Theirs", 1), lib, config.Limits{})
	saved := loadFiles(t, params.Star(original), "", config.Limits{})
	if !saved.Equal(original) || params.Hash(saved) != params.Hash(original) {
		t.Errorf("the saved source is another experiment:\n%s", params.Star(original))
	}
	for i, want := range []string{"2", "3", "True"} {
		if got, err := config.Call(nodeAt(t, saved, fmt.Sprintf("layers[%d]", i)), starlark.MakeInt(1)); err != nil || got.String() != want {
			t.Errorf("layer %d gives %v (%v), want %s", i, got, err, want)
		}
	}
	if other := loadFiles(t, strings.Replace(main, "LAST", "Block", 1), lib, config.Limits{}); params.Hash(other) == params.Hash(original) {
		t.Error("it does not count which of the two a function uses")
	}
}
