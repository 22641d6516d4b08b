// Package exchangetest checks a device's collectives, with goroutines as ranks.
package exchangetest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
)

// Ranks is the size of the worlds that Check makes.
const Ranks = 4

// An Opener returns the device of a rank.
type Opener func(world.World) (device.Device, error)

// Run runs g on a rank's device once for each feed, which all its inputs get.
// It returns the outputs of each run.
func (open Opener) Run(w world.World, g *ir.Graph, outputs []*ir.Node, feeds ...[]float32) (runs [][][]float32, err error) {
	d, err := open(w)
	if err != nil {
		return nil, err
	}
	session := device.NewSession(d)
	defer session.Close()
	program, err := session.Load(plan.Compile(g, outputs))
	if err != nil {
		return nil, err
	}
	for _, feed := range feeds {
		tensors, err := program.Run(ir.Progress{}, func(string) []float32 { return feed })
		if err != nil {
			return nil, err
		}
		var values [][]float32
		for _, t := range tensors {
			values = append(values, slices.Clone(t.Buffer.Read()))
		}
		runs = append(runs, values)
	}
	return runs, nil
}

// Check compares every exchange with plain loops, and has a guard fail on one rank.
func Check(t *testing.T, open Opener) {
	for name, check := range map[string]func(world.World) error{
		"the whole world": func(w world.World) error { return open.exchanges(w, []int{0, 1, 2, 3}) },
		"halves":          func(w world.World) error { return open.exchanges(w, []int{w.Rank() % 2, w.Rank()%2 + 2}) },
		"a failed guard":  open.failedGuard,
	} {
		t.Run(name, func(t *testing.T) {
			if err := worldtest.Run(Ranks, check); err != nil {
				t.Error(err)
			}
		})
	}
}

const width = 12

// valuesOf returns whole numbers, whose sums are exact in any order.
func valuesOf(rank, run int) []float32 {
	values := make([]float32, width)
	for i := range values {
		values[i] = float32((7*rank+5*i+3*run)%11 - 6)
	}
	return values
}

// exchanges has them all in flight at once, twice each: on a tensor that is read
// again, and on one whose space is free to be reused.
func (open Opener) exchanges(w world.World, ranks []int) error {
	var (
		g       ir.Graph
		pending []ir.Pending
		outputs []*ir.Node
	)
	gr, root := ir.Group{Ranks: ranks, Self: w.Rank()}, ranks[1]
	x := g.Add(ir.Input{Shape: ir.Shape{len(ranks), width / len(ranks)}})
	starts := [ir.NumExchanges]func(*ir.Node) ir.Pending{
		ir.AllReduce: gr.AllReduce, ir.AllGather: gr.AllGather, ir.ReduceScatter: gr.ReduceScatter,
		ir.ReduceToRoot:      func(x *ir.Node) ir.Pending { return gr.Reduce(x, root) },
		ir.BroadcastFromRoot: func(x *ir.Node) ir.Pending { return gr.Broadcast(&g, x.Shape, x, root) },
	}
	for _, start := range starts {
		pending = append(pending, start(x), start(ir.Copy.Of(x)))
	}
	outputs = append(outputs, ir.Neg.Of(x)) // It would overwrite what has been released too early.
	for _, p := range pending {
		outputs = append(outputs, p.Wait())
	}
	runs, err := open.Run(w, &g, outputs, valuesOf(gr.Self, 0), valuesOf(gr.Self, 1))
	for run, results := range runs {
		for i, got := range results[1:] {
			e := ir.Exchange(i / 2)
			if want := expected(e, gr, root, run); want != nil && !slices.Equal(got, want) {
				err = errors.Join(err, fmt.Errorf("rank %d, run %d: exchange %d gave %v, want %v", gr.Self, run, e, got, want))
			}
		}
	}
	return err
}

// expected returns nil for a result that means nothing.
func expected(e ir.Exchange, gr ir.Group, root, run int) []float32 {
	var all []float32
	sum := make([]float32, width)
	for _, rank := range gr.Ranks {
		for i, v := range valuesOf(rank, run) {
			all, sum[i] = append(all, v), sum[i]+v
		}
	}
	if e == ir.ReduceToRoot && gr.Self != root {
		return nil
	}
	part := width / len(gr.Ranks)
	return [ir.NumExchanges][]float32{
		ir.AllReduce: sum, ir.ReduceToRoot: sum, ir.BroadcastFromRoot: valuesOf(root, run),
		ir.AllGather: all, ir.ReduceScatter: sum[gr.Place(gr.Self)*part:][:part],
	}[e]
}

// failedGuard ends the first run of rank 1 early. Its second must meet the second of the others.
func (open Opener) failedGuard(w world.World) error {
	var g ir.Graph
	gr := ir.Group{Ranks: []int{0, 1, 2, 3}, Self: w.Rank()}
	x, steps := g.Add(ir.Input{Shape: ir.Shape{}}), g.Add(&ir.Variable{Path: "steps", Shape: ir.Shape{}})
	verdict := ir.Apply(ir.RequireFinite{}, x)
	sum := gr.AllReduce(x).Wait()
	next := ir.Add.Of(steps, g.Const(1))
	g.Assign(steps, next)
	first, wantSteps := float32(1), float32(2)
	if gr.Self == 1 {
		first, wantSteps = float32(math.Inf(1)), 1
	}
	runs, err := open.Run(w, &g, []*ir.Node{verdict, sum, next}, []float32{first}, []float32{5})
	if err != nil {
		return err
	}
	if got, want := slices.Concat(runs[1]...), []float32{1, 5 * Ranks, wantSteps}; !slices.Equal(got, want) {
		return fmt.Errorf("rank %d: got the verdict, sum and steps %v, want %v", gr.Self, got, want)
	}
	return nil
}
