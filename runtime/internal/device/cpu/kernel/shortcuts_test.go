package kernel

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func TestShortcutsGiveTheBitsOfMaps(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range awkward {
			const rows = 3
			x, y, z := noise(1, rows*n), noise(2, rows), noise(3, rows*n)
			var spread []float32
			for _, v := range y {
				spread = append(spread, slices.Repeat([]float32{v}, n)...)
			}
			gotRoom, wantRoom := noise(4, rows*n+20), noise(4, rows*n+20)
			got, want := gotRoom[:rows*n], wantRoom[:rows*n]
			expect := func(name string) {
				expectClose(t, fmt.Sprintf("%s of %d", name, n), gotRoom, wantRoom, 0, 0)
				clear(got)
			}

			s.Spread(got, y)
			copy(want, spread)
			expect("spread")
			for f := range ir.NumFuncs {
				if HasByRow(f) {
					s.MapByRow(f, got, x, y)
					s.Map(f, want, x, spread)
					expect(f.Name())
				}
			}
			s.Map(ir.Mul, want, x, spread)
			s.Map(ir.Add, want, want, z)
			s.MulAdd(got, x, spread, z)
			expect("MulAdd")
			s.MulAddByRow(got, x, y, z)
			expect("MulAddByRow")

			s.Map(ir.Mul, want, x, x)
			expectClose(t, "SumSquares", []float32{s.SumSquares(x)}, []float32{s.Fold(ir.Add, want)}, 0, 0)
		}
	})
}
