package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var mapSignature = signature{
	"(dst, x, y, z Rows, rows, n int)",
	"(dst, x, y, z struct{Data []float32; Stride int}, rows, n int)",
}

// rowwise emits a kernel that runs body over rows × n elements of its first
// count operands.
func (g *generator) rowwise(name, field string, count int, body func(operands[vec])) {
	g.overRows(name, field, count, false, body)
}

func (g *generator) byRow(name, field string, count int, body func(operands[vec])) {
	g.overRows(name, field, count, true, body)
}

func (g *generator) overRows(name, field string, count int, byRow bool, body func(operands[vec])) {
	g.kernel(name, field, mapSignature, func() {
		var rows, strides []reg.Register
		for _, param := range []string{"dst", "x", "y", "z"}[:count] {
			rows = append(rows, base(param, "Data"))
			strides = append(strides, build.Load(build.Param(param).Field("Stride"), build.GP64()))
		}
		countDown("row", integer("rows"), func() {
			var y vec
			if byRow {
				y = g.broadcast(operand.Mem{Base: rows[operandY]})
			}
			g.sweepInterleaved(integer("n"), func(at func(reg.Register) operand.Mem, m mask) {
				body(operands[vec]{
					load: func(i int) vec {
						if byRow && i == operandY {
							return y
						}
						return g.load(at(rows[i]), m)
					},
					store: func(i int, v vec) { g.store(v, at(rows[i]), m) },
				})
			})
			for i, row := range rows {
				build.LEAQ(element(row, strides[i]), row)
			}
		})
	})
}
