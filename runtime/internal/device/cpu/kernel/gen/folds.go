package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

var foldSignature = plainSignature("(x []float32) float32")

// fold emits a kernel that combines term(x[i]) over all of x.
func (g *generator) fold(name string, identity float64, combine func(a, b vec) vec, term func(vec) vec) {
	const chains = 4 // independent totals, to hide the latency of combining
	g.kernel(name, name, foldSignature, func() {
		x, n, at := base("x"), build.Load(build.Param("x").Len(), build.GP64()), zero()
		var totals [chains]vec
		for i := range totals {
			totals[i] = g.constant(identity)
		}
		absorb := func(chain int, m mask) {
			v := g.load(element(x, at).Offset(4*g.lanes*chain), m)
			if term != nil {
				v = term(v)
			}
			if m != nil {
				v = g.choose(m, v, g.constant(identity))
			}
			build.VMOVAPS(combine(totals[chain], v), totals[chain])
		}

		unrolled := build.GP64()
		build.MOVQ(n, unrolled)
		build.ANDQ(operand.I8(-chains*g.lanes), unrolled)
		build.JZ(operand.LabelRef("rest"))
		build.Label("unrolled")
		for chain := range chains {
			absorb(chain, nil)
		}
		build.ADDQ(operand.U8(chains*g.lanes), at)
		build.CMPQ(at, unrolled)
		build.JL(operand.LabelRef("unrolled"))
		build.Label("rest")
		g.sweep(at, n, func(m mask) { absorb(0, m) })

		total := combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]))
		for distance := g.lanes / 2; distance >= 1; distance /= 2 {
			total = combine(total, g.exchange(total, distance))
		}
		build.VMOVSS(total.AsX(), address(build.ReturnIndex(0)))
	})
}

// exchange swaps the lanes that are the given power of two apart.
func (g *generator) exchange(x vec, distance int) vec {
	const swapHalves, swapNeighbours = operand.U8(0b01_00_11_10), operand.U8(0b10_11_00_01)
	v := g.vec()
	switch {
	case distance == 1:
		build.VPERMILPS(swapNeighbours, x, v)
	case distance == 2:
		build.VPERMILPS(swapHalves, x, v)
	case g.lanes == 8:
		build.VPERM2F128(operand.U8(1), x, x, v)
	case distance == 4:
		build.VSHUFF32X4(swapNeighbours, x, x, v)
	default:
		build.VSHUFF32X4(swapHalves, x, x, v)
	}
	return v
}
