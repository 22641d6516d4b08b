package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var convertSignature = signature{
	"(words Rows, x, y HalfRows, rows, n int)",
	"(words struct{Data []float32; Stride int}, x, y struct{Data []uint16; Stride int}, rows, n int)",
}

// convert emits a kernel that runs body over rows × n elements of words and of so
// many matrices of bfloat16s. n must be a multiple of the lanes.
func (g *generator) convert(name, field string, matrices int, body func(word operand.Mem, halves []operand.Mem)) {
	g.kernel(name, field, convertSignature, func() {
		params, sizes := []string{"words", "x", "y"}[:1+matrices], []uint8{4, 2, 2}
		rows, at := make([]reg.Register, len(params)), make([]operand.Mem, len(params))
		for i, param := range params {
			rows[i] = base(param, "Data")
		}
		n := integer("n")
		countDown("row", integer("rows"), func() {
			column := zero()
			for i, row := range rows {
				at[i] = operand.Mem{Base: row, Index: column, Scale: sizes[i]}
			}
			build.Label("vectors")
			body(at[0], at[1:])
			build.ADDQ(operand.U8(g.lanes), column)
			build.CMPQ(column, n)
			build.JL(operand.LabelRef("vectors"))
			for i, row := range rows {
				stride := build.Load(build.Param(params[i]).Field("Stride"), build.GP64())
				build.LEAQ(operand.Mem{Base: row, Index: stride, Scale: sizes[i]}, row)
			}
		})
	})
}

// loadHalves returns bfloat16s in the low halves of the lanes.
func (g *generator) loadHalves(from operand.Mem) vec {
	v := g.vec()
	build.VPMOVZXWD(from, v)
	return v
}

// conversions emits the kernels between float32 and stored bfloat16.
func (g *generator) conversions() {
	g.convert("widen", "widen", 1, func(word operand.Mem, halves []operand.Mem) {
		g.store(g.shiftLeft(g.loadHalves(halves[0]), 16), word, nil)
	})
	g.convert("narrow", "narrow", 1, func(word operand.Mem, halves []operand.Mem) {
		v := g.shiftRight(g.formulas().rounded(g.load(word, nil)), 16)
		if g.hasMaskRegisters() {
			build.VPMOVUSDW(v, halves[0])
			return
		}
		upper := build.XMM()
		build.VEXTRACTI128(operand.U8(1), v, upper)
		build.VPACKUSDW(upper, v.AsX(), upper)
		build.VMOVUPS(upper, halves[0])
	})
}

// pairConversions emits those that need AVX512-BF16, or serve its matmuls.
func (g *generator) pairConversions() {
	g.convert("pairNarrow", "pairs.narrow", 1, func(word operand.Mem, halves []operand.Mem) {
		v := build.YMM()
		vcvtneps2bf16.emit(g.load(word, nil), v)
		build.VMOVUPS(v, halves[0])
	})
	g.rowwise("pairRound", "pairs.round", 2, func(o operands[vec]) {
		halves, v := build.YMM(), g.vec()
		vcvtneps2bf16.emit(o.load(1), halves)
		build.VPMOVZXWD(halves, v)
		o.store(0, g.shiftLeft(v, 16))
	})
	g.convert("pairRows", "pairs.interleave", 2, func(word operand.Mem, halves []operand.Mem) {
		g.store(g.xor(g.loadHalves(halves[0]), g.shiftLeft(g.loadHalves(halves[1]), 16)), word, nil)
	})
}
