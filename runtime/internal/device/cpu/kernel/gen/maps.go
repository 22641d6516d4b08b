package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maps emits a kernel for each ir.Func, the shortcuts, and route.
func (g formulas[V, M]) maps() {
	function := func(name string, arity int, f func(operands[V]) V) {
		g.rowwise("map"+name, "maps[ir."+name+"]", 1+arity, func(o operands[V]) { o.store(0, f(o)) })
	}
	unary := func(name string, f func(x V) V) {
		function(name, 1, func(o operands[V]) V { return f(o.load(1)) })
	}
	binary := func(name string, f func(x, y V) V) {
		function(name, 2, func(o operands[V]) V { return f(o.load(1), o.load(2)) })
	}

	unary("Copy", func(x V) V { return x })
	unary("Neg", g.neg)
	unary("Abs", g.abs)
	unary("Sign", g.sign)
	unary("Sqrt", g.sqrt)
	unary("Exp", g.exp)
	unary("Log", g.log)
	unary("Tanh", g.tanh)
	unary("Sigmoid", g.sigmoid)
	unary("Relu", func(x V) V { return g.atLeast(0, x) })
	unary("Gelu", g.gelu)
	unary("GeluSlope", g.geluSlope)
	unary("GeluTanh", g.geluTanh)
	unary("GeluTanhSlope", g.geluTanhSlope)
	unary("Silu", func(x V) V { return g.gated(x, x) })
	unary("SiluSlope", func(x V) V { return g.gatedSlope(g.sigmoid(x), x) })
	unary("Floor", g.floor)
	unary("Sin", g.sin)
	unary("Cos", g.cos)
	unary("Erf", g.erf)
	binary("Add", g.add)
	binary("Sub", g.sub)
	binary("Mul", g.mul)
	binary("Div", g.div)
	binary("Max", g.max)
	binary("Min", g.min)
	binary("Greater", func(x, y V) V { return g.indicator(g.compare(y, less, x)) })
	binary("Equal", func(x, y V) V { return g.indicator(g.compare(x, equal, y)) })
	binary("Gate", func(x, y V) V {
		zero := g.constant(0)
		return g.choose(g.compare(zero, less, x), y, zero)
	})
	binary("TanhGrad", func(x, y V) V { return g.mul(y, g.sub(g.constant(1), g.mul(x, x))) })
	binary("SigmoidGrad", func(x, y V) V { return g.mul(y, g.mul(x, g.sub(g.constant(1), x))) })
	function("Where", 3, func(o operands[V]) V {
		return g.choose(g.compare(o.load(1), notEqual, g.constant(0)), o.load(2), o.load(3))
	})

	g.shortcuts()
	g.rowwise("route", "route", 4, func(o operands[V]) {
		hit, zero, left := g.compare(o.load(1), equal, o.load(2)), g.constant(0), o.load(3)
		o.store(0, g.add(o.load(0), g.choose(hit, left, zero)))
		o.store(3, g.choose(hit, zero, left))
	})
}

// shortcuts emits the kernels that spare a fused op a pass. Each gives the bits of the maps that it replaces.
func (g formulas[V, M]) shortcuts() {
	byRow := func(name string, f func(x, y V) V) {
		g.byRow("byRow"+name, "byRow[ir."+name+"]", 3, func(o operands[V]) { o.store(0, f(o.load(1), o.load(2))) })
	}
	g.byRow("spread", "spread", 3, func(o operands[V]) { o.store(0, o.load(2)) })
	byRow("Add", g.add)
	byRow("Sub", g.sub)
	byRow("Mul", g.mul)
	byRow("Div", g.div)

	mulAdd := func(o operands[V]) { o.store(0, g.add(g.mul(o.load(1), o.load(2)), o.load(3))) }
	g.rowwise("mulAdd", "mulAdd", 4, mulAdd)
	g.byRow("mulAddByRow", "mulAddByRow", 4, mulAdd)
}

// softmax emits the steps of a softmax down columns, and of its gradient.
func (g formulas[V, M]) softmax() {
	totalling := func(name string, f func(x, y V) V) {
		g.rowwise(name, name, 4, func(o operands[V]) {
			v := f(o.load(1), o.load(2))
			o.store(0, v)
			o.store(3, g.add(o.load(3), v))
		})
	}
	totalling("expTotal", func(x, y V) V { return g.exp(g.sub(x, y)) })
	totalling("mulTotal", g.mul)
	g.rowwise("subProduct", "subProduct", 4, func(o operands[V]) { o.store(0, g.sub(o.load(1), g.mul(o.load(2), o.load(3)))) })
}

func (g formulas[V, M]) folds() {
	g.fold("sum", 0, g.add, nil)
	g.fold("sumSquares", 0, g.add, func(x V) V { return g.mul(x, x) })
	g.fold("largest", math.Inf(-1), g.max, nil)
}

var affineSignature = plainSignature("(dst, x []float32, scale, shift float32)")

// affine emits the kernel of x·scale + shift, and that of its exponential.
func (g *generator) affine() {
	emit := func(name string, f func(y vec, next operand.Mem) vec) {
		g.kernel(name, name, affineSignature, func() {
			scale, shift := g.broadcast(address(build.Param("scale"))), g.broadcast(address(build.Param("shift")))
			dst, x, n, next := base("dst"), base("x"), build.Load(build.Param("dst").Len(), build.GP64()), build.GP64()
			build.LEAQ(element(x, n), next)
			g.sweepInterleaved(n, func(at func(reg.Register) operand.Mem, m mask) {
				g.store(f(g.add(g.mul(g.load(at(x), m), scale), shift), at(next)), at(dst), m)
			})
		})
	}
	emit("affine", func(y vec, _ operand.Mem) vec { return y })
	emit("expAffine", func(y vec, next operand.Mem) vec {
		build.PREFETCHT1(next) // It takes long enough to fetch the next row of a matrix.
		return g.formulas().exp(y)
	})
}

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
