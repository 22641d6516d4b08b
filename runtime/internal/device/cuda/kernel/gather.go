package kernel

func count(y Tensor) Work {
	n := y.Shape.Size()
	return work(call("gather.cu", "iota", threads(n), y, i64(n)))
}

func gather(table, ids, y Tensor) Work {
	rows, n := y.rows()
	return work(call("gather.cu", "gather", overRows(rows, n), y, table, ids, i64(rows), i32(n), i32(table.Shape[0])))
}

// scatterStrip is the columns that a warp sums. cu/gather.cu explains the method.
const scatterStrip = 4 * warpSize

func scatterAdd(x, ids, table Tensor, scratch Pointer) Work {
	rows, n := x.rows()
	size := table.Shape[0]
	span := ceilDiv(rows, warpSize*warpSize) * warpSize
	chunks := ceilDiv(rows, span)
	fitInt32(chunks * span)
	partial, leaders := scratch, scratch.Plus(rows*n)
	inStrips := func(rows int) geometry {
		g := warps(rows)
		g.grid[1] = ceilDiv(n, scatterStrip)
		return g
	}
	return Work{Scratch: rows*n + size*chunks, Commands: []Command{
		call("gather.cu", "scatter_clear", threads(size*chunks), leaders, i64(size*chunks)),
		call("gather.cu", "scatter_chunks", inStrips(rows), partial, leaders, x, ids, i32(rows), i32(n), i32(size), i32(chunks), i32(span)),
		call("gather.cu", "scatter_leaders", inStrips(size), table, partial, leaders, i32(n), i32(size), i32(chunks)),
	}}
}
