package kernel

import (
	"fmt"
	"testing"
)

func TestTermsGiveTheDenseMatMul(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		if !s.MultipliesSparse() {
			t.Skip("the set has no sparse matmul")
		}
		for vectors := 1; vectors <= 2*maxStripVectors+1; vectors++ {
			const shift = -5
			depth, width := awkward[vectors%len(awkward)], vectors*s.Lanes()
			x, b, offsets := noise(1, depth), noise(2, depth*(width+1)), make([]int32, depth)
			got, want, nonzero := noise(3, width+1), noise(3, width+1), 0
			for k := range x {
				offsets[k] = int32(k*(width+1) - shift)
				if x[k] = max(x[k], 0); x[k] != 0 {
					nonzero++
				}
				for j := range width {
					want[j] += x[k] * b[k*(width+1)+j]
				}
			}
			terms := s.AppendTerms(NewTerms(make([]float32, TermsScratch(depth))), x[:(depth+1)/2], offsets)
			if rest := x[(depth+1)/2:]; len(rest) > 0 {
				terms = s.AppendTerms(terms, rest, offsets[(depth+1)/2:])
			}
			if terms.Len() != nonzero {
				t.Fatalf("got %d terms of %d elements, want %d", terms.Len(), depth, nonzero)
			}
			s.AddTerms(got[:width], terms, b, shift)
			expectClose(t, fmt.Sprint(vectors, " vectors"), got, want, 1e-5, 1e-5)
		}
	})
}

func TestFetchingAheadChangesNothing(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		const rows, depth = 4*TileRows + 1, 9
		p, starts, cols := s.Panels(MaxPanelWidth)[0], make([]int, rows), make([]int, depth)
		for i := range starts {
			starts[i], cols[i%depth] = i*p.Width, i%depth
		}
		a, b := Indexed{noise(1, rows*p.Width+depth), starts, cols}, noise(2, depth*p.Stride)
		got, want := make([]float32, rows*p.Width), make([]float32, rows*p.Width)
		s.Multiply(Scattered{want, starts}, a, p, b, Finish{})
		s.Multiply(Scattered{got, starts}, a, p, b, Finish{Ahead: Lines{b, []int{0, 16, 32, 1 << 40, 1 << 41, 5, 6, 7, 8}}})
		expectClose(t, "the matmul", got, want, 0, 0)
	})
}
