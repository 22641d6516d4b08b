package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var headsSignature = signature{
	"(p heads)",
	`(p struct{
		vectors, scores, cache *float32
		rows *int
		keys, kvHeads, group, width, stride int
	})`,
}

// headChunk is how many floats of a head these kernels take at a time.
const headChunk = 32

// heads emits the two halves of attention with one query. Both read the cache a whole row at a time.
func (g *generator) heads() {
	vectors := headChunk / g.lanes
	at := func(start, index reg.Register, j int) operand.Mem {
		return element(start, index).Offset(4 * g.lanes * j)
	}
	chunks := func(body func(i reg.Register)) {
		i := zero()
		build.Label("chunk")
		body(i)
		build.ADDQ(operand.U8(headChunk), i)
		build.CMPQ(i, address(build.Param("p").Field("width")))
		build.JL(operand.LabelRef("chunk"))
	}
	g.eachHead("scoreHeads", "heads.score", func(query, key, score reg.Register) {
		sum := g.constant(0)
		chunks(func(i reg.Register) {
			for j := range vectors {
				build.VFMADD231PS(at(key, i, j), g.load(at(query, i, j), nil), sum)
			}
		})
		upper := build.YMM()
		if g.hasMaskRegisters() {
			build.VEXTRACTF64X4(operand.U8(1), sum, upper)
			build.VADDPS(upper, sum.AsY(), sum.AsY())
		}
		total, other := sum.AsX(), upper.AsX()
		build.VEXTRACTF128(operand.U8(1), sum.AsY(), other)
		build.VADDPS(other, total, total)
		build.VMOVHLPS(total, total, other)
		build.VADDPS(other, total, total)
		build.VMOVSHDUP(total, other)
		build.VADDSS(other, total, total)
		build.VMOVSS(total, operand.Mem{Base: score})
	})
	g.eachHead("mixHeads", "heads.mix", func(result, value, score reg.Register) {
		weight := g.broadcast(operand.Mem{Base: score})
		chunks(func(i reg.Register) {
			for j := range vectors {
				sum := g.load(at(result, i, j), nil)
				build.VFMADD231PS(at(value, i, j), weight, sum)
				g.store(sum, at(result, i, j), nil)
			}
		})
	})
}

// eachHead emits a kernel that runs body for each key and each head, with the addresses
// of the head's vector, of its part of the cache's row, and of its score.
func (g *generator) eachHead(name, setField string, body func(vector, cached, score reg.Register)) {
	g.kernel(name, setField, headsSignature, func() {
		rows, scores, width, stride := field("rows"), field("scores"), field("width"), field("stride")
		countDown("key", field("keys"), func() {
			vector, cached, score, row := field("vectors"), field("cache"), build.GP64(), build.GP64()
			build.MOVQ(operand.Mem{Base: rows}, row)
			build.LEAQ(element(cached, row), cached)
			build.MOVQ(scores, score)
			countDown("kvHead", field("kvHeads"), func() {
				countDown("head", field("group"), func() {
					body(vector, cached, score)
					build.LEAQ(element(vector, width), vector)
					build.LEAQ(element(score, stride), score)
				})
				build.LEAQ(element(cached, width), cached)
			})
			build.ADDQ(operand.U8(4), scores)
			build.ADDQ(operand.U8(8), rows)
		})
	})
}
