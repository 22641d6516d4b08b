package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// uniform emits the vector form of the kernel package's uniformGo.
func (g *generator) uniform() {
	const sig = "(dst []float32, counter, key uint32)"
	ramp := make([]uint32, g.lanes)
	for i := range ramp {
		ramp[i] = uint32(i)
	}
	lanes := table("laneNumbers", ramp)

	g.kernel("uniform", "uniform", signature{sig, sig}, func() {
		word := func(param string) vec {
			x := build.XMM()
			build.VMOVD(build.Load(build.Param(param), build.GP32()), x)
			return g.broadcast(x)
		}
		xorShift := func(x vec, by uint8) vec { return g.xor(x, g.op(build.VPSRLD, x, operand.U8(by))) }
		scramble := func(x vec) vec {
			x = g.op(build.VPMULLD, xorShift(x, 16), g.bits(0x7feb352d))
			x = g.op(build.VPMULLD, xorShift(x, 15), g.bits(0x846ca68b))
			return xorShift(x, 16)
		}
		counter, key := g.op(build.VPADDD, word("counter"), g.load(lanes, nil)), word("key")
		dst, at := base("dst"), zero()
		g.sweep(at, build.Load(build.Param("dst").Len(), build.GP64()), func(m mask) {
			top := g.op(build.VPSRLD, scramble(g.xor(scramble(counter), key)), operand.U8(8))
			g.store(g.mul(g.unary(build.VCVTDQ2PS, top), g.constant(0x1p-24)), element(dst, at), m)
			build.VPADDD(g.bits(uint32(g.lanes)), counter, counter)
		})
	})
}
