package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var stencilSignature = signature{
	"(p stencil)",
	"(p struct{dst, x, y *float32; dstRows, xRows, yRows, dstCols, xCols, yCols *int; rows, n int})",
}

var stencilOperands = []string{"dst", "x", "y"}

// stencils emits the kernel of each kernel.Stencil.
func (g formulas[V, M]) stencils() {
	for _, rows := range []struct {
		name    string
		combine func(a, b V) V
	}{{"Sum", g.add}, {"Difference", g.sub}} {
		g.stencil("WinogradImage"+rows.name, 1, func(t taps[V]) {
			var m [4]V
			for j := range m {
				m[j] = rows.combine(t.x(j), t.x(4+j))
			}
			t.store(0, g.sub(m[0], m[2]))
			t.store(1, g.add(m[1], m[2]))
			t.store(2, g.sub(m[2], m[1]))
			t.store(3, g.sub(m[1], m[3]))
		})
	}
	g.stencil("WinogradGradient", 1, func(t taps[V]) {
		spread := func(a, b V) [4]V { return [...]V{a, g.add(a, b), g.sub(a, b), g.neg(b)} }
		left, right := spread(t.x(0), t.x(2)), spread(t.x(1), t.x(3))
		for i := range left {
			for j, point := range spread(left[i], right[i]) {
				t.store(4*i+j, point)
			}
		}
	})
	g.stencil("WinogradOutput", 1, func(t taps[V]) {
		gather := func(m [4]V) (V, V) { return g.add(g.add(m[0], m[1]), m[2]), g.sub(g.sub(m[1], m[2]), m[3]) }
		var columns [2][4]V
		for i := range 4 {
			columns[0][i], columns[1][i] = gather([...]V{t.x(4 * i), t.x(4*i + 1), t.x(4*i + 2), t.x(4*i + 3)})
		}
		for j, column := range columns {
			upper, lower := gather(column)
			t.store(j, upper)
			t.store(2+j, lower)
		}
	})

	window := func(t taps[V]) (x [4]V, largest V) {
		x = [...]V{t.x(0), t.x(1), t.x(2), t.x(3)}
		return x, g.max(g.max(g.max(x[0], x[1]), x[2]), x[3])
	}
	g.stencil("MaxOfFour", 1, func(t taps[V]) {
		_, largest := window(t)
		t.store(0, largest)
	})
	g.stencil("MaxOfFourGrad", 2, func(t taps[V]) {
		x, largest := window(t)
		left, zero := t.y(0), g.constant(0)
		for i := range x {
			hit := g.compare(x[i], equal, largest)
			t.store(i, g.choose(hit, left, zero))
			if i+1 < len(x) {
				left = g.choose(hit, zero, left)
			}
		}
	})
}

func (g *generator) stencil(name string, sources int, body func(taps[vec])) {
	g.kernel("stencil"+name, "stencils["+name+"]", stencilSignature, func() {
		operands := stencilOperands[:1+sources]
		var cols []reg.Register
		for _, o := range operands {
			cols = append(cols, field(o+"Cols"))
		}
		row := zero()
		countDown("row", argument("rows"), func() {
			var starts []reg.Register
			for _, o := range operands {
				start, offset := field(o), field(o+"Rows")
				build.MOVQ(operand.Mem{Base: offset, Index: row, Scale: 8}, offset)
				build.LEAQ(element(start, offset), start)
				starts = append(starts, start)
			}
			g.sweep(zero(), field("n"), func(m mask) {
				at := func(i, column int) operand.Mem {
					offset := build.GP64()
					build.MOVQ(operand.Mem{Base: cols[i], Disp: 8 * column}, offset)
					return element(starts[i], offset)
				}
				body(taps[vec]{
					x:     func(column int) vec { return g.load(at(1, column), m) },
					y:     func(column int) vec { return g.load(at(2, column), m) },
					store: func(column int, v vec) { g.store(v, at(0, column), m) },
				})
				for i := 0; m == nil && i < len(starts); i++ {
					build.ADDQ(operand.U8(4*g.lanes), starts[i])
				}
			})
			build.INCQ(row)
		})
	})
}

func (g *neon) stencil(name string, sources int, body func(taps[vreg])) {
	g.kernel("stencil"+name, "stencils["+name+"]", stencilSignature, func() {
		var data, rows, cols, starts []gpr
		for _, o := range stencilOperands[:1+sources] {
			data, rows, cols = append(data, g.field(o)), append(rows, g.field(o+"Rows")), append(cols, g.field(o+"Cols"))
			starts = append(starts, g.general())
		}
		n, address := g.field("n"), g.general()
		at := func(i, column int) gpr {
			g.emit("MOVD %d(%s), %s", 8*column, cols[i], address)
			g.emit("ADD %s<<2, %s, %[1]s", address, starts[i])
			return address
		}
		g.countDown("row", g.field("rows"), func() {
			for i, start := range starts {
				g.emit("MOVD.P 8(%s), %s", rows[i], start)
				g.emit("ADD %s<<2, %s, %[1]s", start, data[i])
			}
			g.sweep(n, starts, func(w width) {
				body(taps[vreg]{
					x:     func(column int) vreg { return g.load(at(1, column), 0, w) },
					y:     func(column int) vreg { return g.load(at(2, column), 0, w) },
					store: func(column int, v vreg) { g.store(v, at(0, column), 0, w) },
				})
			})
		})
	})
}
