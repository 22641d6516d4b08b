package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

func TestStoreWritesItsVariableInPlace(t *testing.T) {
	r := newRig(1)
	cache := r.Add(&ir.Variable{Path: "cache", Shape: ir.Shape{2, 3, 1}})
	stored := ir.Apply(ir.Store{}, cache, r.given([]float32{1, 2, 3, 4}, 2, 2, 1), r.given([]float32{2, 1}, 2), r.given([]float32{2, 1}, 2))
	r.Assign(cache, stored)
	if p := plan.Compile(&r.Graph, nil); len(p.Launches) != 1 || p.Launches[0].Out[0].Variable == nil {
		t.Errorf("got the launches %v, want one that writes to the cache", p.Launches)
	}
	if got, want := r.compile(t, New(kernel.Supported()[0], 1), stored)(0)[0], []float32{0, 0, 1, 0, 3, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAttendOneFollowsItsFormula(t *testing.T) {
	const rows, capacity, heads, kvHeads, width = 3, 150, 4, 2, 19
	for _, set := range kernelSets(t) {
		for _, window := range []int{0, 5} {
			r, op := newRig(2), ir.AttendOne{Heads: heads, Window: window, Scale: 0.7, Bias: true}
			lengths, origins := []float32{150, 67, 1}, make([]float32, rows*capacity) // The first row's past is all its own.
			for i := capacity; i < len(origins); i++ {
				origins[i] = float32(r.random.IntN(rows))
			}
			q, k, v, bias := r.input(rows, 1, heads*width), r.input(rows, capacity, kvHeads*width), r.input(rows, capacity, kvHeads*width), r.input(1, heads, 1, capacity)
			got := r.compile(t, New(set, 2), ir.Apply(op, q, k, v, r.given(lengths, rows), r.given(origins, rows, capacity), bias))(0)[0]
			for i, y := range got {
				b, head := i/(heads*width), i/width%heads
				var sum, total float64
				for j := range int(lengths[b]) {
					at := ((int(origins[b*capacity+j])*capacity+j)*kvHeads + head/(heads/kvHeads)) * width
					score := float64(r.values[bias][head*capacity+j])
					for c := range width {
						score += op.Scale * float64(r.values[q][i/width*width+c]*r.values[k][at+c])
					}
					if window == 0 || int(lengths[b])-j <= window {
						sum, total = sum+math.Exp(score)*float64(r.values[v][at+i%width]), total+math.Exp(score)
					}
				}
				if !(math.Abs(float64(y)-sum/total) < 1e-5) {
					t.Fatalf("%s, window %d: element %d is %v, want %v", set.Name(), window, i, y, sum/total)
				}
			}
		}
	}
}
