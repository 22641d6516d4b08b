package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// round emits the kernel that rounds to bfloat16 in integers, as VCVTNEPS2BF16 would.
func (g formulas[V, M]) round() {
	g.rowwise("round", "round", 2, func(o operands[V]) { o.store(0, g.rounded(o.load(1))) })
}

func (g formulas[V, M]) rounded(x V) V {
	const quietNaN, smallestNormal = 0x7fc00000, 0x1p-126
	odd := g.and(g.shiftRight(x, 16), g.bits(1))
	y := g.and(g.addInt(g.addInt(x, g.bits(0x7fff)), odd), g.bits(0xffff0000))
	y = g.choose(g.compare(g.abs(x), less, g.constant(smallestNormal)), g.and(x, g.bits(signBit)), y)
	return g.choose(g.compare(x, equal, x), y, g.bits(quietNaN))
}

// pairs emits the kernels that need AVX512-BF16.
func (g *generator) pairs() {
	g.matmulsWith("pairMatMul", "pairs.matmuls", g.dotPairs)
	g.pairAcross()
	g.pairConversions()

	// Lane i takes the halves i and lanes+i.
	indices := make([]uint32, g.lanes)
	for i := range indices {
		indices[i] = uint32(i | (g.lanes+i)<<16)
	}
	interleave := table("interleave", indices)
	pair := func(first, second vec) vec {
		return g.op(build.VPERMW, g.load(interleave, nil), g.narrow(first, second))
	}
	g.rowwise("pairDown", "pairs.down", 3, func(o operands[vec]) { o.store(0, pair(o.load(1), o.load(2))) })
	g.rowwise("pairAlone", "pairs.alone", 2, func(o operands[vec]) { o.store(0, pair(o.load(1), g.constant(0))) })
}

// narrow returns the bfloat16s of low, followed by those of high. VCVTNE2PS2BF16 does
// that in one, but Bochs 3.0 emulates it wrongly, and converting is bound by memory anyway.
func (g *generator) narrow(low, high vec) vec {
	lower, upper, both := build.YMM(), build.YMM(), g.vec()
	vcvtneps2bf16.emit(low, lower)
	vcvtneps2bf16.emit(high, upper)
	build.VINSERTF64X4(operand.U8(1), upper, lower.AsZ(), both)
	return both
}

// dotPairs is the mulAdd that adds both products of the pairs in each lane.
func (g *generator) dotPairs(x operand.Mem, b, sums []vec) {
	everywhere := g.broadcast(x)
	for j := range b {
		vdpbf16ps.emit(everywhere, b[j], sums[j])
	}
}

// pairAcross emits the kernel that makes one vector of dst from each two of x.
func (g *generator) pairAcross() {
	g.kernel("pairAcross", "pairs.across", mapSignature, func() {
		dst, x := base("dst", "Data"), base("x", "Data")
		countDown("row", integer("rows"), func() {
			to, from, left := build.GP64(), build.GP64(), integer("n")
			build.MOVQ(dst, to)
			build.MOVQ(x, from)
			convert := func(low, high, words mask) {
				first, second := g.load(operand.Mem{Base: from}, low), g.load(operand.Mem{Base: from, Disp: 4 * g.lanes}, high)
				g.store(g.narrow(first, second), operand.Mem{Base: to}, words)
			}
			build.Label("vectors")
			build.CMPQ(left, operand.U8(2*g.lanes))
			build.JLE(operand.LabelRef("tail"))
			convert(nil, nil, nil)
			build.ADDQ(operand.U32(8*g.lanes), from)
			build.ADDQ(operand.U32(4*g.lanes), to)
			build.SUBQ(operand.U8(2*g.lanes), left)
			build.JMP(operand.LabelRef("vectors"))

			build.Label("tail")
			elements, low, high := build.GP64(), build.K(), build.K()
			build.MOVQ(operand.I32(-1), elements)
			build.BZHIQ(left, elements, elements)
			build.KMOVW(elements.As32(), low)
			build.SHRQ(operand.U8(g.lanes), elements)
			build.KMOVW(elements.As32(), high)
			build.INCQ(left)
			build.SHRQ(operand.U8(1), left)
			convert(low, high, g.firstLanes(left))

			nextRow := func(param string, row reg.Register) {
				build.LEAQ(element(row, build.Load(build.Param(param).Field("Stride"), build.GP64())), row)
			}
			nextRow("dst", dst)
			nextRow("x", x)
		})
	})
}
