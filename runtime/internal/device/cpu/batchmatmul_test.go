package cpu

import (
	"fmt"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// batchSizes are a number of matmuls, and the m, k and n of each.
var batchSizes = [][4]int{{1, 2, 3, 4}, {3, 1, 1, 1}, {5, 7, 301, 3}, {2, 271, 9, 70}, {2, 5, 4, 300}}

func batchShapes(size [4]int) map[ir.Form][2]ir.Shape {
	b, m, k, n := size[0], size[1], size[2], size[3]
	return map[ir.Form][2]ir.Shape{ir.AB: {{b, m, k}, {b, k, n}}, ir.ABt: {{b, m, k}, {b, n, k}}, ir.AtB: {{b, k, m}, {b, k, n}}}
}

func batched(f ir.Form, a, b *ir.Node) *ir.Node { return ir.Apply(ir.BatchMatMul{Form: f}, a, b) }

func TestBatchMatMul(t *testing.T) {
	for _, size := range batchSizes {
		for form, in := range batchShapes(size) {
			t.Run(fmt.Sprint(size, form), func(t *testing.T) {
				r, m, k, n := newRig(1), size[1], size[2], size[3]
				a, b := r.input(in[0]...), r.input(in[1]...)
				y := batched(form, a, b)
				want := zerosLike(y)
				for at := range want[0] {
					pair, i, j := at/(m*n), at/n%m, at%n
					for l := range k {
						inA, inB := i*k+l, l*n+j
						if form == ir.AtB {
							inA = l*m + i
						}
						if form == ir.ABt {
							inB = j*k + l
						}
						want[0][at] += float64(r.values[a][pair*m*k+inA]) * float64(r.values[b][pair*k*n+inB])
					}
				}
				expectEverywhere(t, r, []*ir.Node{y}, want, 2e-5)
			})
		}
	}
}
