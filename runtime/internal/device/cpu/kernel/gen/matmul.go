package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows is the height of a full tile, as in the kernel package.
const tileRows = 6

var matmulSignature = signature{
	"(p matmul)",
	`(p struct{
		c, a, panel, bias *float32
		cRows, aRows, aCols *int
		tiles, depth, lastLanes int
		floor float32
		accumulate bool
		ahead *float32
		aheadLines *int
		lines, linesPerTile, tileLines int
	})`,
}

func (g *generator) matmuls() { g.matmulsWith("matmul", "matmuls", g.mulAddRow) }

// A mulAdd adds the element at x times each vector of b to one of sums, in place.
type mulAdd func(x operand.Mem, b, sums []vec)

func (g *generator) mulAddRow(x operand.Mem, b, sums []vec) {
	if len(b) == 1 && g.hasMaskRegisters() { // A broadcast of its own would take longer than the arithmetic.
		build.VFMADD231PS_BCST(x, b[0], sums[0])
		return
	}
	everywhere := g.broadcast(x)
	for j := range b {
		g.mulAdd(everywhere, b[j], sums[j])
	}
}

func (g *generator) matmulsWith(prefix, table string, step mulAdd) {
	for vectors := 1; vectors <= g.panelVectors; vectors++ {
		for rows := 1; rows <= tileRows; rows++ {
			name, field := fmt.Sprintf("%s%dx%d", prefix, rows, vectors), fmt.Sprintf("%s[%d][%d]", table, vectors-1, rows-1)
			g.kernel(name, field, matmulSignature, func() { g.matmul(rows, vectors, step) })
		}
	}
}

func field(name string) reg.Register { return build.Load(build.Param("p").Field(name), build.GP64()) }

func argument(name string) operand.Mem { return address(build.Param("p").Field(name)) }

// matmul multiplies tiles of rows × vectors, each held in registers over the whole depth.
func (g *generator) matmul(rows, vectors int, step mulAdd) {
	aRows, cRows, fetched := field("aRows"), field("cRows"), zero()
	// row returns the address of a matrix's i-th row within the tile.
	row := func(matrix string, offsets reg.Register, i int) reg.Register {
		start, offset := field(matrix), build.GP64()
		build.MOVQ(operand.Mem{Base: offsets, Disp: 8 * i}, offset)
		build.LEAQ(element(start, offset), start)
		return start
	}
	// A strip is one row of the tile in memory, where the last vector may be partial.
	strip := func(start reg.Register, last mask, visit func(j int, at operand.Mem, m mask)) {
		for j := range vectors - 1 {
			visit(j, operand.Mem{Base: start, Disp: 4 * g.lanes * j}, nil)
		}
		visit(vectors-1, operand.Mem{Base: start, Disp: 4 * g.lanes * (vectors - 1)}, last)
	}

	countDown("tile", argument("tiles"), func() {
		sums := make([][]vec, rows)
		strip(field("bias"), g.firstLanes(field("lastLanes")), func(_ int, at operand.Mem, m mask) {
			sums[0] = append(sums[0], g.load(at, m))
		})
		a := make([]reg.Register, rows)
		for i := range rows {
			for j := 0; i > 0 && j < vectors; j++ {
				sums[i] = append(sums[i], g.unary(build.VMOVAPS, sums[0][j]))
			}
			build.PREFETCHT0(operand.Mem{Base: row("c", cRows, i)})
			a[i] = row("a", aRows, i)
		}

		g.accumulate(sums, a, step, fetched)

		floor := g.broadcast(address(build.Param("p").Field("floor")))
		// Rows of c may overlap, so each is stored before the next is loaded.
		store := func(last mask, accumulate bool) {
			for i, sum := range sums {
				strip(row("c", cRows, i), last, func(j int, at operand.Mem, m mask) {
					if accumulate {
						build.VADDPS(g.load(at, m), sum[j], sum[j])
					}
					build.VMAXPS(sum[j], floor, sum[j])
					g.store(sum[j], at, m)
				})
			}
			build.JMP(operand.LabelRef("next"))
		}
		finish := func(last mask, label string) {
			build.CMPB(address(build.Param("p").Field("accumulate")), operand.U8(0))
			build.JNE(operand.LabelRef(label))
			store(last, false)
			build.Label(label)
			store(last, true)
		}
		if !g.hasMaskRegisters() {
			build.CMPQ(field("lastLanes"), operand.U8(g.lanes))
			build.JNE(operand.LabelRef("partial"))
			finish(nil, "accumulateWhole")
			build.Label("partial")
		}
		finish(g.firstLanes(field("lastLanes")), "accumulate")
		build.Label("next")
		build.ADDQ(operand.U8(8*rows), aRows)
		build.ADDQ(operand.U8(8*rows), cRows)
	})
}

