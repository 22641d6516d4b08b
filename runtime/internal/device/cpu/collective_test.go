package cpu

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/exchangetest"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

var asRank exchangetest.Opener = func(w world.World) (device.Device, error) {
	d := fastest(1)
	d.Join(w)
	return d, nil
}

func TestCollectives(t *testing.T) { exchangetest.Check(t, asRank) }

func TestACollectiveThatCannotTakePlaceIsAnError(t *testing.T) {
	var g ir.Graph
	ir.Group{Ranks: []int{0, 1}}.AllReduce(g.Add(ir.Input{Shape: ir.Shape{}})) // Nothing reads it.
	ranks := worldtest.New(2)
	for want, w := range map[string]world.World{"no other ranks": nil, "this is rank 1": ranks[1]} {
		if _, err := asRank.Run(w, &g, nil, []float32{1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
	ranks[1].Abort(1)
	if _, err := asRank.Run(ranks[0], &g, nil, []float32{1}); !errors.Is(err, world.ErrAborted) {
		t.Errorf("got error %v, want that of the world", err)
	}
}

func TestNoiseIsKeyedByThePlaceInTheTotalBatch(t *testing.T) {
	r := newRig(1)
	got := r.compile(t, fastest(1), r.Uniform(9, ir.Shape{5, 4}), r.UniformFrom(9, ir.Shape{2, 4}, 3))(7)
	if whole, tail := got[0], got[1]; !slices.Equal(tail, whole[3*4:]) {
		t.Errorf("got %v, want the last two rows of %v", tail, whole)
	}
}
