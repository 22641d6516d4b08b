package kernel

import (
	"math"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func bfloat16Bits(x float32) uint32 { return uint32(ir.ToBfloat16(x)) }

func pair(first, second float32) float32 {
	return math.Float32frombits(bfloat16Bits(first) | bfloat16Bits(second)<<16)
}

func unpair(word float32) (first, second float32) {
	bits := math.Float32bits(word)
	return math.Float32frombits(bits << 16), math.Float32frombits(bits &^ 0xffff)
}

func roundGo(dst, x, _, _ Rows, rows, n int) {
	for i := range rows {
		out := dst.From(i, 0).Data
		for j, v := range x.From(i, 0).Data[:n] {
			out[j] = math.Float32frombits(bfloat16Bits(v) << 16)
		}
	}
}

func pairKernelsGo() pairKernels {
	k := pairKernels{across: pairAcrossGo, down: pairDownGo, alone: pairDownGo, round: roundGo, narrow: narrowGo, interleave: interleaveGo}
	for i := range TileRows {
		k.matmuls[0][i] = func(p matmul) { pairMatMulGo(p, p.tiles*(i+1)) }
	}
	return k
}

func pairAcrossGo(dst, x, _, _ Rows, rows, n int) {
	for i := range rows {
		out, in := dst.From(i, 0).Data, x.From(i, 0).Data
		for j := range n / 2 {
			out[j] = pair(in[2*j], in[2*j+1])
		}
		if n%2 == 1 {
			out[n/2] = pair(in[n-1], 0)
		}
	}
}

// pairDownGo takes a y that has no data for zeros.
func pairDownGo(dst, x, y, _ Rows, rows, n int) {
	for i := range rows {
		out, seconds := dst.From(i, 0).Data, y.From(i, 0).Data
		for j, first := range x.From(i, 0).Data[:n] {
			var second float32
			if seconds != nil {
				second = seconds[j]
			}
			out[j] = pair(first, second)
		}
	}
}

// pairMatMulGo adds the second of each pair first, as VDPBF16PS does.
func pairMatMulGo(p matmul, rows int) {
	aRows, aCols, cRows := unsafe.Slice(p.aRows, rows), unsafe.Slice(p.aCols, p.depth), unsafe.Slice(p.cRows, rows)
	a, c := unsafe.Slice(p.a, aRows[rows-1]+aCols[p.depth-1]+1), unsafe.Slice(p.c, cRows[rows-1]+p.lastLanes)
	panel := unsafe.Slice(p.panel, p.depth*goLanes)
	for i, start := range aRows {
		out := c[cRows[i]:]
		for j, sum := range unsafe.Slice(p.bias, p.lastLanes) {
			for k, col := range aCols {
				a0, a1 := unpair(a[start+col])
				b0, b1 := unpair(panel[k*goLanes+j])
				sum = sum + a1*b1 + a0*b0
			}
			out[j] = max(sum+pick(p.accumulate, out[j], 0), p.floor)
		}
	}
}
