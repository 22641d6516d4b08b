package shard

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/device/exchangetest"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

const ranks, width = 4, 4

func meshed(mesh map[string]int, layout map[string]string) *cluster.Cluster {
	return &cluster.Cluster{Worker: cluster.Job{Replicas: ranks}, Mesh: mesh, Layout: layout}
}

// wholeNumbers fills x with small whole numbers, whose sums are exact in any order.
func wholeNumbers(x []float32) {
	for i := range x {
		x[i] = float32(i*i%7 - 3)
	}
}

func weight(path string, shape ...int) *ir.Variable {
	return &ir.Variable{
		Path: path, Shape: shape, Dims: cluster.DefaultDims(len(shape)),
		Role: ir.RoleWeight, Trainable: true, Learners: []string{"loss"}, Init: wholeNumbers,
	}
}

// model returns the loss |relu(x·w1 + b)·w2|², and its variables.
func model(x *ir.Node) (loss *ir.Node, variables []*ir.Node) {
	g := x.Graph()
	w1, b, w2 := g.Add(weight("w1", width, 8)), g.Add(weight("b", 8)), g.Add(weight("w2", 8, 4))
	y := ir.AB.Of(ir.Relu.Of(ir.Add.Of(ir.AB.Of(x, w1), b)), w2)
	return ir.Apply(ir.SumSquares{}, y), []*ir.Node{w1, b, w2}
}

var asRank exchangetest.Opener = func(w world.World) (device.Device, error) {
	d := cpu.New(kernel.Supported()[0], 1)
	d.Join(w)
	return d, nil
}

// gradientsOn returns a rank's part of each gradient, given its row of the batch. A part that it does not update is nil.
func gradientsOn(w world.World, p *Placement, row []float32, padding bool) ([][]float32, error) {
	g := &ir.Graph{}
	step := p.NewStep(g, w.Rank(), input.Share{First: w.Rank(), Total: ranks, StandIn: padding}, 1)
	loss, variables := model(g.Add(ir.Input{Shape: ir.Shape{1, width}}))
	step.EndForward()
	reduced := step.Reduce(variables, ir.Gradients(loss, variables))
	sharded, outputs := step.Finish(slices.DeleteFunc(slices.Clone(reduced), func(n *ir.Node) bool { return n == nil }))
	runs, err := asRank.Run(w, sharded, outputs, row)
	if err != nil {
		return nil, err
	}
	parts, values := make([][]float32, len(reduced)), runs[0]
	for i, n := range reduced {
		if n != nil {
			parts[i], values = values[0], values[1:]
		}
	}
	return parts, nil
}

func TestRanksTogetherHaveTheGradientsOfOneProcess(t *testing.T) {
	square := map[string]int{"a": 2, "b": 2}
	for name, c := range map[string]*cluster.Cluster{
		"replicated":       meshed(nil, nil),
		"columns":          meshed(map[string]int{"m": ranks}, map[string]string{cluster.Out: "m"}),
		"rows, in copies":  meshed(square, map[string]string{cluster.In: "a"}),
		"rows and columns": meshed(square, map[string]string{cluster.In: "b", cluster.Out: "a"}),
	} {
		for _, rows := range []int{ranks, ranks - 1} { // With a row less, the last rank has a padding row.
			t.Run(fmt.Sprintf("%s/%d rows", name, rows), func(t *testing.T) {
				batch := make([]float32, ranks*width)
				wholeNumbers(batch)
				var whole graphtest.Graph
				loss, nodes := model(whole.Given(batch[:rows*width], rows, width))
				want := whole.Eval(t, ir.Gradients(loss, nodes)...)

				var variables []*ir.Variable
				for _, n := range nodes {
					variables = append(variables, n.Op.(*ir.Variable))
				}
				p, err := Place(c, variables)
				if err != nil {
					t.Fatal(err)
				}
				parts := make([][][]float32, ranks)
				if err := worldtest.Run(ranks, func(w world.World) (err error) {
					parts[w.Rank()], err = gradientsOn(w, p, batch[w.Rank()*width:][:width], w.Rank() >= rows)
					return err
				}); err != nil {
					t.Fatal(err)
				}
				for i, v := range variables {
					for rank := range ranks {
						var part []float32
						if placed := p.Variables[v.Path]; placed.Sharding != nil {
							part = make([]float32, ir.Shape(placed.Sharding.Shape).Size())
							Take(placed.Sharding, rank, part, want[i])
						} else if placed.Owner == rank {
							part = want[i]
						}
						if got := parts[rank][i]; !slices.Equal(got, part) {
							t.Errorf("rank %d has the gradient %v for %s, want %v", rank, got, v.Path, part)
						}
					}
				}
			})
		}
	}
}

func TestSlicesTileTheWhole(t *testing.T) {
	c := meshed(map[string]int{"a": 2, "b": 2}, map[string]string{cluster.In: "a", cluster.Out: "b"})
	sharding, err := c.Shard("w", []int{2, 4}, cluster.DefaultDims(2))
	if err != nil {
		t.Fatal(err)
	}
	whole, rebuilt := []float32{1, 2, 3, 4, 5, 6, 7, 8}, make([]float32, 8)
	for rank, want := range [][]float32{{1, 2}, {3, 4}, {5, 6}, {7, 8}} {
		slice := make([]float32, 2)
		if Take(sharding, rank, slice, whole); !slices.Equal(slice, want) {
			t.Errorf("rank %d has %v, want %v", rank, slice, want)
		}
		Put(sharding, rank, slice, rebuilt)
	}
	if !slices.Equal(rebuilt, whole) {
		t.Errorf("the slices make %v, want %v", rebuilt, whole)
	}
}
