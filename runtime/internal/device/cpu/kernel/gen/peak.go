package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

var peakSignature = plainSignature("(sums []float32, rounds int)")

// peak is the inner loop of a full tile's matmul, without its loads.
func (g *generator) peak() {
	g.kernel("peak", "peak", peakSignature, func() {
		one, sums := g.constant(1), make([]vec, tileRows*g.panelVectors)
		for i := range sums {
			sums[i] = g.constant(0)
		}
		countDown("round", integer("rounds"), func() {
			for _, sum := range sums {
				build.VFMADD231PS(one, one, sum)
			}
		})
		dst := base("sums")
		for i, sum := range sums {
			g.store(sum, operand.Mem{Base: dst, Disp: 4 * g.lanes * i}, nil)
		}
	})
}
