package main

import "fmt"

func (g *neon) matmuls() {
	for vectors := 1; vectors <= neonISA.panelVectors; vectors++ {
		for rows := 1; rows <= tileRows; rows++ {
			name, field := fmt.Sprintf("matmul%dx%d", rows, vectors), fmt.Sprintf("matmuls[%d][%d]", vectors-1, rows-1)
			g.kernel(name, field, matmulSignature, func() { g.matmul(rows, vectors) })
		}
	}
}

func (g *neon) field(name string) gpr { return g.integer(g.param("p", name)) }

// matmul multiplies tiles of rows × vectors, each held in registers over the
// whole depth. The largest takes 24 of them, and leaves 8 for the operands.
func (g *neon) matmul(rows, vectors int) {
	a, aRows, c, cRows := g.field("a"), g.field("aRows"), g.field("c"), g.field("cRows")
	bias, lastLanes := g.field("bias"), g.field("lastLanes")
	// findRow sets start to the address of a matrix's i-th row within the tile.
	findRow := func(start, matrix, offsets gpr, i int) {
		g.emit("MOVD %d(%s), %s", 8*i, offsets, start)
		g.emit("ADD %s<<2, %s, %[1]s", start, matrix)
	}
	// The last vector of a row may be partial.
	load := func(start gpr, j int) vreg {
		if j == vectors-1 {
			return g.loadFirst(start, vectorBytes*j, lastLanes)
		}
		return g.load(start, vectorBytes*j, wholeVector)
	}
	store := func(v vreg, start gpr, j int) {
		if j == vectors-1 {
			g.storeFirst(v, start, vectorBytes*j, lastLanes)
		} else {
			g.store(v, start, vectorBytes*j, wholeVector)
		}
	}

	g.countDown("tile", g.field("tiles"), func() {
		sums, starts := make([][]vreg, rows), make([]gpr, rows)
		for j := range vectors {
			sums[0] = append(sums[0], load(bias, j))
		}
		for i := range rows {
			for j := 0; i > 0 && j < vectors; j++ {
				sums[i] = append(sums[i], g.clone(sums[0][j]))
			}
			starts[i] = g.general()
			findRow(starts[i], a, aRows, i)
		}

		g.accumulate(sums, starts)

		floor, accumulate, row := g.broadcast(g.param("p", "floor")), g.general(), g.general()
		g.emit("MOVBU %s, %s", address(g.param("p", "accumulate")).Asm(), accumulate)
		// Rows of c may overlap, so each is stored before the next is loaded.
		for i := range sums {
			findRow(row, c, cRows, i)
			summed := g.labelHere("summed")
			g.emit("CBZ %s, %s", accumulate, summed)
			for j, sum := range sums[i] {
				g.assign(sum, g.add(sum, load(row, j)))
			}
			g.label(summed)
			for j, sum := range sums[i] {
				store(g.max(sum, floor), row, j)
			}
		}
		g.emit("ADD $%d, %s", 8*rows, aRows)
		g.emit("ADD $%d, %s", 8*rows, cRows)
	})
}

// accumulate is the inner loop: sums[i][j] += a[i][aCols[k]] · panel[k][j], for each k.
func (g *neon) accumulate(sums [][]vreg, a []gpr) {
	panel, cols, col := g.field("panel"), g.field("aCols"), g.general()
	g.countDown("depth", g.field("depth"), func() {
		g.emit("MOVD.P 8(%s), %s", cols, col)
		b := make([]vreg, len(sums[0]))
		for j := range b {
			b[j] = g.load(panel, vectorBytes*j, wholeVector)
		}
		for i, sum := range sums {
			x := g.vec()
			g.emit("FMOVS (%s)(%s<<2), F%d", a[i], col, x)
			for j := range b {
				g.mulAddScalar(b[j], x, sum[j])
			}
		}
		g.emit("ADD $%d, %s", vectorBytes*len(b), panel)
	})
}

// peak is the inner loop of a full tile's matmul, without its loads.
func (g *neon) peak() {
	g.kernel("peak", "peak", peakSignature, func() {
		one, sums := g.constant(1), make([]vreg, tileRows*neonISA.panelVectors)
		for i := range sums {
			sums[i] = g.constant(0)
		}
		g.countDown("round", g.integer(g.param("rounds")), func() {
			for _, sum := range sums {
				g.mulAddScalar(one, one, sum)
			}
		})
		dst := g.integer(g.param("sums").Base())
		for i, sum := range sums {
			g.store(sum, dst, vectorBytes*i, wholeVector)
		}
	})
}
