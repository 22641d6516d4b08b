package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestBfloat16Rounding(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	cases := [][2]float32{
		{1 + 0x1p-8, 1}, {1 + 0x3p-8, 1 + 0x1p-6}, {1 + 0x1p-8 + 0x1p-23, 1 + 0x1p-7}, {-2 + 0x1p-8, -2},
		{0x1p-126, 0x1p-126}, {0x1p-126 - 0x1p-149, 0}, {0, 0}, {math.MaxFloat32, inf}, {-inf, -inf},
		{math.Float32frombits(0x7f800001), nan}, {math.Float32frombits(0xffffffff), nan},
	}
	eachSet(t, func(t *testing.T, s *Set) {
		b := s.Bfloat16()
		for _, c := range cases {
			for _, convert := range []func(rows, n int, dst, src Rows){b.Across, b.Down} {
				got := []float32{7}
				if convert(1, 1, Rows{got, 1}, Rows{c[:1], 1}); b.PerWord == 2 {
					got[0], _ = unpair(got[0])
				}
				expectClose(t, fmt.Sprintf("%x", c[0]), got, c[1:], 0, 0)
			}
		}
	})
}

// toEightBits rounds to bfloat16 by another road than the kernels take.
func toEightBits(x float32) float64 {
	fraction, exponent := math.Frexp(float64(x))
	return math.Ldexp(math.RoundToEven(fraction*256), exponent-8)
}

func TestBfloat16MatMuls(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		b := s.Bfloat16()
		for i, n := range awkward {
			for rows := 1; rows <= TileRows+1; rows++ {
				depth := awkward[(i+5*rows)%len(awkward)]
				words, x, w := b.Words(depth), noise(1, rows*depth), noise(2, depth*n)
				// A last column shows any write past a row's end.
				blank := slices.Repeat([]float32{7}, max(rows*(words+1), words*(n+1)))
				left, right := Rows{slices.Clone(blank), words + 1}, Rows{slices.Clone(blank), n + 1}
				b.Across(rows, depth, left, Rows{x, depth})
				b.Down(depth, n, right, Rows{w, n})
				if left.Data[rows*left.Stride-1] != 7 || right.Data[words*right.Stride-1] != 7 {
					t.Fatalf("converting %d×%d×%d wrote past the end", rows, depth, n)
				}

				got, want := make([]float32, rows*n), make([]float32, rows*n)
				a, c := Indexed{left.Data, multiples(rows, left.Stride), multiples(words, 1)}, Scattered{got, multiples(rows, n)}
				for _, p := range s.Panels(n) {
					packed := make([]float32, words*p.Stride)
					for k := range words {
						copy(packed[k*p.Stride:], right.From(k, p.From).Data[:p.Width])
					}
					b.Set.Multiply(c, a, p, packed, Finish{})
				}
				for at := range want {
					var sum float64
					for k := range depth {
						sum += toEightBits(x[at/n*depth+k]) * toEightBits(w[k*n+at%n])
					}
					want[at] = float32(sum)
				}
				expectClose(t, fmt.Sprintf("%d×%d×%d", rows, depth, n), got, want, 1e-6, 2e-5)
			}
		}
	})
}

func multiples(count, of int) (table []int) {
	for i := range count {
		table = append(table, i*of)
	}
	return table
}
