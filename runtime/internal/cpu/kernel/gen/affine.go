package main

import "github.com/mmcloughlin/avo/build"

var affineSignature = plainSignature("(dst, x []float32, scale, shift float32)")

func (g *generator) affine() {
	g.kernel("affine", "affine", affineSignature, func() {
		scale, shift := g.broadcast(address(build.Param("scale"))), g.broadcast(address(build.Param("shift")))
		dst, x, at := base("dst"), base("x"), zero()
		g.sweep(at, build.Load(build.Param("dst").Len(), build.GP64()), func(m mask) {
			g.store(g.add(g.mul(g.load(element(x, at), m), scale), shift), element(dst, at), m)
		})
	})
}
