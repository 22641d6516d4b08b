package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

var mapSignature = signature{
	"(dst, x, y, z Rows, rows, n int)",
	"(dst, x, y, z struct{Data []float32; Stride int}, rows, n int)",
}

// operands reads and writes one vector of dst, x, y or z, by position.
type operands struct {
	load  func(i int) vec
	store func(i int, v vec)
}

// rowwise emits a kernel that runs body over rows × n elements of its first
// count operands.
func (g *generator) rowwise(name, field string, count int, body func(operands)) {
	g.kernel(name, field, mapSignature, func() {
		var rows, strides []reg.Register
		for _, param := range []string{"dst", "x", "y", "z"}[:count] {
			rows = append(rows, base(param, "Data"))
			strides = append(strides, build.Load(build.Param(param).Field("Stride"), build.GP64()))
		}
		countDown("row", integer("rows"), func() {
			at := zero()
			g.sweep(at, integer("n"), func(m mask) {
				body(operands{
					load:  func(i int) vec { return g.load(element(rows[i], at), m) },
					store: func(i int, v vec) { g.store(v, element(rows[i], at), m) },
				})
			})
			for i, row := range rows {
				build.LEAQ(element(row, strides[i]), row)
			}
		})
	})
}

func (g *generator) maps() {
	function := func(name string, arity int, f func(operands) vec) {
		g.rowwise("map"+name, "maps[ir."+name+"]", 1+arity, func(o operands) { o.store(0, f(o)) })
	}
	unary := func(name string, f func(x vec) vec) {
		function(name, 1, func(o operands) vec { return f(o.load(1)) })
	}
	binary := func(name string, f func(x, y vec) vec) {
		function(name, 2, func(o operands) vec { return f(o.load(1), o.load(2)) })
	}

	unary("Copy", func(x vec) vec { return x })
	unary("Neg", g.neg)
	unary("Abs", g.abs)
	unary("Sign", g.sign)
	unary("Sqrt", func(x vec) vec { return g.unary(build.VSQRTPS, x) })
	unary("Exp", g.exp)
	unary("Log", g.log)
	unary("Tanh", g.tanh)
	unary("Sigmoid", g.sigmoid)
	unary("Relu", func(x vec) vec { return g.atLeast(0, x) })
	unary("Gelu", g.gelu)
	unary("GeluSlope", g.geluSlope)
	binary("Add", g.add)
	binary("Sub", g.sub)
	binary("Mul", g.mul)
	binary("Div", g.div)
	binary("Max", g.max)
	binary("Min", g.min)
	binary("Greater", func(x, y vec) vec { return g.indicator(g.compare(y, less, x)) })
	binary("Equal", func(x, y vec) vec { return g.indicator(g.compare(x, equal, y)) })
	binary("Gate", func(x, y vec) vec {
		zero := g.constant(0)
		return g.choose(g.compare(zero, less, x), y, zero)
	})
	binary("TanhGrad", func(x, y vec) vec { return g.mul(y, g.sub(g.constant(1), g.mul(x, x))) })
	binary("SigmoidGrad", func(x, y vec) vec { return g.mul(y, g.mul(x, g.sub(g.constant(1), x))) })
	function("Where", 3, func(o operands) vec {
		return g.choose(g.compare(o.load(1), notEqual, g.constant(0)), o.load(2), o.load(3))
	})

	g.rowwise("route", "route", 4, func(o operands) {
		hit, zero, left := g.compare(o.load(1), equal, o.load(2)), g.constant(0), o.load(3)
		o.store(0, g.add(o.load(0), g.choose(hit, left, zero)))
		o.store(3, g.choose(hit, zero, left))
	})
}
