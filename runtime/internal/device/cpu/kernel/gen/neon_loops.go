package main

// sweep runs body over n elements, by whole vectors and then one at a time, and
// moves the pointers past them.
func (g *neon) sweep(n gpr, pointers []gpr, body func(width)) {
	count := g.general()
	pass := func(label string, w width) {
		g.repeat(label, count, func() {
			body(w)
			for _, p := range pointers {
				g.emit("ADD $%d, %s", 4*w.lanes, p)
			}
		})
	}
	g.emit("LSR $2, %s, %s", n, count)
	pass("vectors", wholeVector)
	g.emit("AND $3, %s, %s", n, count)
	pass("tail", oneLane)
}

func (g *neon) rowwise(name, field string, count int, body func(operands[vreg])) {
	g.overRows(name, field, count, false, body)
}

func (g *neon) byRow(name, field string, count int, body func(operands[vreg])) {
	g.overRows(name, field, count, true, body)
}

func (g *neon) overRows(name, field string, count int, byRow bool, body func(operands[vreg])) {
	g.kernel(name, field, mapSignature, func() {
		n := g.integer(g.param("n"))
		var rows, gaps []gpr // a gap leads from the end of a row to the start of the next
		for i, param := range []string{"dst", "x", "y", "z"}[:count] {
			rows = append(rows, g.integer(g.param(param, "Data").Base()))
			gaps = append(gaps, g.integer(g.param(param, "Stride")))
			g.emit("SUB %s, %s", n, gaps[i])
		}
		g.countDown("row", g.integer(g.param("rows")), func() {
			var y vreg
			if byRow {
				y = g.vec()
				g.emit("MOVWU (%s), %s", rows[operandY], scratch)
				g.emit("VDUP %s, V%d.S4", scratch, y)
			}
			g.sweep(n, rows, func(w width) {
				body(operands[vreg]{
					load: func(i int) vreg {
						if byRow && i == operandY {
							return y
						}
						return g.load(rows[i], 0, w)
					},
					store: func(i int, v vreg) { g.store(v, rows[i], 0, w) },
				})
			})
			for i, row := range rows {
				g.emit("ADD %s<<2, %s", gaps[i], row)
			}
		})
	})
}

func (g *neon) affine() {
	emit := func(name string, f func(vreg) vreg) {
		g.kernel(name, name, affineSignature, func() {
			scale, shift := g.broadcast(g.param("scale")), g.broadcast(g.param("shift"))
			dst, x := g.integer(g.param("dst").Base()), g.integer(g.param("x").Base())
			g.sweep(g.integer(g.param("dst").Len()), []gpr{dst, x}, func(w width) {
				g.store(f(g.add(g.mul(g.load(x, 0, w), scale), shift)), dst, 0, w)
			})
		})
	}
	emit("affine", func(y vreg) vreg { return y })
	emit("expAffine", g.formulas().exp)
}

func (g *neon) uniform() {
	g.kernel("uniform", "uniform", uniformSignature, func() {
		counter := g.addInt(g.broadcast(g.param("counter")), g.literal([4]uint32{0, 1, 2, 3}))
		key, dst := g.broadcast(g.param("key")), g.integer(g.param("dst").Base())
		g.sweep(g.integer(g.param("dst").Len()), []gpr{dst}, func(w width) {
			g.store(g.formulas().noise(counter, key), dst, 0, w)
			g.assign(counter, g.addInt(counter, g.bits(uint32(w.lanes))))
		})
	})
}

func (g *neon) fold(name string, identity float64, combine func(a, b vreg) vreg, term func(vreg) vreg) {
	const chains = 8 // independent totals, to hide the latency of combining
	const stride = 5 // log₂ of the floats that they take in one round
	g.kernel(name, name, foldSignature, func() {
		x, n, count := g.integer(g.param("x").Base()), g.integer(g.param("x").Len()), g.general()
		totals := make([]vreg, chains)
		for i := range totals {
			totals[i] = g.constant(identity)
		}
		absorb := func(label string, w width, totals ...vreg) {
			g.repeat(label, count, func() {
				for i, total := range totals {
					v := g.load(x, vectorBytes*i, w)
					if term != nil {
						v = term(v)
					}
					g.assign(total, combine(total, v))
				}
				g.emit("ADD $%d, %s", 4*w.lanes*len(totals), x)
			})
		}

		g.emit("LSR $%d, %s, %s", stride, n, count)
		absorb("unrolled", wholeVector, totals...)
		for len(totals) > 1 {
			totals = append(totals[2:], combine(totals[0], totals[1]))
		}
		total := totals[0]
		g.emit("UBFX $2, %s, $%d, %s", n, stride-2, count)
		absorb("vectors", wholeVector, total)
		for range 2 {
			total = combine(g.zip(total, total))
		}
		// From here on, only the first lane counts.
		g.emit("AND $3, %s, %s", n, count)
		absorb("tail", oneLane, total)
		g.emit("FMOVS F%d, %s", total, address(g.Results().At(0)).Asm())
	})
}

// transpose emits the kernel that turns 8 rows of src into 8 columns of dst, in blocks of 8×8.
func (g *neon) transpose() {
	g.kernel("transpose", "transpose", transposeSignature, func() {
		dst, dstStride := g.integer(g.param("dst", "Data").Base()), g.integer(g.param("dst", "Stride"))
		srcStride := g.integer(g.param("src", "Stride"))
		rows := [8]gpr{g.integer(g.param("src", "Data").Base())}
		for i := 1; i < len(rows); i++ {
			rows[i] = g.general()
			g.emit("ADD %s<<2, %s, %s", srcStride, rows[i-1], rows[i])
		}
		// columns takes the next vector from each of four rows, and transposes them.
		columns := func(rows []gpr) (r [4]vreg) {
			for i, row := range rows {
				r[i] = g.load(row, 0, wholeVector)
				g.emit("ADD $%d, %s", vectorBytes, row)
			}
			for range 2 {
				a, b := g.zip(r[0], r[2])
				c, d := g.zip(r[1], r[3])
				r = [4]vreg{a, b, c, d}
			}
			return r
		}
		g.countDown("block", g.integer(g.param("blocks")), func() {
			for range 2 {
				upper, lower := columns(rows[:4]), columns(rows[4:])
				for i := range upper {
					g.store(upper[i], dst, 0, wholeVector)
					g.store(lower[i], dst, vectorBytes, wholeVector)
					g.emit("ADD %s<<2, %s", dstStride, dst)
				}
			}
		})
	})
}
