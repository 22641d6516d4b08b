package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var affineSignature = plainSignature("(dst, x []float32, scale, shift float32)")

func (g *generator) affine() {
	g.kernel("affine", "affine", affineSignature, func() {
		scale, shift := g.broadcast(address(build.Param("scale"))), g.broadcast(address(build.Param("shift")))
		dst, x := base("dst"), base("x")
		g.sweepInterleaved(build.Load(build.Param("dst").Len(), build.GP64()), func(at func(reg.Register) operand.Mem, m mask) {
			g.store(g.add(g.mul(g.load(at(x), m), scale), shift), at(dst), m)
		})
	})
}
