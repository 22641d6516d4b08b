package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

func count(out tensor) []job {
	return []job{{pieces: 1, do: func(int, []float32) {
		for i := range out.data {
			out.data[i] = float32(i)
		}
	}}}
}

func gather(table, ids, out tensor) []job {
	return []job{overRows(out, func(i int, row, _ []float32) {
		if id, ok := index(ids.data[i], table.shape[0]); ok {
			copy(row, table.data[id*len(row):])
		} else {
			kernel.Fill(row, float32(math.NaN()))
		}
	})}
}

// scatterAdd gives each piece a range of the table, so that sums keep their order.
func (d *Device) scatterAdd(rows, ids, table tensor) []job {
	size, n := table.shape[0], table.shape[1]
	pieces := min(2*d.threads.size(), size, ceilDiv(len(table.data)+len(rows.data), pieceSize))
	return []job{{pieces: pieces, do: func(piece int, _ []float32) {
		from, to := part(piece, pieces, size)
		clear(table.data[from*n : to*n])
		for i, v := range ids.data {
			if id, ok := index(v, to); ok && id >= from {
				total := table.data[id*n:][:n]
				d.kernels.Map(ir.Add, total, total, rows.data[i*n:])
			}
		}
	}}}
}
