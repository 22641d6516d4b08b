package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var channelwiseSignature = signature{
	"(p channelwise)",
	`(p struct{
		c, a, b *float32
		cRows, aRows, aCols *int
		tiles, depth, n int
		accumulate bool
		ahead *float32
		linesPerVector int
	})`,
}

// eachChannelwise emits a kernel of MultiplyChannels for each height of a tile.
func eachChannelwise(kernel func(name, field string, sig signature, body func()), body func(rows int)) {
	for rows := 1; rows <= tileRows; rows++ {
		kernel(fmt.Sprint("channelwise", rows), fmt.Sprintf("channelwise[%d]", rows-1), channelwiseSignature, func() { body(rows) })
	}
}

func (g *generator) channels() { eachChannelwise(g.kernel, g.channelwise) }

// channelwise holds a vector of channels of each row of a tile in a register, over the whole depth.
// The rows' addresses take most general registers, so the loop over tiles counts in the arguments.
func (g *generator) channelwise(rows int) {
	row := func(matrix string, i int) reg.Register {
		start, offset := field(matrix), field(matrix+"Rows")
		build.MOVQ(operand.Mem{Base: offset, Disp: 8 * i}, offset)
		build.LEAQ(element(start, offset), start)
		return start
	}
	build.Label("tile")
	a := make([]reg.Register, rows)
	for i := range a {
		a[i] = row("a", i)
	}
	channel, n := zero(), field("n")
	g.sweep(channel, n, func(m mask) {
		label := func(name string) string { return fmt.Sprint(name, m == nil) }
		lines, ahead := field("linesPerVector"), field("ahead")
		build.TESTQ(lines, lines)
		build.JZ(operand.LabelRef(label("fetched")))
		fetchLines(label("fetch"), ahead, lines)
		build.MOVQ(ahead, argument("ahead"))
		build.Label(label("fetched"))
		sums := make([]vec, rows)
		for i := range sums {
			sums[i] = g.constant(0)
		}
		build.CMPB(argument("accumulate"), operand.U8(0))
		build.JE(operand.LabelRef(label("start")))
		for i, sum := range sums {
			build.VMOVAPS(g.load(element(row("c", i), channel), m), sum)
		}
		build.Label(label("start"))
		b, columns, at := field("b"), field("aCols"), build.GP64()
		countDown(label("step"), field("depth"), func() {
			build.MOVQ(operand.Mem{Base: columns}, at)
			build.ADDQ(channel, at)
			w := g.load(element(b, channel), m)
			for i, sum := range sums {
				if m == nil {
					build.VFMADD231PS(element(a[i], at), w, sum)
				} else {
					g.mulAdd(g.load(element(a[i], at), m), w, sum)
				}
			}
			build.LEAQ(element(b, n), b)
			build.ADDQ(operand.U8(8), columns)
		})
		for i, sum := range sums {
			g.store(sum, element(row("c", i), channel), m)
		}
	})
	build.ADDQ(operand.U8(8*rows), argument("aRows"))
	build.ADDQ(operand.U8(8*rows), argument("cRows"))
	build.DECQ(argument("tiles"))
	build.JNZ(operand.LabelRef("tile"))
}

func (g *neon) channels() { eachChannelwise(g.kernel, g.channelwise) }

func (g *neon) channelwise(rows int) {
	argument := func(name string) string { return address(g.param("p", name)).Asm() }
	load := func(name string) gpr { return g.integer(g.param("p", name)) }
	n, cRows, aRows := load("n"), load("cRows"), load("aRows")
	a := make([]gpr, rows)
	for i := range a {
		a[i] = g.general()
	}
	c, b, step, columns, depth, at, column := g.general(), g.general(), g.general(), g.general(), g.general(), g.general(), g.general()
	// row sets dst to the address of the tile's i-th row in a matrix.
	row := func(dst, matrix, offsets gpr, i int) gpr {
		g.emit("MOVD %d(%s), %s", 8*i, offsets, dst)
		g.emit("ADD %s<<2, %s, %s", dst, matrix, dst)
		return dst
	}
	g.countDown("tile", load("tiles"), func() {
		g.emit("MOVD %s, %s", argument("a"), at)
		for i := range a {
			row(a[i], at, aRows, i)
		}
		g.emit("MOVD %s, %s", argument("c"), c)
		g.emit("MOVD %s, %s", argument("b"), b)
		g.sweep(n, append([]gpr{c, b}, a...), func(w width) {
			sums, start := make([]vreg, rows), g.labelHere("start")
			for i := range sums {
				sums[i] = g.constant(0)
			}
			g.emit("MOVBU %s, %s", argument("accumulate"), at)
			g.emit("CBZ %s, %s", at, start)
			for i, sum := range sums {
				g.assign(sum, g.load(row(at, c, cRows, i), 0, w))
			}
			g.label(start)
			g.emit("MOVD %s, %s", b, step)
			g.emit("MOVD %s, %s", argument("aCols"), columns)
			g.emit("MOVD %s, %s", argument("depth"), depth)
			g.countDown(g.labelHere("step"), depth, func() {
				g.emit("MOVD.P 8(%s), %s", columns, column)
				weights := g.load(step, 0, w)
				for i, sum := range sums {
					g.emit("ADD %s<<2, %s, %s", column, a[i], at)
					g.mulAdd(g.load(at, 0, w), weights, sum)
				}
				g.emit("ADD %s<<2, %s", n, step)
			})
			for i, sum := range sums {
				g.store(sum, row(at, c, cRows, i), 0, w)
			}
		})
		g.emit("ADD $%d, %s", 8*rows, aRows)
		g.emit("ADD $%d, %s", 8*rows, cRows)
	})
}
