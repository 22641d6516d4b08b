package main

import "math"

// maps emits a kernel for each ir.Func, and route.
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
	unary("Floor", g.floor)
	unary("Sin", g.sin)
	unary("Cos", g.cos)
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

	g.rowwise("route", "route", 4, func(o operands[V]) {
		hit, zero, left := g.compare(o.load(1), equal, o.load(2)), g.constant(0), o.load(3)
		o.store(0, g.add(o.load(0), g.choose(hit, left, zero)))
		o.store(3, g.choose(hit, zero, left))
	})
}

func (g formulas[V, M]) folds() {
	g.fold("sum", 0, g.add, nil)
	g.fold("sumSquares", 0, g.add, func(x V) V { return g.mul(x, x) })
	g.fold("largest", math.Inf(-1), g.max, nil)
}