// accumulate is the inner loop: sums[i][j] += a[i][aCols[k]] · panel[k][j], for each k.
func (g *generator) accumulate(sums [][]vec, a []reg.Register, step mulAdd, fetched reg.Register) {
	vectors := len(sums[0])
	panel, cols, k := field("panel"), field("aCols"), field("depth")
	// k counts up to zero from the end of the table, which needs no comparison.
	build.LEAQ(operand.Mem{Base: cols, Index: k, Scale: 8}, cols)
	build.NEGQ(k)
	advance := func(steps int) {
		for u := range steps {
			col := build.GP64()
			build.MOVQ(operand.Mem{Base: cols, Index: k, Scale: 8, Disp: 8 * u}, col)
			b := make([]vec, vectors)
			for j := range b {
				b[j] = g.load(operand.Mem{Base: panel, Disp: 4 * g.lanes * (u*vectors + j)}, nil)
			}
			for i, sum := range sums {
				step(element(a[i], col), b, sum)
			}
		}
		build.ADDQ(operand.U32(4*g.lanes*vectors*steps), panel)
		build.ADDQ(operand.U8(steps), k)
	}
	fetchAhead(fetched, func() {
		advance(1)
		build.JZ(operand.LabelRef("summed"))
	})
	// With few vectors across, the loop's own instructions count.
	unrolled := 4
	if len(sums) < tileRows || vectors > 2 {
		unrolled = 1
	}
	if unrolled > 1 {
		build.Label("odd")
		build.TESTQ(operand.U32(unrolled-1), k)
		build.JZ(operand.LabelRef("depth"))
		advance(1)
		build.JNZ(operand.LabelRef("odd"))
		build.JMP(operand.LabelRef("summed"))
	}
	build.Label("depth")
	advance(unrolled)
	build.JNZ(operand.LabelRef("depth"))
	build.Label("summed")
}

// fetchAhead asks for one tile's share of the lines that will be needed next, with a step
// of the matmul after each. All at once, they would stall the core.
func fetchAhead(fetched reg.Register, step func()) {
	end := field("linesPerTile")
	build.ADDQ(fetched, end)
	build.CMPQ(end, argument("lines"))
	build.CMOVQGT(argument("lines"), end)
	build.CMPQ(fetched, end)
	build.JGE(operand.LabelRef("fetched"))
	build.MOVQ(end, argument("tileLines"))
	build.Label("fetch")
	line := field("aheadLines") // Only one general register is left.
	build.MOVQ(operand.Mem{Base: line, Index: fetched, Scale: 8}, line)
	build.SHLQ(operand.U8(2), line)
	build.ADDQ(argument("ahead"), line)
	build.PREFETCHT1(operand.Mem{Base: line})
	build.INCQ(fetched)
	step()
	build.CMPQ(fetched, argument("tileLines"))
	build.JL(operand.LabelRef("fetch"))
	build.Label("fetched")
}

// fetch emits the kernel that asks for the cache lines of x, and does not wait for them.
func (g *generator) fetch() {
	g.kernel("fetch", "fetch", plainSignature("(x *float32, lines int)"), func() {
		fetchLines("line", integer("x"), integer("lines"))
	})
}

// fetchLines asks for some adjacent lines, and moves their address past them.
func fetchLines(label string, at, lines reg.Register) {
	countDown(label, lines, func() {
		build.PREFETCHT1(operand.Mem{Base: at})
		build.ADDQ(operand.U8(64), at)
	})
}

var peakSignature = plainSignature("(sums []float32, rounds int)")

// peak is the inner loop of a full tile's matmul, without its loads.
func (g *generator) peak() {
	g.kernel("peak", "peak", peakSignature, func() {
		one, sums := g.constant(1), make([]vec, tileRows*g.panelVectors)
		for i := range sums {
			sums[i] = g.constant(0)
		}
		countDown("round", integer("rounds"), func() {
			for _, sum := range sums {
				build.VFMADD231PS(one, one, sum)
			}
		})
		dst := base("sums")
		for i, sum := range sums {
			g.store(sum, operand.Mem{Base: dst, Disp: 4 * g.lanes * i}, nil)
		}
	})
}
