package main

import (
	"github.com/mmcloughlin/avo/build"
)

var uniformSignature = plainSignature("(dst []float32, counter, key uint32)")

func (g *generator) uniform() {
	ramp := make([]uint32, g.lanes)
	for i := range ramp {
		ramp[i] = uint32(i)
	}
	lanes := table("laneNumbers", ramp)

	g.kernel("uniform", "uniform", uniformSignature, func() {
		word := func(param string) vec {
			x := build.XMM()
			build.VMOVD(build.Load(build.Param(param), build.GP32()), x)
			return g.broadcast(x)
		}
		counter, key := g.addInt(word("counter"), g.load(lanes, nil)), word("key")
		dst, at := base("dst"), zero()
		g.sweep(at, build.Load(build.Param("dst").Len(), build.GP64()), func(m mask) {
			g.store(g.formulas().noise(counter, key), element(dst, at), m)
			build.VPADDD(g.bits(uint32(g.lanes)), counter, counter)
		})
	})
}
